"""A reranked run behind filters, threads and forks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from planted import QUICK, as_ids, dataset_of, families, python, ring, write

from recbole_macl import Recommender, UserError, convert, train
from recbole_macl.serving.requests import Vocabulary


@pytest.fixture(scope="module")
def reranked(tmp_path_factory):
    """Its scorer knows nothing, so a sensible order can come only from the reranker."""
    named = write(tmp_path_factory.mktemp("data") / "shop", replace(ring(count=900, sessions=3000), views={}))
    return Recommender.load(train(**named, model="Pop", rerank=True, output=tmp_path_factory.mktemp("run")).folder)


def test_filters_come_before_the_reranker(reranked):
    everything = reranked.recommend(["i500"], k=900)
    assert everything[0] == "i501"
    allowed = everything[200::3]
    assert reranked.recommend(["i500"], k=300, candidates=allowed[::-1]) == allowed
    assert reranked.recommend(["i500"], k=5, exclude=everything[:800]) == everything[800:805]


def test_each_session_has_its_own_exclusions(reranked):
    sessions = [["i500"], ["i600"], ["i600"], ["unknown"]]
    popular = reranked.recommend([], k=2)
    lists = reranked.recommend_batch(sessions, k=1, exclude=[["i601"], ["i601", "nothing"], [], popular[:1]])
    assert lists[0] == ["i501"] and lists[1] != ["i601"] and lists[2:] == [["i601"], popular[1:]]
    with pytest.raises(UserError, match="2 lists for 4 sessions"):
        reranked.recommend_batch(sessions, exclude=[[], []])


def test_ids_that_went_through_a_float_are_still_excluded(tmp_path):
    dataset = dataset_of([[1, 2, 3]] * 30, 3, ids=["900", "901", "902"])
    recommender = Recommender.load(train(**write(tmp_path / "shop", dataset), model="Pop", exclude_seen=False).folder)
    for exclude in ([901.0], ["901.0"], pd.Series([901, None]), np.float32([901])):
        assert recommender.recommend([900.0], exclude=exclude) == ["900", "902"]


def test_a_product_page_never_lists_itself_where_repeats_were_collapsed(tmp_path):
    named = write(tmp_path / "shop", replace(ring(), manifest={"repeats": "collapse"}))
    recommender = Recommender.load(train(**named, model="SKNN", exclude_seen=False).folder)
    top = recommender.recommend(["i20", "i21", "i21"], k=120)
    assert "i21" not in top and "i20" in top and top.scores == recommender.recommend(["i20", "i21"], k=120).scores


def test_entries_carry_types_and_times_in_any_usual_spelling():
    vocabulary = Vocabulary(np.array(["a", "b"], object), ["view", "cart"], False)
    spellings = "2024-01-01T01:00:05+01:00", datetime(2024, 1, 1, 0, 0, 5), 1_704_067_205, 1_704_067_205_000
    for time in spellings:
        entries = [{"id": "a", "time": "2024-01-01"}, "x", {"id": "b", "type": "Cart", "time": time}, "a"]
        sessions, unknown = vocabulary.read([entries])
        assert ((sessions.times - sessions.times[0]) / 1e6)[:3].tolist() == [0, 5, 5]
        assert sessions.types[:3].tolist() == [0, 2, 0] and unknown == [["x"]]
    for entry, message in (({"item": "a"}, "has an id"), ({"id": "a", "time": "soon"}, "ISO 8601")):
        with pytest.raises(UserError, match=message):
            vocabulary.read([[entry]])


def test_items_are_added_once_and_while_requests_are_answered():
    dataset = families(count=300, sessions=2500)
    vectors = dict(zip(dataset.catalogue.ids, dataset.views["text"], strict=True))
    rows = [(name, item) for name, items in as_ids(dataset, "train").items() for item in items]
    convert(dataset="shop", events=pd.DataFrame(rows, columns=["session", "item"]), text_vectors=vectors)
    recommender = Recommender.load(train(**QUICK, dataset="shop", model="MACLPlus", epochs=1).folder)
    known, before = len(recommender.ids), recommender.snapshot
    with ThreadPoolExecutor(4) as pool:
        adding = [pool.submit(recommender.add_items, text_vectors={f"new{at // 2}": vectors["i1"]}) for at in range(8)]
        while not all(future.done() for future in adding):
            assert "new0" not in recommender.recommend(["i1"], exclude=["new0"])
    assert sorted(item for future in adding for item in future.result()["added"]) == ["new0", "new1", "new2", "new3"]
    assert len(recommender.ids) == known + 4 and before.pipeline.scorer.n_items == known + 1
    assert "new0" in recommender.recommend(["i1"])


def test_a_process_that_forks_after_loading_still_answers(macl_run):
    code = """
import os, signal, sys, torch, recbole_macl
torch.set_num_threads(2)
recommender, sessions = recbole_macl.Recommender.load(sys.argv[1]), [["i20", "i21"]] * 500
before = recommender.recommend_batch(sessions)[0][:3]
if not os.fork():
    signal.alarm(30)
    os._exit(recommender.recommend_batch(sessions)[0][:3] != before)
print(os.wait()[1])
"""
    assert python(code, macl_run.folder) == "0\n"


def test_a_repeat_in_a_request_keeps_the_type_that_shows_most_interest():
    vocabulary = Vocabulary(np.array(["a", "b"], object), ["cart", "view"], collapses_repeats=True)
    sessions, _ = vocabulary.read([[{"id": "a", "type": kind} for kind in ("view", "cart", "view")] + ["a", "b"]])
    assert (sessions.items.tolist(), sessions.types.tolist()) == ([1, 2, 0], [1, 0, 0])
