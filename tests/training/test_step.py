"""What makes a training step fast must not change what it computes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import ring, trainer_for
from torch.nn.functional import cross_entropy

from recbole_macl.data.batches import HISTORY, LENGTH, Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.nn.packing import Packing
from recbole_macl.nn.products import products
from recbole_macl.nn.sampling import distinct
from recbole_macl.nn.softmax import catalogue_loss
from recbole_macl.nn.spectral import spread_over_sessions
from recbole_macl.training.averaging import WeightAverage
from recbole_macl.training.row_optimizer import RowAdam
from recbole_macl.training.setup import contained


def long_sessions(count=60, longest=30):
    generator = np.random.default_rng(0)
    return Sessions.from_lists([generator.integers(1, 121, generator.integers(2, longest)) for _ in range(count)])


@pytest.mark.parametrize(
    "choices",
    [{"model": "SASRec"}, {"model": "MACL"}, {"model": "MACL", "encoder": "attention"}, {"model": "MACLPlus"}],
)
def test_encoding_a_session_once_gives_the_same_loss_and_gradients(choices, monkeypatch):
    no_contrast = {"item_weight": 0, "session_weight": 0} if choices["model"] == "MACL" else {}
    model = trainer_for(ring(), MAX_ITEM_LIST_LENGTH=20, **choices, **no_contrast).model.eval()
    for weight in model.parameters():  # Some start at 0, which would hide a fault.
        weight.data += 0.05 * torch.randn_like(weight)
    examples = Examples(long_sessions(), True, 20)
    batch = next(examples.batches(500, examples.order(np.random.default_rng(0), together=True)))
    assert len(Packing.of(batch[HISTORY], batch[LENGTH]).items) < batch[LENGTH].sum() / 2

    def loss_and_gradients():
        loss = model.calculate_loss(batch)
        return loss, torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)

    once = loss_and_gradients()
    monkeypatch.setattr(Packing, "of", lambda *_: None)
    torch.testing.assert_close(once, loss_and_gradients(), atol=1e-5, rtol=1e-3)


@given(st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=9), min_size=1, max_size=8), st.booleans())
def test_an_epoch_holds_every_prefix_once(sessions, together):
    examples = Examples(Sessions.from_lists(sessions), True, 4)
    found = []
    for batch in examples.batches(5, examples.order(np.random.default_rng(0), together)):
        rows = zip(batch[HISTORY].tolist(), batch[LENGTH].tolist(), batch["item_id"].tolist(), strict=True)
        found += [(history[:length], target) for history, length, target in rows]
    assert sorted(found) == sorted((one[:end][-4:], one[end]) for one in sessions for end in range(1, len(one)))


def test_a_sessions_own_items_get_no_sampling_correction():
    torch.manual_seed(0)
    sessions, items, bias = torch.randn(40, 4), torch.randn(30, 4), torch.rand(30)
    targets, own = torch.randint(1, 30, (40,)), torch.randint(30, (40, 6))
    bias[0] = -torch.inf
    added = bias.repeat(40, 1).scatter(1, own, 0).index_fill(1, torch.tensor(0), -torch.inf)
    expected = cross_entropy(sessions @ items.T + added, targets)
    torch.testing.assert_close(catalogue_loss(sessions, items, targets, bias, unbiased=own), expected)


@given(st.lists(st.integers(0, 299), min_size=1, max_size=400), st.integers(0, 200))
def test_a_steps_table_holds_its_items_once_and_then_other_items(items, spare):
    table, rows, is_filler = distinct(torch.tensor(items), max(items) + 1 + spare)
    assert table[rows].tolist() == items
    assert table[~is_filler].tolist() == sorted(set(items))
    assert len(table.unique()) == len(table)


def test_products_are_the_matrix_product():
    rows, others = torch.randn(70, 33), torch.randn(33, 501).T
    with torch.no_grad():
        torch.testing.assert_close(products(rows, others), rows @ others.T, atol=1e-4, rtol=1e-4)


def test_row_adam_is_adam_without_momentum_also_for_a_row_that_misses_steps():
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(3, 1, requires_grad=True) for _ in range(2))
    optimizers = RowAdam([ours], 0.1), torch.optim.Adam([theirs], 0.1, betas=(0.0, 0.999))
    for step in range(30):
        theirs.grad = torch.randn(3, 1) * torch.tensor([[1], [step % 7 == 3], [0]])
        ours.grad = theirs.grad.to_sparse(1)
        for optimizer in optimizers:
            optimizer.step()
    assert ours[:2].abs().min() > 0
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("softmax", ["full", "sampled"])
@pytest.mark.parametrize("name", ["MACL", "MACL-com", "MACLPlus", "SASRec"])
def test_a_step_never_reads_a_value_from_the_device(name, softmax):
    """Tensors on the meta device are fake: they have shapes and no values, so whatever would wait for a GPU raises."""
    trainer = trainer_for(ring(), model=name, softmax=softmax, softmax_samples=32)
    model, examples = trainer.model.to("meta").train(), Examples(long_sessions(), True, 50)
    with contained(trainer.settings):  # As in a run, without the anomaly detection that RecBole switches on.
        model.calculate_loss(next(examples.batches(64, device=torch.device("meta")))).backward()
    gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
    assert len(gradients) > 5
    assert all(gradient.is_meta for gradient in gradients)


def test_an_epoch_has_few_shapes():
    examples = Examples(long_sessions(3000, 70), True, 50)
    shapes = {batch[HISTORY].shape for batch in examples.batches(16, examples.order(np.random.default_rng(0), True))}
    assert len(shapes) <= 12


@given(st.integers(1, 70))
def test_the_mean_weights_favour_late_steps_and_leave_training_as_it_was(steps):
    weight = torch.tensor(1000.0)
    average = WeightAverage({"weight": weight})
    for epoch in range(20):
        for step in range(1, steps + 1):
            weight.fill_(epoch + step / steps)
            average.after_step(epoch, step, steps)
    with average.in_place():
        assert weight.item() == pytest.approx(0.8 * 20, abs=0.3)  # The mean of t under the weights t ** 3.
    assert weight == 20


def test_first_vectors_lie_close_within_a_family_and_lone_items_stay():
    torch.manual_seed(0)
    families = [[1 + 3 * family + place for place in pair] for family in range(3) for pair in ((0, 1), (1, 2), (0, 2))]
    before = torch.randn(12, 4)
    vectors = before.clone()
    spread_over_sessions(vectors, Sessions.from_lists([*families * 20, [10, 10]]), 1)
    cosines, same = vectors[1:10] @ vectors[1:10].T, torch.block_diag(*[torch.ones(3, 3)] * 3) > 0
    assert cosines[same].min() > cosines[~same].max()
    assert torch.equal(vectors[[0, 10, 11]], before[[0, 10, 11]])


def test_fewer_items_than_dimensions_start_equally_far_apart():
    torch.manual_seed(0)
    vectors = torch.randn(6, 100)
    spread_over_sessions(vectors, Sessions.from_lists([[1, 2], [2, 3, 4], [4, 5]]), 1)
    torch.testing.assert_close(vectors[1:] @ vectors[1:].T, 1.25 * torch.eye(5) - 0.25, atol=1e-3, rtol=0)
