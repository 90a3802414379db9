"""``evaluate`` and ``update``."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import store
import torch
from planted import QUICK, ROOT, read, snapshot
from store import family

from recbole_macl import Recommender, UserError, convert, evaluate, train
from recbole_macl import update as loud_update


def update(**given):
    return loud_update(**given, show_progress=False)


def counts_of(run):
    popular = Recommender.load(run).recommend([], 1000)
    return dict(zip(popular, popular.scores, strict=True))


def counted(log):
    return log["item_id"].astype(str).value_counts().to_dict()


def weights_of(run):
    return (run / "model.safetensors").read_bytes()


@pytest.mark.parametrize("targets", ["last", "all"])
def test_evaluate_agrees_with_asking_for_each_list(store_run, targets):
    log = store.day(5, 30)
    log.loc[::7, "item_id"] += 500
    recommender, ranks = Recommender.load(store_run), {"test": [], "popularity": []}
    for _, rows in log.astype({"item_id": str}).groupby("session_id"):
        items, events = rows["item_id"].tolist(), [{"id": row.item_id, "time": row.time} for row in rows.itertuples()]
        for end in range(1 if targets == "all" else len(items) - 1, len(items)):
            known = [item for item in items[:end] if item in recommender]
            own = known if recommender.snapshot.pipeline.exclude_seen else known[-1:]
            for name, top in zip(ranks, recommender.recommend_batch([events[:end], []], exclude=own), strict=True):
                ranks[name].append(1 / (top.index(items[end]) + 1) if items[end] in top else 0)
    metrics = evaluate(run=store_run, events=log, targets=targets, output="scores").metrics
    for name, values in ranks.items():
        assert metrics[name]["mrr@20"] == pytest.approx(np.mean(values), abs=1e-4)
        assert metrics[name]["hit@20"] == pytest.approx(np.mean(np.array(values) > 0), abs=1e-4)
    assert metrics["cases"] == len(values) and metrics["unknown_targets"] > 0 == metrics["already_learnt"]
    assert metrics == json.loads(Path("scores/metrics.json").read_text())


def test_evaluate_repeats_a_runs_own_test_and_counts_what_it_has_learnt(store_data):
    run, log = train(**store_data, model="SKNN"), store.days(*range(5))
    tested = log[log["session_id"].isin(read(store_data).test.ids)]
    metrics = evaluate(run=run.folder, events=tested, output="scores").metrics
    assert metrics["test"] == run.metrics["test"] and metrics["already_learnt"] == 0
    assert evaluate(run=run.folder, events=store.day(0), output="scores").metrics["already_learnt"] == 300
    strange = evaluate(run=run.folder, events=tested.assign(item_id=tested["item_id"] + 1000)).metrics
    assert strange["test"]["hit@20"] == 0 and strange["unknown_targets"] == strange["cases"]
    for change, message in (
        ({"output": run.folder}, "evaluate did not write"),
        ({"events": tested.drop_duplicates("session_id")}, "two events"),
    ):
        with pytest.raises(UserError, match=message):
            evaluate(**{"run": run.folder, "events": tested} | change)


def test_update_learns_new_items_and_keeps_the_rest(store_run):
    before, old = snapshot(store_run), Recommender.load(store_run)
    items = store.catalogue(range(420))
    items.loc[7, ["title", "price"]] = "Renamed", 99
    content = dict.fromkeys(("text_vectors", "image_vectors"), store.vectors(range(420)))
    # Family 40 is new and sells. Family 41 is only in the catalogue, and family 42 only in the log.
    run = update(run=store_run, events=store.day(5, families=[*range(20), 40, 42]), items=items, **content)
    new = Recommender.load(run.folder)
    assert snapshot(store_run) == before and new.ids[:400].tolist() == old.ids.tolist()
    assert (run.metrics["new_items"], run.metrics["new_items_without_content"]) == (30, 10)
    assert torch.equal(new.model.content.originals[:401], old.model.content.originals)
    assert new.recommend([], where="price>90").titles == ["Renamed"]
    for item in ("305", "405", "415", "425"):
        assert np.mean([family(other) == family(item) for other in new.recommend([item], 5)]) >= 0.8
    old.add_items(items, **content)
    assert torch.equal(new.model.content.originals[:421], old.model.content.originals)

    tables = [one.snapshot.pipeline.reranking.known.popularity.sessions for one in (old, new)]
    assert (tables[1].sum() - tables[0].sum()).item() == run.metrics["learnt_events"] == run.metrics["new_events"]
    vectors = [one.model.ids.weight[1:401].detach() for one in (old, new)]
    assert 0.9 < torch.cosine_similarity(*vectors).mean() < 0.9999


def test_events_count_once_however_the_exports_overlap(store_run):
    fifth = update(run=store_run, events=store.day(5)).folder
    again = update(run=fifth, events=store.days(*range(6)))
    assert again.metrics["new_events"] == 0 and weights_of(again.folder) == weights_of(fifth)
    apart, overlapping = (update(run=fifth, events=log).folder for log in (store.day(6), store.days(4, 5, 6)))
    assert weights_of(apart) == weights_of(overlapping) != weights_of(fifth)
    assert counts_of(overlapping) == counted(store.days(*range(7)))


@pytest.mark.parametrize("kind", ["sessions", "users", "days", "no times"])
def test_a_chain_of_nights_counts_as_one_conversion_would(kind):
    """Each export holds the last few hours of the night before too, and begins in the middle of a session."""
    log = pd.concat([store.day(number, 40, range(3)) for number in range(4)], ignore_index=True)
    if kind == "users":
        log = log.assign(user_id=log.pop("session_id").str.partition("-")[2])
    log = log.assign(time=log["time"].dt.floor("D")) if kind == "days" else log
    ends = [*log.index[log["time"].dt.day.diff() > 0], len(log)]
    log = log.drop(columns="time") if kind == "no times" else log
    convert(dataset="shop", events=log[: ends[0]], min_item_count=1, show_progress=False)
    run = train(**QUICK, dataset="shop", model="Pop", refit="all").folder
    for start, end in pairwise(ends):
        run = update(run=run, events=log[start - 20 : end]).folder
        assert counts_of(run) == counted(log[:end])


def test_a_slow_seller_joins_once_it_has_enough_events(popular_run):
    run = popular_run
    for night in (5, 6, 7):
        log = store.day(night, 20)
        log.loc[0, "item_id"] = 999
        for _ in range(2):
            run = update(run=run, events=log).folder
        assert counts_of(run).get("999") == (3 if night == 7 else None)
    with pytest.raises(UserError, match="Give --time_col"):
        update(run=run, events=log.drop(columns="time"))


@pytest.mark.parametrize("model", ["MACL", "BERT4Rec", "SKNN"])
def test_other_models_are_updated_too(store_data, model):
    small = {"MACL": {"modalities": "none"}, "BERT4Rec": {"prefixes": False, "n_layers": 1}, "SKNN": {}}
    sizes = (
        {} if model == "SKNN" else {"hidden_size": 16, "MAX_ITEM_LIST_LENGTH": 5, "epochs": 1, "train_batch_size": 32}
    )
    old = train(**store_data | small[model] | sizes, model=model).folder
    run = update(run=old, events=store.day(5, 150, [40, 41]), replay=1)
    before, after = (evaluate(run=one, events=store.day(6, 60, [40, 41, 1])).metrics for one in (old, run.folder))
    assert after["test"]["hit@20"] > before["test"]["hit@20"] + 0.2 and run.metrics["new_items"] == 20


def test_a_run_of_an_earlier_release_is_updated_through_its_data_set():
    old = shutil.copytree(ROOT / "tests/stored/version-2/run-MACLPlus", Path("old"))
    record = json.loads((old / "run.json").read_text())
    record["settings"]["data_path"] = "data"
    (old / "run.json").write_text(json.dumps(record))
    first, second = Recommender.load(old).ids[:2]
    log = pd.DataFrame({"session_id": "later", "item_id": [first, second]})
    with pytest.raises(UserError, match="not the data set that it was trained on"):
        update(run=old, events=log)
    shutil.copytree(ROOT / "tests/stored/version-2/shop", "data/shop")
    before, after = counts_of(old), counts_of(update(run=old, events=log).folder)
    assert after == before | {first: before[first] + 1, second: before[second] + 1}


def test_update_overwrites_nothing(store_run, popular_run):
    for output, message in ((store_run / "inside", "change the old run"), (popular_run, "not an empty folder")):
        with pytest.raises(UserError, match=message):
            update(run=store_run, events=store.day(5), output=output)
    with pytest.raises(UserError, match="no file absent"):
        update(run=store_run, events="absent.csv", output="new")
    with pytest.raises(UserError, match="leading zeros"):
        update(run=popular_run, events=store.day(5).assign(item_id=lambda log: log["item_id"].map("{:05}".format)))
    assert not list(Path().iterdir())
