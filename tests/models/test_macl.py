"""Each equation against a plain loop, and what content must and must not do."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import batch_of, families, metrics_of, ring, scores_of, trainer_for, whitened
from torch.nn.functional import cosine_similarity, cross_entropy

from recbole_macl.models.macl.contrast import AdaptiveContrast
from recbole_macl.models.macl.fusion import GatedFusion
from recbole_macl.randomness import seed_globals

BATCH = [[1, 2, 3], [9, 10], [20, 21, 22, 23], [50, 51]]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("modalities", [1, 2])
def test_fusion_is_equations_5_to_8(modalities):
    fusion = GatedFusion(4, [4] * modalities, scale=0.7)
    ids, content = torch.randn(5, 4), torch.randn(5, 4 * modalities)
    for item, row, fused in zip(ids, content * 0.7, fusion(ids, content), strict=True):
        mixed = fusion.mix.weight @ torch.cat([item, row])
        expected = item.clone()
        for from_mix, from_own, own in zip(fusion.from_mix.weight.split(4), fusion.from_own, row.split(4), strict=True):
            expected += torch.tanh(from_mix @ mixed + from_own @ own) * own
        torch.testing.assert_close(fused, expected)


@pytest.mark.parametrize("adaptive", [False, True])
def test_contrast_is_equations_14_to_17(adaptive):
    contrast = AdaptiveContrast(4, 0.5, adaptive)
    anchors, positives, negatives = torch.randn(6, 4), torch.randn(6, 4), torch.randn(5, 4)
    usable, against = torch.tensor([True] * 5 + [False]), torch.rand(6, 5) < 0.8
    losses, weights = [], []
    for anchor, positive, mask in zip(anchors[:5], positives, against, strict=False):
        near, *far = (math.exp(cosine_similarity(anchor, other, 0) / 0.5) for other in (positive, *negatives[mask]))
        losses.append(-math.log(near / (near + sum(far))))
        mean = torch.stack([negative / negative.norm() for negative in negatives[mask]]).mean(0)
        signal = torch.cat([anchor / anchor.norm(), positive / positive.norm(), mean])
        weights.append(math.exp(math.tanh(contrast.weigher(signal).item())) if adaptive else 1)
    loss = contrast(anchors, positives, negatives, usable, against).item()
    assert loss == pytest.approx(np.average(losses, weights=weights), rel=1e-5)


def test_contrast_worked_by_hand():
    east, north, yes = torch.tensor([[2.0, 0]]), torch.tensor([[0, 3.0]]), torch.tensor([True])
    assert AdaptiveContrast(2, 1.0, False)(east, east, north, yes, yes[None]) == pytest.approx(math.log(1 + 1 / math.e))


def test_scores_and_their_loss_are_equations_9_to_11():
    model = trainer_for(ring(), item_weight=0, session_weight=0).model.eval()
    items = model.item_vectors()
    sessions = [model.encoder(items[None, row[:-1]], torch.tensor([len(row) - 1]))[0] for row in BATCH]
    logits = torch.stack([torch.stack([session @ item for item in items[1:]]) for session in sessions])
    torch.testing.assert_close(scores_of(model, [row[:-1] for row in BATCH]), logits)
    expected = cross_entropy(logits, torch.tensor([row[-1] - 1 for row in BATCH]))
    torch.testing.assert_close(model.calculate_loss(batch_of(BATCH)), expected)


def test_the_joint_loss_is_equation_19():
    def loss(item, session):
        model = trainer_for(ring(), item_weight=item, session_weight=session).model.eval()
        seed_globals(1)
        return model.calculate_loss(batch_of(BATCH)).item()

    base, item, session = loss(0, 0), loss(2, 1) - loss(1, 1), loss(1, 2) - loss(1, 1)
    assert item > 0.1 and session > 0.1
    assert loss(0.3, 0.7) == pytest.approx(base + 0.3 * item + 0.7 * session, rel=1e-4)


def test_content_survives_initialisation_and_training():
    dataset = ring()
    given = {view: matrix.copy() for view, matrix in dataset.views.items()}
    content = trainer_for(dataset, True, epochs=1).model.content
    unit = {view: matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for view, matrix in given.items()}
    np.testing.assert_allclose(
        content.originals[1:], np.hstack([whitened(given["image"]), whitened(given["text"])]), atol=1e-6
    )
    np.testing.assert_allclose(content.view("text_swap", torch.arange(1, 121)), unit["text_swap"], atol=1e-6)
    assert all((dataset.views[view] == given[view]).all() for view in given)


def test_added_items_get_a_trained_items_length_and_move_no_other():
    dataset = ring()
    model = trainer_for(dataset, True, epochs=1).model
    before = model.item_vectors()
    for rows in (slice(2), slice(2, 5)):
        model = model.with_items({view: dataset.views[view][rows] for view in ("image", "text")}, len(range(5)[rows]))
    after = model.item_vectors()
    torch.testing.assert_close(after[:-5], before)
    torch.testing.assert_close(after[-5:].norm(dim=1), before[1:].norm(dim=1).median().expand(5))


def test_the_scale_of_the_matrices_changes_nothing():
    dataset = ring()
    scaled = replace(dataset, views={view: matrix * 100 for view, matrix in dataset.views.items()})
    one, other = (trainer_for(data, True, epochs=2) for data in (dataset, scaled))
    assert one.judge.evaluate(one.pipeline, dataset.test)[0] == other.judge.evaluate(other.pipeline, dataset.test)[0]


@pytest.mark.parametrize("model", ["MACL", "MACLPlus"])
def test_real_content_beats_shuffled_content(model):
    dataset = families()
    order = np.random.default_rng(0).permutation(len(dataset.catalogue))
    shuffled = replace(dataset, views={view: matrix[order] for view, matrix in dataset.views.items()})
    real, fake = (metrics_of(d, model=model, epochs=3) for d in (dataset, shuffled))
    assert real["hit@20"] > fake["hit@20"] + 0.3


def test_adaptive_weights_learn_and_neither_vanish_nor_collapse():
    before, trainer = trainer_for(ring()).model, trainer_for(ring(), True, epochs=3)
    for level in ("item_contrast", "session_contrast"):
        contrast = getattr(trainer.model, level)
        assert not torch.equal(contrast.weigher[0].weight, getattr(before, level).weigher[0].weight)
        shares = contrast.latest[0][contrast.latest[2]]
        weights = shares * len(shares)
        assert weights.mean() == pytest.approx(1, rel=1e-4)
        assert math.exp(-2) < weights.min() < weights.max() < math.exp(2)


def test_an_item_without_a_view_is_left_out_of_its_contrast():
    dataset = ring()
    views = {view: matrix * (np.arange(120) < 30)[:, None] for view, matrix in dataset.views.items() if "image" in view}
    model = trainer_for(replace(dataset, views=views)).model
    model.calculate_loss(batch_of(BATCH))
    assert model.item_contrast.latest[2].sum() == 30
    assert model.session_contrast.latest[2].tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("given", "views"),
    [
        ({"model": "MACL"}, ["image_hflip", "text_swap"]),
        ({"modalities": "text"}, ["text_swap"]),
        ({"modalities": "none"}, ["id_dropout", "id_crop", "id_mask", "id_reorder"]),
        ({"model": "MACL-com"}, ["id_dropout", "id_crop", "id_mask", "id_reorder"]),
    ],
)
def test_the_views_that_are_contrasted(given, views):
    assert trainer_for(ring(), **given).model.contrasted_views == views


@pytest.mark.parametrize(
    ("model", "idle"), [("MACL-item", "item_contrast"), ("MACL-sess", "session_contrast"), ("MACL", None)]
)
def test_an_ablation_drops_its_own_loss_alone(model, idle):
    model = trainer_for(ring(), model=model).model
    model.calculate_loss(batch_of(BATCH))
    for level in ("item_contrast", "session_contrast"):
        assert (getattr(model, level).latest is None) == (level == idle)


@pytest.mark.parametrize("model", ["MACL", "MACLPlus"])
def test_a_sampled_softmax_learns_too(model):
    trainer = trainer_for(ring(), True, model=model, epochs=3, softmax="sampled", softmax_samples=20)
    assert trainer.history[-1]["valid"]["hit@10"] > 0.8
