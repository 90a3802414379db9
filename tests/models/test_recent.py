"""The recent baselines' formulas, each against a plain loop or a dense solution."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import batch_of, dataset_of, ring, scores_of, trainer_for
from scipy.optimize import brentq
from sklearn.decomposition import PCA

from recbole_macl.data.batches import HISTORY, LENGTH, TARGET
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.baselines.bsarec import low_pass
from recbole_macl.models.baselines.gcegnn import global_graph
from recbole_macl.models.baselines.miasrec import _BestSlot, entmax_support
from recbole_macl.nn.sampling import Candidates

ITEMS, DAY = 15, 86_400_000_000
HISTORIES = [[3], [1, 2, 1, 7], [4, 4, 9], [5, 6, 7, 8, 9, 10]]


@pytest.fixture(scope="module")
def timed():
    """Random sessions with repeats, half a day apart. Also the training sessions as lists, and their ages in days."""
    generator = np.random.default_rng(0)
    walks = [generator.integers(1, ITEMS + 1, generator.integers(2, 8)).tolist() for _ in range(60)]
    dataset = dataset_of(walks, ITEMS)
    count = len(dataset.train)
    dataset = replace(dataset, train=replace(dataset.train, times=dataset.train.owners * DAY // 2))
    return dataset, walks[:count], [(count - 1 - at) / 2 for at in range(count)]


def test_repeat_lists_the_history_newest_first_and_then_the_popular_items():
    dataset = dataset_of([[5, 5, 5, 4, 4, 6]] * 10, 6)
    scores = scores_of(trainer_for(dataset, model="Repeat").model, [[1, 3, 2, 1], [4]])
    lists = scores.argsort(dim=1, descending=True, stable=True) + 1
    assert lists.tolist() == [
        [1, 2, 3, 5, 4, 6],
        [4, 5, 6, 1, 2, 3],
    ]


def test_vstan_votes_as_a_plain_loop_does(timed):
    dataset, walks, ages = timed
    decays = {"history_decay": 2, "time_decay": 9, "neighbour_decay": 3, "shared_item_decay": 1.5, "idf_weight": 2}
    model = trainer_for(dataset, model="VSTAN", neighbours=6, recent_sessions=12, **decays).model
    events = Counter(item for walk in walks for item in walk)
    for history, scores in zip(HISTORIES, scores_of(model, HISTORIES).numpy(), strict=True):
        steps_back = {item: len(history) - 1 - at for at, item in enumerate(history)}
        weights = {item: math.exp(-steps / 2) for item, steps in steps_back.items()}
        candidates = [(walk, age) for walk, age in zip(walks, ages, strict=True) if weights.keys() & walk][-12:]
        similar = []
        for walk, age in candidates:
            cosine = sum(weights.get(item, 0) for item in set(walk)) / math.hypot(*weights.values())
            similar.append((cosine / len(set(walk)) ** 0.5 * math.exp(-age / 9), walk))
        votes = np.zeros(ITEMS)
        for similarity, walk in sorted(similar)[-6:]:
            places, shared = {item: at for at, item in enumerate(walk)}, weights.keys() & walk
            for item, at in places.items():
                fading = abs(at - max(map(places.get, shared))) / 3 + min(map(steps_back.get, shared)) / 1.5
                votes[item - 1] += similarity * math.exp(-fading) * (1 + 2 * math.log(len(walks) / events[item]))
        np.testing.assert_allclose(scores.clip(0) / scores.max(), votes / votes.max(), atol=1e-5)


@pytest.mark.parametrize("share", [0.3, 1])
def test_slist_scores_as_the_dense_closed_form_does(timed, share):
    dataset, walks, ages = timed
    options = {"similarity_share": share, "ridge": 0.5, "follower_decay": 2, "history_decay": 3, "time_decay": 9}
    one_hot = np.eye(ITEMS + 1)
    gram, targets = 0.5 * one_hot, 0 * one_hot
    for walk, age in zip(walks, ages, strict=True):
        held = one_hot[walk].max(0)
        rows = [(share, held / held.sum(), held)]
        for at, item in enumerate(walk[:-1]):
            followers = sum(math.exp(-gap / 2) * one_hot[later] for gap, later in enumerate(walk[at + 1 :]))
            rows.append((1 - share, one_hot[item], followers))
        for weight, given, wanted in rows:
            gram += weight * math.exp(-age / 9) * np.outer(given, given)
            targets += weight * math.exp(-age / 9) * np.outer(given, wanted)
    matrix = np.linalg.solve(gram, targets)
    expected = [sum(math.exp(-age / 3) * matrix[item, 1:] for age, item in enumerate(one[::-1])) for one in HISTORIES]
    scores = scores_of(trainer_for(dataset, model="SLIST", **options).model, HISTORIES)
    torch.testing.assert_close(scores, torch.tensor(np.array(expected)).float(), atol=3e-3, rtol=0)


def test_bsarecs_filter_is_the_fourier_filter_of_a_left_padded_history():
    history = torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
    spectrum = torch.fft.rfft(torch.cat([torch.zeros(6, 3), history]), dim=0)
    spectrum[3:] = 0
    torch.testing.assert_close(low_pass(10, 5)[:4, :4] @ history, torch.fft.irfft(spectrum, 10, dim=0)[6:])


def test_miasrec_keeps_the_slots_to_which_entmax_gives_weight():
    logits = 2 * torch.randn(50, 6, generator=torch.Generator().manual_seed(0))
    kept = entmax_support(logits, (torch.arange(6) < 5).expand(50, 6))
    for row, slots in zip(logits[:, :5].numpy() / 2, kept.tolist(), strict=True):
        threshold = brentq(lambda at, row=row: ((row - at).clip(0) ** 2).sum() - 1, -20, 20)
        assert slots == [*(row > threshold), False]
    assert set(kept.sum(1).tolist()) >= {1, 2, 3}


def test_miasrec_scores_by_the_best_and_the_mean_of_its_kept_intents(timed):
    model = trainer_for(timed[0], model="MiaSRec", best_intent_share=0.7).model.eval()
    model.chooser *= 30  # So that some intents are dropped.
    history = torch.tensor([[5, 6, 7, 8, 5, 10, 1, 2, 3, 4]])
    intents, kept = model.intents(model.ids(history), torch.tensor([10]), history)
    cosines = intents[kept] @ torch.nn.functional.normalize(model.ids.weight[1:]).T
    expected = (0.7 * cosines.amax(0) + 0.3 * cosines.mean(0)) / 0.07
    assert 1 < kept.sum() < 11
    torch.testing.assert_close(scores_of(model, history.tolist())[0], expected)


def test_miasrecs_sampled_loss_and_its_gradient_are_those_of_plain_torch():
    torch.manual_seed(0)
    batch = batch_of([[1, 2, 3], [4, 5]])
    step = Candidates(np.arange(40), np.arange(40) > 0, "sampled", 9)(batch[HISTORY], batch[LENGTH], batch[TARGET])
    sessions, items = torch.randn(2, 3, 4, requires_grad=True), torch.randn(len(step.bias), 4)
    torch.testing.assert_close(step.loss_of_logits(sessions[:, 0] @ items.T), step.loss(sessions[:, 0], items))
    scores = sessions[:, [0, 1, 1, 2]] @ items.T  # Two slots tie.
    losses = step.loss_of_logits(_BestSlot.apply(scores)), step.loss_of_logits(scores.amax(1))
    torch.testing.assert_close(*(torch.autograd.grad(loss, sessions, retain_graph=True) for loss in losses))


def test_alphafuse_whitens_the_text_and_moves_only_its_weakest_components():
    text = np.random.default_rng(0).normal(size=(120, 8)).astype(np.float32) * np.arange(1, 9, dtype=np.float32) ** 2
    model = trainer_for(replace(ring(), views={"text": text}), True, model="AlphaFuse", hidden_size=6, epochs=1).model
    expected = torch.from_numpy(PCA(6, whiten=True).fit_transform(text)).abs() * (120 / 119) ** 0.5
    close = torch.isclose(model.item_vectors()[1:].abs(), expected, atol=1e-3).all(0)
    assert close.tolist() == [True] * 3 + [False] * 3


def test_gce_gnns_graphs_by_hand(timed):
    neighbours, counts = global_graph(Sessions.from_lists([[1, 2, 3, 4, 5], [2, 1]]), 7)
    assert neighbours[1].tolist() == [2, 3, 4] * 4 and counts[1].tolist() == [2, 1, 1] * 4
    assert not neighbours[6].any()
    model, history = trainer_for(timed[0], model="GCE-GNN", hops=2).model, torch.tensor([[1, 2, 1, 3, 3, 4, 0]])
    edges = {1: {1: 0, 2: 3, 3: 1}, 2: {2: 0, 1: 3}, 3: {3: 0, 1: 2, 4: 1}, 4: {4: 0, 3: 2}}  # Neighbour: kind.
    table, same = 30 * model.ids.weight, (history[:, :, None] == history[:, None]) & (history > 0)[:, None]
    for item, state in zip(history[0, :6].tolist(), model._local(table[history], history, same)[0], strict=False):
        others, kinds = table[list(edges[item])], model.edge_kinds[list(edges[item].values())]
        weights = torch.nn.functional.leaky_relu((table[item] * others * kinds).sum(1), 0.2).softmax(0)
        torch.testing.assert_close(state, weights @ others)
    assert scores_of(model, HISTORIES).isfinite().all()
