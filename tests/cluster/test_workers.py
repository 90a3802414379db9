"""One model on two workers, on loopback."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch
from planted import PROGRAM, flags, listening_on, python

from recbole_macl import UserError, tune

ONE_STEP = """
import os, numpy as np, torch
from planted import QUICK, ring
from recbole_macl.data.batches import Examples
from recbole_macl.randomness import seed_globals
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training.distributed import WorkerTrainer
from recbole_macl.training.setup import new_trainer
from recbole_macl.training.trainer import SessionTrainer

def gradients(kind, **given):
    settings = QUICK | {"use_gpu": False, "hidden_dropout_prob": 0, "attn_dropout_prob": 0} | given
    trainer = new_trainer(ring(), TrainSettings.resolve(settings), "train", kind)
    examples = Examples(trainer.data.sessions, True, 50)
    batch = next(trainer.batches(examples, 64, np.arange(len(examples))))
    seed_globals(0)
    trainer.loss(batch).backward()
    return len(batch), {name: w.grad for name, w in trainer.model.named_parameters() if w.grad is not None}

rank = int(os.fork() == 0)
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.distributed.init_process_group("gloo", "file://" + os.path.abspath("meeting"), rank=rank, world_size=2)
kinds = SessionTrainer, WorkerTrainer
results = [gradients(kind, model="MACL", session_weight=1, id_dropout=0) for kind in kinds]
torch.save(results, f"{rank}.pt")
os._exit(0) if rank else os.wait()
"""


def test_one_steps_gradients_equal_a_single_processs():
    python(ONE_STEP)
    for rank in (0, 1):
        (rows, alone), (share, shared) = torch.load(f"{rank}.pt")
        assert (rows, share) == (64, 32)
        assert any(name.startswith("session_contrast") for name in alone)
        torch.testing.assert_close(shared, alone, atol=1e-5, rtol=1e-3)


def test_a_killed_worker_is_replaced_and_nothing_leaves_loopback(shop, guard):
    given = {"model": "MACL", "epochs": 6, "stopping_step": 6, "softmax": "sampled", "softmax_samples": 32}
    addresses, killed = set(), []
    with subprocess.Popen([*PROGRAM, "train", *flags(**shop, **given, workers=2, use_gpu=False, output="out")]) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                family = {one.pid: one for one in psutil.Process(run.pid).children(recursive=True)}
                addresses.update(listening_on(family.values()))
                if not killed and Path("out/resume.safetensors").exists():
                    killed = [pid for pid, one in family.items() if "RayTrainWorker" in " ".join(one.cmdline())][:1]
                    os.kill(killed[0], signal.SIGKILL)
                run.wait(0.5)
    assert run.returncode == 0 and killed
    assert len(json.loads(Path("out/history.json").read_text())) == 6
    assert json.loads(Path("out/metrics.json").read_text())["test"]["hit@10"] > 0.7
    assert "refused" not in guard.read_text()
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_search_refuses_workers(shop):
    with pytest.raises(UserError, match="--workers is for train"):
        tune(**shop, workers=2)
