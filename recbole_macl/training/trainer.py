"""The one trainer of all models."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.trainer import Trainer
from recbole.utils import InputType

from recbole_macl.adapt.config import Config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.batches import TARGET, Examples
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.evaluation.judge import Judge
from recbole_macl.files import replacing
from recbole_macl.hardware import has_bfloat16
from recbole_macl.models.scorer import Ability
from recbole_macl.progress import progress_bar
from recbole_macl.randomness import derive_seed, seed_globals
from recbole_macl.ranking.lists import examples_for
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.checkpoints import Tensors, prefixed, read_checkpoint, section, write_checkpoint
from recbole_macl.training import schedule
from recbole_macl.training.averaging import WeightAverage
from recbole_macl.training.row_optimizer import RowAdam
from recbole_macl.training.step import TrainingStep


class SessionTrainer(Trainer):
    """RecBole's Trainer with our schedule, ranking and checkpoints.

    Every epoch seeds itself from the run's seed and its own number, so a resumed run needs no stored random state.
    """

    def __init__(self, config: Config, pipeline: Pipeline, settings: TrainSettings, data: TrainingData) -> None:
        # Trainer's own constructor makes folders in the working directory, so only its parent's is called.
        model = pipeline.scorer
        super(Trainer, self).__init__(config, model)
        self.pipeline, self.judge = pipeline, Judge(settings, data.counts)
        self.settings, self.data, self.device = settings, data, config["device"]
        self.logger = logging.getLogger(__name__)
        self.learner, self.learning_rate, self.weight_decay = (
            settings.learner,
            settings.learning_rate,
            settings.weight_decay,
        )
        self.pairwise = config["loss_type"] == "BPR" or model.input_type == InputType.PAIRWISE
        sparse = [part.weight for part in model.modules() if isinstance(part, torch.nn.Embedding) and part.sparse]
        self.dense = [
            weight for weight in model.parameters() if weight.requires_grad and all(weight is not w for w in sparse)
        ]
        self.optimizers = [self._build_optimizer(params=self.dense)] if self.dense else []
        if sparse:
            self.optimizers.append(RowAdam(sparse, settings.learning_rate))
        self.history: list[schedule.Epoch] = []
        self.best: Tensors = {}

    def _build_optimizer(self, **choices: Any) -> torch.optim.Optimizer:
        optimizer = super()._build_optimizer(**choices)
        if isinstance(optimizer, torch.optim.Adam):
            return type(optimizer)(choices["params"], self.learning_rate, weight_decay=self.weight_decay, fused=True)
        return optimizer

    def fit(
        self,
        valid: Sessions | None,
        rates: Sequence[float] = (),
        state_file: Path | None = None,
        on_epoch: Callable[[SessionTrainer], None] = lambda trainer: None,
    ) -> None:
        """Train until validation stops improving and keep the best weights; or, with no validation, replay ``rates``.

        The state goes to ``state_file`` after every epoch, and is taken from there if it exists.
        """
        if state_file and state_file.exists():
            self.resume_checkpoint(state_file)
        examples = examples_for(self.model, self.data.sessions, self.settings.prefixes)
        while self.optimizers or not self.history:  # A model with nothing to learn has one, empty, epoch.
            epoch = len(self.history)
            rate = schedule.next_rate(self.history, self.settings) if valid else next(iter(rates[epoch:]), None)
            if rate is None:
                break
            started = time.perf_counter()
            seed_globals(derive_seed(self.settings.seed, "epoch", epoch))
            record: schedule.Epoch = {
                "rate": rate,
                "loss": self._train_epoch(examples, epoch, rate) if self.optimizers else 0,
            }
            self.model.eval()
            self.history.append(record | self.model.end_epoch() | {"seconds": time.perf_counter() - started})
            with self.average.in_place():
                self._judge_epoch(valid)
            if state_file:
                self.save_state(state_file)
            on_epoch(self)
        self.__dict__.pop("average", None)  # It holds memory that only training needs.
        self.model.load_state_dict(self.best, strict=False)
        self.model.eval()

    def _judge_epoch(self, valid: Sessions | None) -> None:
        """Add the validation to the last epoch's record, and keep the weights if they are the best so far."""
        if valid:
            record, choices = self.history[-1], self.settings.seen_choices
            record["valid"], record["exclude_seen"] = self.judge.choose(self.lists(valid, choices), valid, choices)
        if not valid or schedule.best_epoch(self.history, self.settings) == len(self.history) - 1:
            self.best = {name: tensor.clone() for name, tensor in self._changing_state().items()}

    @cached_property
    def average(self) -> WeightAverage:
        trained = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        return WeightAverage(trained if self.settings.average_weights else {})

    def _train_epoch(self, examples: Examples, epoch: int, rate: float) -> float:
        settings = self.settings
        self.model.begin_epoch(examples)
        self.model.train()
        size = schedule.batch_size(settings, len(examples))
        steps = math.ceil(len(examples) / size)
        shuffle = np.random.default_rng([settings.seed, epoch]) if settings.shuffle else None
        order = examples.order(shuffle, together=Ability.WHOLE_SESSIONS in self.model.abilities)
        amp = settings.enable_amp and has_bfloat16(self.device)
        step = TrainingStep(self.model, self.loss, self.optimizers, amp, self.dense, settings.clip_grad_norm)
        total = torch.zeros((), device=self.device)
        with progress_bar(f"Epoch {epoch + 1}", steps, settings.show_progress) as advance:
            for number, batch in enumerate(self.batches(examples, size, order), 1):
                warmth = 1 if epoch else min(1, number / min(steps, schedule.WARM_UP_STEPS))
                step.set_rate(rate * warmth)
                # The total is read once an epoch, since reading makes a GPU wait.
                total += step.take(self._completed(batch).to(self.device))
                self.average.after_step(epoch, number, steps)
                advance(1)
        mean = self.mean_loss(total / steps)
        if not math.isfinite(mean):
            raise UserError(f"The loss became {mean} in epoch {epoch + 1}. Lower --learning_rate.")
        return mean

    # A worker of several overrides the next four, to do only its share.

    def batches(self, examples: Examples, size: int, order: np.ndarray) -> Iterator[Interaction]:
        return examples.batches(size, order, self.device)

    def loss(self, batch: Interaction) -> torch.Tensor:
        return self.model.calculate_loss(batch)

    def mean_loss(self, own: torch.Tensor) -> float:
        return own.item()

    def lists(self, valid: Sessions, choices: Sequence[bool]) -> list[np.ndarray]:
        return self.judge.lists(self.pipeline, valid, choices)

    def _completed(self, batch: Interaction) -> Interaction:
        """Add the fields that some of RecBole's models ask for."""
        if self.pairwise:  # Any item but the target.
            others = torch.randint_like(batch[TARGET], max(1, self.data.item_num - 2))
            batch[f"neg_{TARGET}"] = (batch[TARGET] + others) % (self.data.item_num - 1) + 1
        return self.config["batch_transform"](self.data, batch)

    def _changing_state(self) -> Tensors:
        frozen = self.model.frozen
        return {name: tensor for name, tensor in self.model.state_dict().items() if not name.startswith(frozen)}

    def save_state(self, path: Path) -> None:
        tensors = prefixed("model", self._changing_state()) | prefixed("best", self.best)
        tensors |= prefixed("average", self.average.means)
        counters = []  # What an optimiser keeps as plain numbers.
        for number, optimizer in enumerate(self.optimizers):
            states = optimizer.state_dict()["state"]
            for weight, state in states.items():
                tensors |= prefixed(
                    f"optimizer{number}/{weight}", {k: v for k, v in state.items() if torch.is_tensor(v)}
                )
            counters.append(
                {w: {k: v for k, v in state.items() if not torch.is_tensor(v)} for w, state in states.items()}
            )
        with replacing(path) as draft:
            write_checkpoint(draft, tensors, {"history": self.history, "optimizers": counters})

    def resume_checkpoint(self, resume_file: Path) -> None:
        stored, facts = read_checkpoint(resume_file)
        tensors = {name: tensor.to(self.device, copy=True) for name, tensor in stored.items()}
        self.model.load_state_dict(section("model", tensors), strict=False)
        self.history, self.best = facts["history"], section("best", tensors)
        self.average.means |= section("average", tensors)
        for number, (optimizer, counters) in enumerate(zip(self.optimizers, facts["optimizers"], strict=True)):
            state = {int(w): plain | section(f"optimizer{number}/{w}", tensors) for w, plain in counters.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
