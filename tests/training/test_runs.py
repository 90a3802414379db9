import errno
import json
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from planted import PROGRAM, as_ids, flags, lists_in, python, read, ring, snapshot, trainer_for, write

from recbole_macl import Recommender, UserError, train
from recbole_macl.files import occupying
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training import schedule
from recbole_macl.training.setup import contained
from recbole_macl.training.trainer import SessionTrainer


def same_result(one, other):
    return all(
        (one / name).read_bytes() == (other / name).read_bytes() for name in ("model.safetensors", "test_top.csv")
    )


def test_metrics_can_be_recomputed_from_the_lists(macl_run, shop):
    lists = lists_in(macl_run.folder / "test_top.csv")
    ranks = np.array(
        [[*lists[name], items[-1]].index(items[-1]) + 1 for name, items in as_ids(read(shop), "test").items()]
    )
    metrics = json.loads((macl_run.folder / "metrics.json").read_text())
    assert metrics["modalities"] == ["image", "text"] and len(metrics["seconds"]["train_epochs"]) == 3
    for k in (10, 20):
        assert metrics["test"][f"hit@{k}"] == pytest.approx(np.mean(ranks <= k), abs=1e-12)
        assert metrics["test"][f"mrr@{k}"] == pytest.approx(np.mean((ranks <= k) / ranks), abs=1e-12)
    assert list((macl_run.folder / "tensorboard").glob("events.*"))


def test_a_run_is_spared_the_anomaly_detection_that_recbole_switches_on():
    trainer, seen = trainer_for(ring(), epochs=1), []
    with torch.autograd.set_detect_anomaly(True), contained(trainer.settings):
        trainer.fit(ring().valid, on_epoch=lambda _: seen.append(torch.is_anomaly_enabled()))
    assert seen == [False]


def test_the_seed_decides_the_result(macl_run, shop):
    assert same_result(train(config_files=macl_run.folder / "settings.yaml").folder, macl_run.folder)
    assert not same_result(train(**shop, epochs=3, seed=1).folder, macl_run.folder)


def test_a_killed_process_resumes_to_the_same_result(shop):
    given = shop | {"epochs": 3, "threads": 1, "refit": True}
    with subprocess.Popen([*PROGRAM, *flags(**given, output="killed")]) as process:
        while not Path("killed/resume.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not Path("killed/metrics.json").exists()
    assert same_result(train(resume="killed").folder, train(**given).folder)


@pytest.mark.parametrize(("model", "epochs_before"), [("MACLPlus", 1), ("MACLPlus", 3), ("ICLRec", 1), ("NARM", 0)])
def test_an_interruption_in_training_or_refitting_changes_nothing(shop, monkeypatch, model, epochs_before):
    given, epoch, begun = shop | {"model": model, "epochs": 2, "refit": True}, SessionTrainer._train_epoch, []

    def interrupted(*arguments):
        if len(begun) == epochs_before:
            raise KeyboardInterrupt
        begun.append(True)
        return epoch(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SessionTrainer, "_train_epoch", interrupted)
        train(**given, output="cut")
    assert same_result(train(resume="cut").folder, train(**given).folder)


def test_a_finished_run_can_be_given_more_epochs(macl_run, shop):
    assert same_result(train(resume=train(**shop, epochs=1).folder, epochs=3).folder, macl_run.folder)


def test_a_full_disk_leaves_the_earlier_result_whole(shop, monkeypatch):
    folder = train(**shop, epochs=1).folder
    before = {path: content for path, content in snapshot(folder).items() if path.suffix in (".json", ".csv")}

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("recbole_macl.workflows.single_run.store_model", full)
    with pytest.raises(OSError, match="No space"):
        train(resume=folder, epochs=2)
    assert before.items() <= snapshot(folder).items()
    assert len(Recommender.load(folder).recommend(["7"])) == 20


def test_resuming_refuses_other_settings_and_other_data(tmp_path):
    named = write(tmp_path / "shop", ring())
    folder = train(**named, model="SKNN").folder
    with pytest.raises(UserError, match="began with neighbours=500"):
        train(resume=folder, neighbours=3)
    write(tmp_path / "shop", ring(seed=1))
    with pytest.raises(UserError, match="has changed"):
        train(resume=folder)


def test_earlier_results_and_a_busy_folder_are_not_written_over(macl_run, shop):
    with pytest.raises(UserError, match="earlier results"):
        train(**shop, output=macl_run.folder)
    with occupying(Path("busy")), pytest.raises(UserError, match="Another command"):
        train(**shop, output="busy")


@pytest.mark.parametrize("model", ["MACL", "MACLPlus"])
def test_test_sessions_cannot_change_what_is_learnt(tmp_path, model):
    datasets = ring(), replace(ring(), test=ring(seed=1).test)
    runs = [
        train(**write(tmp_path / f"{at}/shop", d), model=model, epochs=1, refit=True) for at, d in enumerate(datasets)
    ]
    assert len({(run.folder / "model.safetensors").read_bytes() for run in runs}) == 1


@pytest.mark.parametrize(("refit", "up_to"), [(False, "train"), (True, "valid"), ("all", "test")])
def test_refitting_takes_in_the_later_splits(shop, refit, up_to):
    run = train(**shop, model="Pop", refit=refit)
    assert Recommender.load(run.folder).model.counts.sum() == len(read(shop).sessions_up_to(up_to).items)
    assert bool(run.metrics["test"]) == (run.folder / "test_top.csv").exists() == (refit != "all")


def test_a_flat_score_lowers_the_rate_and_then_stops():
    settings, history = TrainSettings.resolve({"learning_rate": 1, "rate_decay": 0.5, "stopping_step": 2}), []
    while rate := schedule.next_rate(history, settings):
        history.append({"rate": rate, "valid": {"hit@20": min(len(history), 1), "mrr@20": 0}})
    assert [epoch["rate"] for epoch in history] == [1, 1, 1, 0.5]
    assert schedule.best_epoch(history, settings) == 1


def test_training_leaves_the_process_and_the_folder_as_they_were(shop):
    code = """
import os, sys, logging, random, numpy, torch, recbole_macl, recbole.trainer, torch._dynamo
os.environ["CUDA_VISIBLE_DEVICES"] = "3"
def state():
    return (
        os.environ["CUDA_VISIBLE_DEVICES"], random.getstate(), torch.get_rng_state().tolist(), torch.get_num_threads(),
        hasattr(numpy, "float_"), logging.root.handlers[:], "ray" in sys.modules,
    )
before = state()
recbole_macl.train(data_path=sys.argv[1], dataset="shop", epochs=1, threads=1, output="run", show_progress=False)
print([at for at, value in enumerate(state()) if value != before[at]], os.listdir())
"""
    assert python(code, shop["data_path"]) == "[] ['run']\n"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_model_trained_on_cuda_serves_on_the_cpu(macl_run):
    on_gpu, on_cpu = (Recommender.load(macl_run.folder, use_gpu) for use_gpu in (True, False))
    assert on_gpu.model.device.type == "cuda"
    assert on_gpu.recommend(["7"], k=1) == on_cpu.recommend(["7"], k=1)
