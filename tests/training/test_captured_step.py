"""A step that a GPU replays must compute what the plain step does."""

import pytest
import torch
from planted import QUICK, ring

from recbole_macl.models.macl.model import MACL
from recbole_macl.settings.registry import find_model, own_models
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.captured_step import CapturedStep
from recbole_macl.training.setup import contained, new_trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
CAPTURABLE = [name for name in own_models() if vars(find_model(name).load()).get("capturable")]
RATES = [0.01, 0.01, 0.003]


def trained(rates, state_file=None, **given):
    """The weights, and the number of graphs after each epoch."""
    settings = TrainSettings.resolve(QUICK | {"train_batch_size": 32, "softmax_samples": 32} | given)
    graphs = []
    with contained(settings):
        trainer = new_trainer(ring(), settings)
        trainer.fit(None, rates, state_file, lambda trainer: graphs.append(len(getattr(trainer.step, "graphs", ()))))
    return dict(trainer.model.named_parameters()), graphs


@pytest.mark.parametrize("softmax", ["full", "sampled"])
@pytest.mark.parametrize("model", CAPTURABLE)
def test_replayed_steps_give_the_weights_of_plain_steps(model, softmax, monkeypatch):
    replayed, graphs = trained(RATES, model=model, softmax=softmax, clip_grad_norm=5)
    assert 0 < graphs[-1] <= 12
    # The rate stays a tensor, as in a graph, so that it is rounded alike.
    monkeypatch.setattr(CapturedStep, "take", CapturedStep.__base__.take)
    plain, graphs = trained(RATES, model=model, softmax=softmax, clip_grad_norm=5)
    assert graphs[-1] == 0
    torch.testing.assert_close(replayed, plain)


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    trained(RATES[:1], tmp_path / "state", model="MACL")
    torch.testing.assert_close(trained(RATES, tmp_path / "state", model="MACL")[0], trained(RATES, model="MACL")[0])


class Curious(MACL):
    def calculate_loss(self, interaction):
        loss = super().calculate_loss(interaction)
        assert loss.item() > 0
        return loss


def test_a_users_subclass_may_read_from_the_device():
    assert trained(RATES[:1], model=Curious)[1] == [0]
