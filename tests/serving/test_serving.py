import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import QUICK, as_ids, families, lists_in, read, ring, rows_of, write

from recbole_macl import Recommender, UserError, convert, recommend, train


@pytest.fixture(scope="module")
def recommender(macl_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    return Recommender.load(
        train(config_files=macl_run.folder / "settings.yaml", exclude_seen=False, output=folder).folder
    )


def test_a_list_has_the_users_ids_with_titles_and_scores(recommender):
    result = recommender.recommend(["007", 7], k=5)
    assert "NA" in result and len(result) == 5 and not result.popular
    assert result.titles == [f"Title of {item}" for item in result] and result.scores == sorted(result.scores)[::-1]


def test_exclusions_and_candidates_keep_the_order(recommender):
    session = ["i20", "i21"]
    full = recommender.recommend(session, k=1000)
    assert len(full) == 120
    assert recommender.recommend(session, 120, exclude_seen=True) == [item for item in full if item not in session]
    assert recommender.recommend(session, 5, exclude=[*full[:3], "unknown"]) == full[3:8]
    assert recommender.recommend(session, candidates=[full[50], full[9], "unknown"]) == [full[9], full[50]]
    assert recommender.recommend(session, candidates=[]) == []


def test_unknown_empty_and_long_sessions(recommender, shop):
    mixed = recommender.recommend(["i20", "nothing"])
    assert mixed == recommender.recommend(["i20"]) and mixed.unknown == ["nothing"]
    counts = pd.Series([item for items in as_ids(read(shop), "train").values() for item in items]).value_counts()
    for session in ([], ["nothing"]):
        result = recommender.recommend(session, k=3)
        assert result.popular and counts[result].tolist() == counts[:3].tolist()
    long = [f"i{number}" for number in range(11, 101)]
    assert recommender.recommend(long).scores == recommender.recommend(long[-50:]).scores
    with pytest.raises(UserError, match="not one string"):
        recommender.recommend("i20")


def test_a_file_of_sessions_in_any_form_gives_test_top(macl_run, shop):
    histories = {name: items[:-1] for name, items in as_ids(read(shop), "test").items()}
    events = [(name, item, 100 + at) for name, items in histories.items() for at, item in reversed([*enumerate(items)])]
    pd.DataFrame(events, columns=["Session ID", "SKU", "time"]).to_csv("events.csv", index=False, sep=";")
    Path("rows.jsonl").write_text("\n".join(json.dumps({"session_id": k, "items": v}) for k, v in histories.items()))
    for source in ("events.csv", "rows.jsonl", shop["data_path"] / "shop/shop.test.inter"):
        assert recommend(run=macl_run.folder, sessions=source, output="top.csv").notes is None
        assert Path("top.csv").read_bytes() == (macl_run.folder / "test_top.csv").read_bytes()


def test_a_file_reports_unknown_ids_and_is_never_overwritten(macl_run):
    Path("a.txt").write_text("i20,i21\n\ni20 nothing\nnothing\n")
    written = recommend(run=macl_run.folder, sessions="a.txt", output="top.csv", k=2)
    assert list(lists_in("top.csv")) == ["1", "3", "4"]
    assert [tuple(row.values()) for row in rows_of(written.notes)] == [
        ("3", "model", "nothing"),
        ("4", "popular", "nothing"),
    ]
    with pytest.raises(UserError, match="overwrite an input"):
        recommend(run=macl_run.folder, sessions="a.txt", output="a.txt")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.json", lambda content: content.replace(b'"format_version": ', b'"format_version": 9'), "newer"),
        ("run.json", lambda content: content[:20], "damaged"),
        ("model.safetensors", lambda content: content[:-100], "damaged"),
        ("model.safetensors", lambda content: content[:-9999] + b"\1\2\3\4" + content[-9995:], "checksum"),
    ],
)
def test_a_newer_or_damaged_folder_is_refused(macl_run, name, change, message):
    path = shutil.copytree(macl_run.folder, Path("copy")) / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(UserError, match=message):
        Recommender.load("copy")


def test_loading_runs_no_code_from_the_folder(shop, monkeypatch):
    folder = train(**shop, model="own_model:Markov", epochs=1).folder
    (folder / "own_model.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(__import__("sys").modules, "own_model")
    with pytest.raises(UserError, match="no code in a run's folder"):
        Recommender.load(folder)
    assert not Path("ran").exists()


@pytest.mark.parametrize("model", ["MACL", "MACLPlus"])
def test_new_items_are_recommended_by_their_content(model):
    dataset = families(count=500, sessions=2500)
    vectors = dict(zip(dataset.catalogue.ids, dataset.views["text"], strict=True))
    new = dataset.catalogue.ids[::10]
    rows = [(name, item) for name, items in as_ids(dataset, "train").items() for item in items if item not in new]
    convert(
        dataset="shop", events=pd.DataFrame(rows, columns=["session", "item"]), text_vectors=vectors, min_item_count=1
    )
    recommender = Recommender.load(train(**QUICK, dataset="shop", model=model, epochs=4).folder)
    assert set(new) <= set(recommender.add_items(text_vectors=vectors)["added"])
    relatives = dataset.catalogue.ids[1::10]
    for asked, wanted in ((relatives, new), (new, relatives)):
        lists = recommender.recommend_batch([[item] for item in asked])
        assert np.mean([item in top for item, top in zip(wanted, lists, strict=True)]) > 0.7


def test_a_run_that_cannot_take_new_items_says_why(shop, tmp_path):
    bare = write(tmp_path / "bare", replace(ring(), views={}))
    for given, reason in ((bare, "with content"), (shop | {"id_dropout": 0}, "--id_dropout"), (shop, "no encoder")):
        with pytest.raises(UserError, match=reason):
            Recommender.load(train(**given, epochs=1).folder).add_items(text_vectors={"new": [1.0]})
