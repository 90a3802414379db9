from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import dataset_of, metrics_of, pipeline_for, ring, scores_of, trainer_for

from recbole_macl.data.sessions import Sessions
from recbole_macl.evaluation.cases import cases_to_validate
from recbole_macl.ranking import features, retrievers
from recbole_macl.ranking.lists import Filters, rank
from recbole_macl.training import reranking
from recbole_macl.training.assembly import validated_pipeline

BLIND = {"model": "Pop", "rerank": True, "exclude_seen": False}  # All that it gets right is the reranker's doing.


def with_events(dataset, times=None, types=None, event_types=()):
    """``times`` and ``types`` are [sessions, length], in the order of the three splits."""
    splits, start = {}, 0
    for name in ("train", "valid", "test"):
        sessions = getattr(dataset, name)
        rows, start = slice(start, start + len(sessions)), start + len(sessions)
        columns = {"times": times, "types": types}
        splits[name] = replace(sessions, **{k: v[rows].ravel() for k, v in columns.items() if v is not None})
    return replace(dataset, **splits, manifest={"event_types": list(event_types)})


@pytest.fixture(scope="module")
def twins():
    """Items 2k - 1 and 2k share their text and follow one another. Most test pairs never occur in training."""
    generator = np.random.default_rng(0)
    firsts = 2 * np.concatenate([generator.integers(1, 1501, 3000), generator.integers(1501, 2001, 750)]) - 1
    text = generator.normal(size=(2000, 32)).astype(np.float32).repeat(2, 0)
    return dataset_of(np.stack([firsts, firsts + 1], 1).tolist(), 4000, {"text": text})


def test_content_neighbours_find_an_unsold_twin_that_the_scorer_misses(twins):
    given = {"model": "MACLPlus", "epochs": 1, "learning_rate": 1e-7, "content_scale": 1e-6, "hidden_size": 8}
    found, blind = (metrics_of(twins, **given, lookalikes=count)["mrr@20"] for count in (16, 0))
    assert found > 0.9 > 0.3 > blind


@pytest.mark.parametrize("model", ["MACL", "SASRec", "GRU4Rec", "Pop", "own_model:Markov"])
def test_the_reranker_brings_any_model_what_only_the_counts_know(model):
    dataset, given = ring(count=500, sessions=1500), {"modalities": "none", "epochs": 1, "learning_rate": 1e-7}
    given |= {"model": model, "prefixes": False, "MAX_ITEM_LIST_LENGTH": 5}
    reranked, plain = (metrics_of(dataset, **given, rerank=rerank)["mrr@20"] for rerank in (True, False))
    assert reranked > 0.9 > 0.3 > plain


def test_macl_plus_starts_out_knowing_which_items_go_together_and_the_reranker_adds_their_order():
    dataset, given = ring(count=500, sessions=1500), {"modalities": "none", "epochs": 1, "learning_rate": 1e-7}
    reranked, plain = (metrics_of(dataset, **given, model="MACLPlus", rerank=rerank) for rerank in (True, False))
    assert plain["hit@10"] > 0.9
    assert reranked["mrr@20"] > 0.9 > 0.8 > plain["mrr@20"]


def test_folds_give_the_reranker_examples_that_no_scorer_was_trained_on(monkeypatch):
    dataset, found, shortlists_of = ring(count=500, sessions=1500), [], reranking.shortlists_of

    def watched(pipeline, sessions, *arguments):
        found.append((int(pipeline.reranking.known.popularity.total), [int(name) for name in sessions.ids]))
        return shortlists_of(pipeline, sessions, *arguments)

    monkeypatch.setattr(reranking, "shortlists_of", watched)
    pipeline = pipeline_for(dataset, model="MACLPlus", epochs=1, preset="accurate", rerank_examples=4000)
    assert found == [(count, list(range(count + 1, count + 301))) for count in (1050, 750, 450)]
    assert pipeline.reranking.known.popularity.total == 1050
    assert pipeline.reranking.reranker.first.out_features == 64


def test_the_tail_boost_lifts_only_rare_items():
    pipeline = pipeline_for(dataset_of([[3, 4]] * 2 + [[1, 2]] * 1500, 5), **BLIND)
    scores = []
    for boost in (0.5, 0):
        boosted = replace(pipeline, reranking=replace(pipeline.reranking, tail_boost=boost))
        ((items, values),) = rank(boosted, Sessions.from_lists([[1, 0]]), 5, Filters())
        scores.append(values[0, items[0].argsort()])
    assert scores[0] - scores[1] == pytest.approx([0, 0, *[0.5 * (2.5 - np.log(3))] * 2, 0.5 * 2.5], abs=1e-3)


def test_in_pure_noise_validation_stays_at_chance():
    """Counts that held the validation sessions, or a reranker scored on its own examples, would seem to do better."""
    dataset = dataset_of(np.random.default_rng(0).integers(1, 101, (4000, 2)).tolist(), 100)
    trainer = trainer_for(dataset, fit=True, **BLIND)
    pipeline, valid = validated_pipeline(trainer, dataset, cases_to_validate(dataset, trainer.settings))
    assert int(pipeline.reranking.known.popularity.total) == len(dataset.train)
    assert valid["hit@10"] == pytest.approx(0.1, abs=0.025)
    assert trainer.judge.evaluate(pipeline, dataset.valid)[0]["hit@10"] > valid["hit@10"] + 0.01


def test_too_few_validation_examples_leave_the_scorer_alone():
    assert pipeline_for(ring(sessions=100), **BLIND).reranking is None


def test_types_tell_which_item_comes_back():
    generator = np.random.default_rng(0)
    items = np.array([generator.choice(300, 4, replace=False) + 1 for _ in range(2000)])
    carted = generator.integers(4, size=2000)
    types = np.ones((2000, 5), np.uint8)
    types[np.arange(2000), carted] = 2
    bare = dataset_of(np.column_stack([items, items[np.arange(2000), carted]]).tolist(), 300)
    typed = with_events(bare, types=types, event_types=("view", "cart"))
    assert metrics_of(typed, **BLIND, prefixes=False)["mrr@20"] > 0.95 > 0.65 > metrics_of(bare, **BLIND)["mrr@20"]


def test_the_gap_tells_whether_an_item_is_still_wanted():
    generator = np.random.default_rng(0)
    items = np.array([generator.choice(300, 2, replace=False) + 1 for _ in range(2000)])
    paused = generator.integers(2, size=2000)  # After a long pause the first item is forgotten.
    times = np.column_stack([-10 - 3000 * paused, np.zeros(2000, int), np.full(2000, 10)]) * 10**6
    bare = dataset_of(np.column_stack([items, items[np.arange(2000), paused]]).tolist(), 300)
    clocked = with_events(bare, times=times)
    assert metrics_of(clocked, **BLIND, prefixes=False)["mrr@20"] > 0.95 > 0.85 > metrics_of(bare, **BLIND)["mrr@20"]


def test_popularity_by_the_clock_finds_a_fashion_that_the_order_of_sessions_hides():
    generator = np.random.default_rng(0)
    in_fashion = generator.choice(100, 10, replace=False) + 1
    # In training, items sell at random, and those in fashion differ only by the date.
    targets = np.concatenate([generator.integers(1, 101, 1400), generator.choice(in_fashion, 600)])
    bare = dataset_of([[101, int(target)] for target in targets], 101)
    clocked = with_events(bare, times=(np.isin(targets, in_fashion) * 30 * 86_400 * 10**6)[:, None].repeat(2, 1))
    results = []
    for dataset in (clocked, bare):
        pipeline = pipeline_for(dataset, **BLIND)
        # Then the fashion moves on to the next ten items, and only the counts by the clock show it.
        shifted = replace(dataset.train, items=np.where(dataset.train.items > 100, 101, dataset.train.items % 100 + 1))
        known = pipeline.reranking.known.recounted(shifted)
        known = replace(
            known, popularity=replace(pipeline.reranking.known.popularity, by_clock=known.popularity.by_clock)
        )
        ((top, _),) = rank(
            replace(pipeline, reranking=replace(pipeline.reranking, known=known)), bare.test, 10, Filters()
        )
        results.append(np.isin(top[0], in_fashion % 100 + 1).mean())
    assert results[0] > 0.7 > 0.3 > results[1]


def test_a_feature_and_a_retriever_are_one_function_each(monkeypatch):
    monkeypatch.setattr(features, "FEATURES", [*features.FEATURES])
    monkeypatch.setitem(retrievers.RETRIEVERS, "mirrored", None)  # So that the registration is undone.
    firsts = np.random.default_rng(0).permutation(3000)[:1500] + 1  # Each occurs once, so no count helps.
    dataset = dataset_of(np.column_stack([firsts, 6001 - firsts]).tolist(), 6000)

    @retrievers.retriever
    def mirrored(histories, known):
        items = (6001 - histories.items[:, :1]) % 6001
        return [retrievers.Proposal(items, torch.full_like(items, retrievers.ALIKE), places=1)]

    @features.features
    def mirror(shortlist):
        return {"is_mirror": (shortlist.candidates + shortlist.histories.items[:, :1] == 6001).float()}

    assert metrics_of(dataset, **BLIND)["mrr@20"] > 0.95


def test_seen_items_are_dropped_where_validation_says_so():
    never_again = ring()
    again = dataset_of([[item, item % 120 + 1, item] for item in range(1, 121)] * 5, 120)
    assert [pipeline_for(dataset, model="SKNN").exclude_seen for dataset in (never_again, again)] == [True, False]
    assert not pipeline_for(never_again, model="SKNN", exclude_seen=False).exclude_seen


def test_a_one_way_pattern_is_learned_as_well_as_by_sasrec():
    dataset, given = ring(sessions=1500), {"modalities": "none", "rerank": False, "exclude_seen": False}
    ours, sasrec = (trainer_for(dataset, fit=True, model=name, **given) for name in ("MACLPlus", "SASRec"))
    scores = [one.judge.evaluate(one.pipeline, dataset.test)[0]["mrr@20"] for one in (ours, sasrec)]
    assert scores[0] >= scores[1] > 0.9
    assert scores_of(ours.model, [[50]]).argmax() + 1 == 51
