"""Ray tasks that take their input from the object store and return their output through it: no disk is shared."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import ray

from recbole_macl.data.dataset import Dataset
from recbole_macl.errors import UserError
from recbole_macl.files import replacing_folder
from recbole_macl.settings.registry import GIVEN_CLASSES
from recbole_macl.settings.train import TrainSettings

# Carries out one run in a folder.
Work = Callable[[Dataset, TrainSettings, Path], None]


def gpu_share(use_gpu: bool, per_gpu: int) -> float:
    return 1 / per_gpu if use_gpu and ray.cluster_resources().get("GPU") else 0


def _call(function: Callable[[Any, Any], Any], shared: Any, job: Any) -> Any:
    return function(shared, job)


def spread_in_order(function: Callable[[Any, Any], Any], shared: Any, jobs: Iterable[Any]) -> Iterator[Any]:
    """``function(shared, job)`` for each job. Only a few jobs a core are under way, which bounds the memory."""
    task = ray.remote(num_gpus=gpu_share(shared.use_gpu, 1))(_call)
    stored, window = ray.put(shared), 2 * ray.cluster_resources().get("CPU", 1)
    running: deque[Any] = deque()
    for job in jobs:
        running.append(task.remote(function, stored, job))
        if len(running) > window:
            yield ray.get(running.popleft())
    while running:
        yield ray.get(running.popleft())


def _run_elsewhere(
    carry_out: Work, dataset: Dataset, flat: dict[str, Any], classes: dict[str, type]
) -> dict[str, bytes] | str:
    """The files of the finished run, or the message of a user's error."""
    GIVEN_CLASSES.update(classes)
    with tempfile.TemporaryDirectory() as name:
        try:
            carry_out(dataset, TrainSettings.restore(flat), Path(name))
        except UserError as error:
            return str(error)
        return {
            path.relative_to(name).as_posix(): path.read_bytes() for path in Path(name).rglob("[!.]*") if path.is_file()
        }


def start_runs(
    carry_out: Work, dataset: Dataset, runs: list[tuple[TrainSettings, Path]], per_gpu: int
) -> list[Callable[[], None]]:
    """Start them all. Each returned function waits for one run and writes its folder here."""
    stored = ray.put(dataset)

    def start(settings: TrainSettings, folder: Path) -> Callable[[], None]:
        task = ray.remote(num_cpus=settings.threads or 1, num_gpus=gpu_share(settings.use_gpu, per_gpu))(_run_elsewhere)
        pending = task.remote(carry_out, stored, settings.flat() | {"gpu_id": None}, GIVEN_CLASSES)

        def finish() -> None:
            files = ray.get(pending)
            if isinstance(files, str):
                raise UserError(files)
            with replacing_folder(folder) as draft:
                for name, content in files.items():
                    (draft / name).parent.mkdir(exist_ok=True)
                    (draft / name).write_bytes(content)

        return finish

    return [start(settings, folder) for settings, folder in runs]
