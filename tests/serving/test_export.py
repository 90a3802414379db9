import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from planted import as_ids, lists_in, read, ring, write

from recbole_macl import Recommender, UserError, export, train

GIVEN = {
    "MACL": {"model": "MACL", "encoder": "attention"},
    "MACL with SASRec": {"model": "MACL", "encoder": "sasrec"},
    "MACLPlus": {"model": "MACLPlus"},
    "SASRec": {"model": "SASRec", "exclude_seen": True},
}


@pytest.fixture(scope="module")
def timed_shop(tmp_path_factory):
    dataset, generator = ring(count=300, sessions=900), np.random.default_rng(0)
    for name in ("train", "valid", "test"):
        count = len(getattr(dataset, name).items)
        events = {
            "times": generator.integers(1, 99, count).cumsum() * 10**6,
            "types": np.uint8(np.arange(count) % 2 + 1),
        }
        dataset = replace(dataset, **{name: replace(getattr(dataset, name), **events)})
    manifest = {"event_types": ["view", "cart"], "repeats": "collapse"}
    return write(tmp_path_factory.mktemp("data") / "shop", replace(dataset, manifest=manifest))


@pytest.fixture(scope="module", params=GIVEN)
def exported(request, timed_shop, tmp_path_factory):
    run = train(**timed_shop, **GIVEN[request.param], epochs=1, output=tmp_path_factory.mktemp("run"))
    folder = export(run=run.folder)
    return run, json.loads((folder / "items.json").read_text())["ids"], folder


def padded(rows, dtype=np.int64):
    return np.array([[*row, *[0] * (9 - len(row))] for row in rows], dtype)


def test_the_graph_gives_the_stored_lists(exported, timed_shop):
    (run, ids, folder), test = exported, read(timed_shop).test
    times = np.zeros_like(test.items) if test.times is None else test.times
    columns = test.items, times, times * 0 if test.types is None else test.types
    items, times, types = ([part[:-1] for part in np.split(column, test.offsets[1:-1])] for column in columns)
    gaps = padded([(part[-1] - part) / 1e6 for part in times], np.float32)
    graph = onnxruntime.InferenceSession(folder / "top.onnx")
    top = graph.run(["items"], {"history": padded(items), "gaps": gaps, "types": padded(types)})[0]
    assert np.array(ids)[top].tolist() == list(lists_in(run.folder / "test_top.csv").values())


def test_the_graph_needs_only_a_history_and_takes_exclusions(exported):
    run, ids, folder = exported
    graph, recommender = onnxruntime.InferenceSession(folder / "top.onnx"), Recommender.load(run.folder)

    def listed(session, **inputs):
        history = np.array([[ids.index(item) for item in session]] * 2)
        return [ids[item] for item in graph.run(["items"], {"history": history} | inputs)[0][1]]

    for session in (["i20"], ["i20", "i21", "i22"]):
        first = listed(session)
        assert first == recommender.recommend(session)
        numbers = np.array([[ids.index(item) for item in first[:2]]])
        assert listed(session, exclude=numbers) == recommender.recommend(session, exclude=first[:2])
        assert listed(session, blocked=np.isin(ids[1:2] + ids[1:], first[:2])) == listed(session, exclude=numbers)
        for seen in (False, True):
            assert listed(session, exclude_seen=np.array(seen)) == recommender.recommend(session, exclude_seen=seen)


def test_the_graph_of_scores_orders_items_as_the_scorer_does(exported, timed_shop):
    run, ids, folder = exported
    recommender, graph = Recommender.load(run.folder), onnxruntime.InferenceSession(folder / "model.onnx")
    pipeline = replace(recommender.snapshot.pipeline, reranking=None, exclude_seen=False, exclude_last=False)
    recommender.snapshot = replace(recommender.snapshot, pipeline=pipeline)
    sessions = [items[:-1] for items in as_ids(read(timed_shop), "test").values()]
    numbers = [[ids.index(item) for item in items] for items in sessions]
    alone = [graph.run(None, {"history": np.array([items])})[0][0] for items in numbers]
    for scores in (graph.run(None, {"history": padded(numbers)})[0], alone):
        assert [[ids[item] for item in np.argsort(-row)[:20]] for row in scores] == recommender.recommend_batch(
            sessions
        )


def test_a_model_that_is_no_graph_is_refused(shop):
    with pytest.raises(UserError, match="SKNN cannot be exported"):
        export(run=train(**shop, model="SKNN").folder)


@pytest.mark.parametrize("names", [["items.json"], ["items.json", "model.onnx"], ["model.onnx"]])
def test_a_users_files_are_not_replaced(macl_run, names):
    Path("mine").mkdir()
    for name in names:
        Path("mine", name).write_text('{"7": "Mug"}')
    with pytest.raises(UserError, match="more than an earlier export"):
        export(run=macl_run.folder, output="mine")
    assert [Path("mine", name).read_text() for name in names] == ['{"7": "Mug"}'] * len(names)
