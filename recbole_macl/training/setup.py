"""Build a model and its trainer from settings and a data set."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from recbole_macl.adapt.config import recbole_config
from recbole_macl.adapt.training_data import TrainingData
from recbole_macl.data.atomic_format import MODALITIES, modality_of
from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError
from recbole_macl.hardware import choose_device
from recbole_macl.models.foreign import new_scorer
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.randomness import borrowed_globals, derive_seed, seed_globals
from recbole_macl.ranking.pipeline import Pipeline
from recbole_macl.settings.registry import find_model
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.trainer import SessionTrainer


def chosen_views(dataset: Dataset, settings: TrainSettings) -> dict[str, np.ndarray]:
    """The views that the settings ask for."""
    asked = settings.modalities or []
    for modality in MODALITIES:
        if modality in asked and modality not in dataset.views:
            raise UserError(
                f"modalities includes {modality}, but the data set {settings.dataset} has no {modality} view."
            )
    return {view: matrix for view, matrix in dataset.views.items() if "all" in asked or modality_of(view) in asked}


def new_trainer(
    dataset: Dataset,
    settings: TrainSettings,
    up_to: str = "train",
    kind: type[SessionTrainer] = SessionTrainer,
    has_weights: bool = False,
) -> SessionTrainer:
    """A fresh model that knows the sessions up to this split. Call it inside ``contained``."""
    model_class = find_model(settings.model).load()
    reads_content = issubclass(model_class, Scorer) and Ability.CONTENT in model_class.abilities
    sessions, views = dataset.sessions_up_to(up_to), chosen_views(dataset, settings) if reads_content else {}
    data = TrainingData(len(dataset.catalogue) + 1, sessions, views, settings.MAX_ITEM_LIST_LENGTH, has_weights)
    config = recbole_config(settings, choose_device(settings.use_gpu, settings.gpu_id))
    seed_globals(derive_seed(settings.seed, "weights"))
    scorer = new_scorer(model_class, config, data).to(config["device"])
    return kind(config, Pipeline(scorer, exclude_last=dataset.collapses_repeats), settings, data)


@contextmanager
def contained(settings: TrainSettings) -> Iterator[None]:
    """Set threads and determinism for a run, and give them and the random generators back afterwards."""
    threads = torch.get_num_threads()
    on_cuda = choose_device(settings.use_gpu, settings.gpu_id).type == "cuda"
    switch = on_cuda and not torch.are_deterministic_algorithms_enabled()  # What we use on a CPU is deterministic.
    torch.set_num_threads(settings.threads or threads)
    if switch:
        torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        # The caller may have imported RecBole's models, which switch anomaly detection on and halve the speed.
        with borrowed_globals(), torch.autograd.set_detect_anomaly(False):
            yield
    finally:
        torch.set_num_threads(threads)
        if switch:
            torch.use_deterministic_algorithms(False)
