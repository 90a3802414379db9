"""Train one model on several Ray Train workers. No disk is shared: the state goes through a mailbox."""

import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import psutil
import ray
import ray.train
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from torch import distributed

from recbole_macl.cluster.mailbox import Mailbox
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import replacing
from recbole_macl.settings.registry import GIVEN_CLASSES
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.distributed import WorkerTrainer
from recbole_macl.training.setup import contained, new_trainer
from recbole_macl.training.trainer import SessionTrainer

_RESTARTS, _POLL_SECONDS, _MEETING_SECONDS = 3, 0.25, 300


class _MailboxStore(distributed.Store):
    """Where workers tell each other their addresses. Torch's own store would listen on every network interface."""

    def __init__(self, mailbox: Any, meeting: str) -> None:
        super().__init__()
        self.mailbox, self.meeting = mailbox, meeting

    def set(self, key: str, value: Any) -> None:
        ray.get(self.mailbox.put.remote(f"{self.meeting}/{key}", value))

    def get(self, key: str) -> bytes:
        deadline = time.monotonic() + _MEETING_SECONDS
        while (value := ray.get(self.mailbox.get.remote(f"{self.meeting}/{key}"))) is None:
            if time.monotonic() > deadline:
                raise TimeoutError("Another worker never arrived.")
            time.sleep(_POLL_SECONDS)
        return value

    def wait(self, keys: list[str], timeout: Any = None) -> None:
        for key in keys:
            self.get(key)


@contextmanager
def process_group(mailbox: Any, meeting: str, rank: int, workers: int) -> Iterator[None]:
    """Gloo, on the interface that Ray uses, which is loopback for a local Ray. NCCL takes no sparse gradients."""
    address = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(one.address == address for one in addresses):
            os.environ["GLOO_SOCKET_IFNAME"] = interface
    store = _MailboxStore(mailbox, meeting)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=workers)
    try:
        yield
    finally:
        distributed.destroy_process_group()


@dataclass(frozen=True)
class _Job:
    """What each worker runs, from the start or again after one of them has died."""

    mailbox: Any
    data: Any  # The data set and the validation sessions, in Ray's object store.
    flat: dict[str, Any]
    classes: dict[str, type]
    up_to: str
    rates: Sequence[float]

    def run(self) -> None:
        GIVEN_CLASSES.update(self.classes)
        context, settings = ray.train.get_context(), TrainSettings.restore(self.flat)
        rank, (dataset, valid) = context.get_world_rank(), ray.get(self.data)
        group = process_group(self.mailbox, broadcast_from_rank_zero(uuid.uuid4().hex), rank, context.get_world_size())
        with group, contained(settings), tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "state")

            def post(trainer: SessionTrainer) -> None:
                if rank == 0:
                    trainer.save_state(file)
                    ray.get(self.mailbox.put.remote("state", file.read_bytes()))
                    ray.get(self.mailbox.put.remote("epochs", len(trainer.history)))

            try:
                trainer = new_trainer(dataset, settings, self.up_to, WorkerTrainer)
                if state := ray.get(self.mailbox.get.remote("state")):
                    file.write_bytes(state)
                    trainer.resume_checkpoint(file)
                trainer.fit(valid, self.rates, None, post)
            except UserError as error:  # Trying again would not help.
                ray.get(self.mailbox.put.remote("refusal", str(error)))


def fit_on_workers(
    trainer: SessionTrainer,
    dataset: Dataset,
    up_to: str,
    valid: Sessions | None,
    rates: Sequence[float],
    state_file: Path,
    on_epoch: Callable[[SessionTrainer], None],
) -> None:
    """As ``trainer.fit``, after which ``state_file`` holds the finished training. Ray must be connected."""
    settings, resources = trainer.settings, ray.cluster_resources()
    threads = settings.threads or 1
    if settings.workers * threads > resources.get("CPU", 0):
        cores = int(resources.get("CPU", 0))
        raise UserError(f"workers={settings.workers} with {threads} threads each need more than Ray's {cores} cores.")
    use_gpu = settings.use_gpu and resources.get("GPU", 0) >= settings.workers
    flat = settings.flat() | {"use_gpu": use_gpu, "gpu_id": None, "threads": threads, "show_progress": False}
    mailbox: Any = ray.remote(num_cpus=0)(Mailbox).remote()
    if state_file.exists():
        ray.get(mailbox.put.remote("state", state_file.read_bytes()))
    job, done = _Job(mailbox, ray.put((dataset, valid)), flat, GIVEN_CLASSES, up_to, rates), Event()

    def collect() -> None:
        """Keep each epoch's state in the run's folder, so that ``--resume`` works after this process is killed too."""
        is_last = False
        while not is_last:
            is_last = done.wait(_POLL_SECONDS)
            if (ray.get(mailbox.get.remote("epochs")) or 0) > len(trainer.history):
                with replacing(state_file) as draft:
                    draft.write_bytes(ray.get(mailbox.get.remote("state")))
                trainer.resume_checkpoint(state_file)
                on_epoch(trainer)

    logging.getLogger("ray.train").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as background:
        collecting = background.submit(collect)
        try:
            DataParallelTrainer(
                lambda: job.run(),
                scaling_config=ray.train.ScalingConfig(
                    num_workers=settings.workers, use_gpu=use_gpu, resources_per_worker={"CPU": threads}
                ),
                run_config=ray.train.RunConfig(
                    storage_path=scratch, failure_config=ray.train.FailureConfig(max_failures=_RESTARTS)
                ),
            ).fit()
        finally:
            done.set()
            collecting.result()
            if refusal := ray.get(mailbox.get.remote("refusal")):
                raise UserError(refusal)
