"""RecBole's ``log_wandb``."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from recbole_macl.errors import UserError
from recbole_macl.settings.train import TrainSettings

Log = Callable[[Mapping[str, float]], None]


@contextmanager
def wandb_log(settings: TrainSettings, folder: Path) -> Iterator[Log]:
    """Yield a function that logs figures to Weights & Biases, or does nothing unless ``log_wandb`` is on."""
    if not settings.log_wandb:
        yield lambda figures: None
        return
    try:
        import wandb
    except ImportError as error:
        raise UserError("log_wandb needs the package wandb: pip install 'recbole-macl[wandb]'.") from error
    name = f"{settings.model} on {settings.dataset}, seed {settings.seed}"
    try:
        # A run that the caller has open stays theirs.
        run = wandb.init(
            project=settings.wandb_project, name=name, config=settings.essence(), dir=folder, reinit="create_new"
        )
    except wandb.Error as error:
        raise UserError(f"Weights & Biases could not start: {error}") from error
    with run:
        yield lambda figures: run.log(dict(figures))
