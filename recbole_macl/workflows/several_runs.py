"""Carry out several runs, here or on a cluster, so that one failure does not stop the rest."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError
from recbole_macl.progress import note
from recbole_macl.settings.study import TuneSettings
from recbole_macl.settings.train import TrainSettings
from recbole_macl.workflows.single_run import carry_out, is_finished


def failure_of(work: Callable[[], object]) -> str:
    """Do the work. Return why it failed, or nothing. A full disk is no one model's failure, and is raised."""
    try:
        work()
    except OSError:
        raise
    except Exception as error:
        return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {str(error).strip()[-500:]}"
    return ""


def carry_out_all(dataset: Dataset, runs: list[tuple[TrainSettings, Path]], how: TuneSettings) -> list[str]:
    """Each run's failure, or ``""``. A run that its folder already holds is not repeated."""
    due = [(settings, folder) for settings, folder in runs if not is_finished(folder, dataset, settings)]
    jobs: list[Callable[[], None]] = [partial(carry_out, dataset, settings, folder) for settings, folder in due]
    if how.ray_address:
        from recbole_macl.cluster.tasks import start_runs

        jobs = start_runs(carry_out, dataset, due, how.trials_per_gpu)
    failures = {}
    for (settings, folder), job in zip(due, jobs, strict=True):
        failures[folder] = failure_of(job)
        outcome = f"failed: {failures[folder]}" if failures[folder] else "done"
        note(f"{settings.model} on {settings.dataset}, seed {settings.seed}: {outcome}", settings.show_progress)
    return [failures.get(folder, "") for _, folder in runs]
