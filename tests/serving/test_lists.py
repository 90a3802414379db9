"""Filters, reasons, similar items and the files that lists go to."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import store
from planted import QUICK, ROOT, lists_in, read, rows_of
from store import family

from recbole_macl import Recommender, UserError, convert, recommend, similar, train
from recbole_macl.cli.main import main

ITEMS = store.catalogue().set_index("item_id").rename(index=str)


@pytest.fixture(scope="module")
def recommender(store_run):
    return Recommender.load(store_run)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("category=shoes,hats;price<20", "category in ['shoes', 'hats'] and price < 20"),
        (["Price>=48.5", "category!=hats"], "price >= 48.5 and category != 'hats'"),
        ("category=Home, Garden", "category == 'Home, Garden'"),
        ({"category": ["it's new", "shoes,hats"], "price": 3.5}, 'category == "it\'s new" and price == 3.5'),
        ("category=') OR true --", "price < 0"),
    ],
)
def test_a_filter_allows_just_the_items_that_meet_it(recommender, where, query):
    allowed = set(ITEMS.query(query).index)
    assert set(recommender.recommend([], 400, where=where)) == allowed
    assert set(recommender.recommend(["55"], 400, where=where)) == allowed - {"55"}
    assert set(recommender.similar("55", 400, where=where)) == allowed - {"55"}
    assert len(recommender.recommend(["55"], 20, where=where)) == min(20, len(allowed))


@pytest.mark.parametrize(
    ("where", "message"),
    [("prise<5", "Did you mean price"), ("price", "COLUMN>0"), ("price<low", "needs a number"), ("title>5", "holds")],
)
def test_a_filter_that_cannot_be_applied_is_refused(recommender, where, message):
    with pytest.raises(UserError, match=f"^where: .*{message}"):
        recommender.recommend(["55"], where=where)


def test_columns_with_odd_names_are_kept_and_prose_is_not():
    items = store.catalogue().assign(**{"size: EU\t%": "4 2", "story": "long " * 30})
    given = {"dataset": "shop", "events": store.day(0), "items": items, "modalities": "", "min_item_count": 1}
    named = {"dataset": "shop", "data_path": "atomic_data"}
    convert(**given)
    assert list(read(named).catalogue.columns) == ["category", "price", "size: EU\t%"]
    assert set(read(named).catalogue.columns["size: EU\t%"].to_pylist()) == {"4 2"}
    convert(**given, filter_cols="price")
    assert list(read(named).catalogue.columns) == ["price"]


def test_a_run_of_an_earlier_release_has_no_columns_and_says_so():
    recommender = Recommender.load(ROOT / "tests/stored/version-2/run-MACLPlus")
    assert len(recommender.recommend(recommender.ids[:2], 3, explain=True).reasons) == 3
    with pytest.raises(UserError, match="no column price"):
        recommender.recommend([], where="price<5")


def test_added_items_keep_their_columns_and_stay_out_of_stock(store_run):
    recommender = Recommender.load(store_run)
    recommender.set_out_of_stock(["1", "401"])
    recommender.add_items(store.catalogue(range(403)), text_vectors=store.vectors(range(403)))
    cheap = recommender.recommend(["55"], 400, where="price<2")
    assert "400" in cheap and not {"1", "401", "402"} & set(cheap)
    recommender.set_out_of_stock([])
    assert {"1", "401"} < set(recommender.recommend(["55"], 400, where="price<2"))


def test_a_reason_names_the_sessions_item_that_it_comes_from(recommender):
    sessions = [[str(n), str(n + 200)] for n in range(5, 200, 10)]
    results = recommender.recommend_batch([*sessions, []], 10, explain=True)
    assert [*results] == recommender.recommend_batch([*sessions, []], 10)
    assert {reason.kind for reason in results.pop().reasons} == {"popular"}
    sourced = [(item, why) for one in results for item, why in zip(one, one.reasons, strict=True) if why.item]
    assert len(sourced) > 150 and all(why.text.endswith(ITEMS["title"][why.item]) for _, why in sourced)
    assert np.mean([family(item) == family(why.item) for item, why in sourced]) > 0.95
    assert {int(why.item) < 200 for _, why in sourced} == {True, False}


@pytest.mark.parametrize(("modalities", "kinds"), [("none", {"together"}), ("image", {"image", "alike"})])
def test_a_reason_is_the_evidence_that_the_reranker_used(modalities, kinds):
    """Pop knows nothing of sessions. With photos no pair of items recurs, and without them every pair does."""
    generator, size = np.random.default_rng(0), 10 if modalities == "image" else 2
    firsts = generator.integers(1000 // size, size=1200 if modalities == "image" else 3000) * size
    rows = [(at, first + n) for at, first in enumerate(firsts) for n in generator.permutation(size)[:2]]
    events = pd.DataFrame(rows, columns=["session", "item"])
    convert(dataset="pairs", events=events, image_vectors=store.vectors(range(1000)), min_item_count=1)
    recommender = Recommender.load(
        train(**QUICK, dataset="pairs", model="Pop", rerank=True, modalities=modalities).folder
    )
    asked = recommender.ids[::20]
    firsts = [one.reasons[0] for one in recommender.recommend_batch(asked[:, None], 1, explain=True)]
    assert np.mean([why.kind in kinds and why.item == item for why, item in zip(firsts, asked, strict=True)]) > 0.8


@pytest.mark.parametrize("by", ["model", "content", "text"])
def test_the_table_of_similar_items_holds_each_items_family(store_run, by):
    table = pd.read_csv(similar(run=store_run, k=5, by=by, exclude="11", output="similar.csv"))
    assert list(table) == ["item_id", "rank", "similar_id"] and table["rank"].tolist() == [1, 2, 3, 4, 5] * 400
    assert not (table["similar_id"].eq(table["item_id"]) | table["similar_id"].eq(11)).any()
    assert (table["item_id"] // 10 == table["similar_id"] // 10).mean() > 0.95


def test_similar_items_of_one(recommender, store_run, popular_run, capsys):
    nearest = recommender.similar(55, 3, by="image")
    assert recommender.similar(55, 2, exclude=nearest[:1], by="image") == nearest[1:]
    assert main(["similar", f"--run={store_run}", "--item=55", "--k=1", "--by=image"]) == 0
    assert nearest.titles[0] in capsys.readouterr().out
    with pytest.raises(UserError, match="does not know 'nothing'"):
        recommender.similar("nothing")
    with pytest.raises(UserError, match=r"by=text: .* by model\.$"):
        similar(run=popular_run, item="55", by="text")


@pytest.mark.parametrize("name", ["top.csv", "top.jsonl", "top.parquet"])
def test_a_file_carries_scores_titles_and_reasons(recommender, store_run, name):
    Path("sessions.txt").write_text("2,3\n55\n")
    given = {"run": store_run, "sessions": "sessions.txt", "output": name, "k": 8}
    recommend(**given)
    recommend(**given, scores=True, titles=True, explain=True)
    readers = {"csv": pd.read_csv, "jsonl": lambda path: pd.read_json(path, lines=True), "parquet": pd.read_parquet}
    table = readers[name[4:]](name)
    assert list(table) == ["session_id", "rank", "item_id", "score", "title", "reason"] and len(table) == 16
    first = recommender.recommend(["2", "3"], 8, explain=True)
    assert table["item_id"].astype(str).tolist()[:8] == first and table["score"][:8].tolist() == pytest.approx(
        first.scores, abs=1e-4
    )
    assert table["reason"].tolist()[:8] == [reason.text for reason in first.reasons]
    recommend(**given, titles=True, candidates="1")
    assert set(readers[name[4:]](name)["title"]) == {"'=1+1" if name == "top.csv" else "=1+1"}

    {"csv": ITEMS.to_csv, "jsonl": ITEMS.to_json, "parquet": ITEMS.to_parquet}[name[4:]](name)
    with pytest.raises(UserError, match="recommend did not write"):
        recommend(**given)


def test_each_session_of_a_file_has_its_own_exclusions(popular_run):
    first, second, third = Recommender.load(popular_run).recommend([], 3)
    Path("log.csv").write_text("session_id,item_id\na,7\nb,7\nc,7\n")
    Path("bought.csv").write_text(f"session_id,item_id\nb,{second}\nelse,{third}\n")
    given = {"run": popular_run, "sessions": "log.csv", "output": "top.csv", "k": 1, "exclude": first}
    recommend(**given, exclude_by_session="bought.csv")
    assert lists_in("top.csv") == {"a": [second], "b": [third], "c": [second]} and len(rows_of("top.csv")[0]) == 3
    with pytest.raises(UserError, match="has ids like 'else'"):
        recommend(**given, exclude_by_session=pd.DataFrame({"session_id": ["else"], "item_id": [third]}))
