import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import ring, scores_of, trainer_for
from recbole.evaluator import Collector

from recbole_macl import UserError
from recbole_macl.adapt.config import Config
from recbole_macl.adapt.numpy_aliases import numpy_aliases
from recbole_macl.data.sessions import Sessions
from recbole_macl.evaluation.metrics import measure
from recbole_macl.evaluation.significance import holm, intervals, paired_p_values
from recbole_macl.evaluation.slices import slices
from recbole_macl.nn.top_k import top_items


@given(st.lists(st.sampled_from([-np.inf, 0.0, 1.0, 2.0]), min_size=1, max_size=40), st.integers(1, 45))
def test_ties_go_to_the_earlier_item(scores, k):
    order = sorted((item for item, score in enumerate(scores, 1) if score > -np.inf), key=lambda i: -scores[i - 1])
    assert top_items(torch.tensor([[-np.inf, *scores]]), k)[0][0].tolist() == (order + [0] * k)[:k]


def test_nan_scores_are_an_error():
    with pytest.raises(UserError, match="NaN"):
        trainer_for(ring(), True, model="own_model:Markov", fault="nan")


def test_metrics_equal_those_of_recboles_collector():
    dataset = ring()
    trainer = trainer_for(dataset, True, epochs=1, prefixes=False, metrics="Hit,MRR,NDCG,Recall,Precision")
    test = dataset.test
    scores = scores_of(trainer.model, [part[:-1] for part in np.split(test.items, test.offsets[1:-1])])
    collector = Collector(Config(trainer.config | {"eval_args": {"mode": "full"}}))
    padded = torch.nn.functional.pad(scores, (1, 0), value=-torch.inf)
    collector.eval_batch_collect(padded, None, torch.arange(len(test)), torch.from_numpy(test.targets))
    with numpy_aliases():
        expected = trainer.judge.evaluator.evaluate(collector.get_data_struct())
    assert 0 < expected["mrr@20"] < 1
    assert trainer.judge.evaluate(trainer.pipeline, test)[0] == pytest.approx(dict(expected))


def test_metrics_worked_by_hand_with_coverage_and_tail():
    names = "Hit,NDCG,Precision,ItemCoverage,GiniIndex,TailPercentage"
    evaluator = trainer_for(ring(), model="Pop", topk=2, metrics=names).judge.evaluator
    metrics = measure(evaluator, np.arange(1, 21)[None], np.array([2]), np.arange(41))
    expected = {"hit@2": 1, "mrr@2": 0.5, "precision@2": 0.5, "ndcg@2": 1 / np.log2(3), "itemcoverage@20": 0.5}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert metrics["tailpercentage@2"] == 1


def test_exclude_seen_drops_even_items_that_are_too_old_to_be_read():
    trainer = trainer_for(ring(), model="SKNN", exclude_seen=True, MAX_ITEM_LIST_LENGTH=1)
    top = trainer.judge.lists(trainer.pipeline, Sessions.from_lists([[4, 5, 6, 7]]), [True])[0][0].tolist()
    assert 7 in top and not {4, 5, 6} & set(top)


def test_the_paired_test_holds_its_level_when_only_seeds_differ():
    generator = np.random.default_rng(0)

    def model(lift=0.0):
        return (generator.random((400, 3)) < 0.3 + lift + generator.normal(0, 0.05, 3)).astype(float)

    assert np.mean([paired_p_values(model(), [model()])[0] < 0.05 for _ in range(60)]) <= 0.1
    assert paired_p_values(model(), [model(0.5)])[0] < 0.01


def test_intervals_match_the_binomial():
    low, high = intervals([(np.arange(2500) % 2)[:, None]])[0]
    assert (low, high) == pytest.approx((0.48, 0.52), abs=0.003)


def test_holm_worked_by_hand():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_slices_worked_by_hand():
    masks = slices(Sessions.from_lists([[2, 1], [3, 1, 3], [1, 1, 1, 6]]), np.array([0, 90, 9, 8, 7, 6, 0]))
    assert {name: mask.nonzero()[0].tolist() for kind in masks.values() for name, mask in kind.items()} == {
        **{"1": [0], "2": [1], "3-4": [2]},
        **{"head": [0], "tail": [1], "never trained": [2], "under 5 events": [2]},
        **{"repeated": [1], "new": [0, 2]},
    }
