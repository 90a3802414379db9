"""Shared parts against slow, obvious versions."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import batch_of, dataset_of, ring, scores_of, trainer_for
from recbole.model import sequential_recommender as stock
from torch.nn.functional import cross_entropy

from recbole_macl.models.baselines.duorec import draw_partners
from recbole_macl.models.scorer import Ability
from recbole_macl.nn.id_views import crop, mask, reorder
from recbole_macl.nn.layers import Dropout
from recbole_macl.nn.nce import nce
from recbole_macl.nn.padding import without_padding
from recbole_macl.nn.softmax import catalogue_loss
from recbole_macl.nn.top_k import largest

histories = st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=12), min_size=1, max_size=8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_catalogue_loss_and_its_gradients_are_cross_entropys():
    sessions, items, values = (torch.randn(shape, requires_grad=True) for shape in ((600, 4), (20000, 4), (600, 3)))
    targets, bias, columns = torch.randint(20000, (600,)), torch.randn(20000), torch.randint(20000, (600, 3))
    ours = catalogue_loss(sessions, items, targets, bias, (columns, values))
    plain = cross_entropy((sessions @ items.T + bias).scatter_add(1, columns, values), targets)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, [sessions, items, values]) for loss in (ours, plain)))


def test_nce_against_a_loop():
    first, second = torch.randn(3, 4), torch.randn(3, 4)
    rows = [*first, *second]
    terms = [
        math.exp(row @ rows[(k + 3) % 6] / 2) / sum(math.exp(row @ rows[j] / 2) for j in range(6) if j != k)
        for k, row in enumerate(rows)
    ]
    assert nce(first, second, 2) == pytest.approx(-np.log(terms).mean(), rel=1e-5)


def test_dropout_keeps_its_share_and_the_mean():
    kept = Dropout(0.3)(torch.ones(100_001))
    assert (kept == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert kept.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("k", [0, 1, 21, 64])
def test_largest_equals_topk(k):
    scores = torch.randn(30, 5003, generator=torch.Generator().manual_seed(k))
    scores[0, -1], scores[1, 77], scores[2, 9:], scores[3] = 9, torch.nan, -torch.inf, scores[3].round()
    values, columns = largest(scores, k)
    for same in (scores.topk(k).values, scores.gather(1, columns)):
        torch.testing.assert_close(values, same, equal_nan=True, rtol=0, atol=0)
    assert all(len(set(row)) == k for row in columns.tolist())


def test_padding_is_skipped_and_rows_keep_their_order():
    lengths = torch.tensor([1] * 500 + [40] + [2] * 500)
    history = torch.randint(1, 9, (1001, 40)) * (torch.arange(40) < lengths[:, None])
    seen = []
    sums = without_padding(lambda part, _: seen.append(part.numel()) or part.sum(1), history, lengths)
    assert torch.equal(sums, history.sum(1))
    assert sum(seen) < history.numel() / 10


@given(histories)
def test_id_views_do_what_they_say_and_leave_their_input(rows):
    batch = batch_of(rows)
    history, lengths = batch["item_id_list"], batch["item_length"]
    before = history.clone()
    (cropped, sizes), (masked, _), (shuffled, _) = (view(history, lengths) for view in (crop, mask, reorder))
    assert torch.equal(history, before)
    for at, (*row, _) in enumerate(rows):
        window = cropped[at, : sizes[at]].tolist()
        assert len(window) == max(1, len(row) * 6 // 10)
        assert any(row[start : start + len(window)] == window for start in range(len(row)))
        assert (masked[at] != history[at]).sum() == len(row) * 3 // 10
        assert sorted(shuffled[at, : len(row)].tolist()) == sorted(row)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=30))
def test_a_partner_is_another_example_with_the_same_target(targets):
    for example, partner in enumerate(draw_partners(np.array(targets))):
        assert targets[partner] == targets[example]
        assert (partner == example) == (targets.count(targets[example]) == 1)


@pytest.mark.parametrize("name", ["SASRec", "NARM", "SRGNN"])
def test_recboles_models_score_as_in_recbole(name):
    trainer = trainer_for(ring(), model=name)
    original = getattr(stock, name)(trainer.config, trainer.data).eval()
    original.load_state_dict(trainer.model.state_dict())
    original.abilities = Ability.NONE
    rows = [[1 + (7 * row + step * step) % 120 for step in range(2 + row % 5 * (row % 7))] for row in range(200)]
    torch.testing.assert_close(scores_of(trainer.model, rows), scores_of(original, rows))
    torch.testing.assert_close(
        trainer.model.calculate_loss(batch_of(rows)), original.calculate_loss(batch_of(rows, 50))
    )


def neighbour_votes(training, query, similarity, weight, recent, neighbours):
    candidates = [set(session) for session in reversed(training) if set(session) & set(query)][:recent]
    votes = Counter()
    for session in sorted(candidates, key=lambda session: -np.float32(similarity(session)))[:neighbours]:
        for item in session:
            votes[item] += similarity(session) * weight(session)
    return votes


@pytest.mark.parametrize("model", ["SKNN", "V-SKNN"])
def test_neighbour_models_against_a_loop(model):
    generator = np.random.default_rng(0)
    sessions = [generator.integers(1, 30, generator.integers(2, 6)).tolist() for _ in range(200)]
    options = {"neighbours": 7, "recent_sessions": 20, "last_item_weight": 3, "seen_weight": 0.5}
    scores = scores_of(trainer_for(dataset_of(sessions, 30), model=model, **options).model, sessions[140:])
    for query, row in zip(sessions[140:], scores, strict=True):
        place, size = {item: at for at, item in enumerate(query, 1)}, len(query)

        def similarity(session, place=place, size=size):
            shared = session & place.keys()
            if model == "SKNN":
                return len(shared) / math.sqrt(len(session) * len(place))
            return sum(place[item] / size for item in shared) / len(place)

        def weight(session, place=place, size=size):
            return 1 if model == "SKNN" else 1 / (size + 1 - max(place.get(item, 0) for item in session))

        votes = neighbour_votes(sessions[:140], query, similarity, weight, 20, 7)
        expected = [votes[item] * (3 if item == query[-1] else 0.5 if item in query else 1) for item in range(1, 31)]
        np.testing.assert_allclose(row.clamp_min(0), expected, rtol=1e-5)


def test_pop_counts_every_event():
    model = trainer_for(dataset_of([[1, 1]] * 25 + [[2, 3]] + [[4, 4]] * 74, 4), model="Pop").model
    assert scores_of(model, [[1]]).tolist() == [[50, 1, 1, 88]]
