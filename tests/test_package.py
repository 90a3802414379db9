import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from planted import ROOT, flags, lists_in, read

from recbole_macl import Recommender, recommend, train
from recbole_macl.errors import UserError

STORED = sorted((ROOT / "tests/stored").iterdir())


def test_the_wheel_is_whole_and_runs_outside_the_checkout(shop, monkeypatch):
    for name in ("recbole_macl", "props", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        Path("source").mkdir(exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, Path("source", name))
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target=site", "./source"], check=True)
    for folder, installed in (("recbole_macl", "site/recbole_macl"), ("props", "site/recbole_macl/props")):
        files = [path for path in (ROOT / folder).rglob("*.*") if "__pycache__" not in path.parts]
        assert [path for path in files if not Path(installed, path.relative_to(ROOT / folder)).exists()] == []
    monkeypatch.setenv("PYTHONPATH", "site")
    Path("site/recbole_macl/props/model/Installed.yaml").write_text("extends: MACL")
    subprocess.run(["site/bin/recbole-macl", *flags(**shop, model="Installed", epochs=1, output="run")], check=True)
    assert len(lists_in("run/test_top.csv")) == 60


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_what_each_format_version_stored_still_opens(folder):
    shutil.copytree(folder / "shop", "atomic_data/shop")
    named = {"data_path": "atomic_data", "dataset": "shop"}
    assert read(named).manifest["interactions"] == len(read(named).sessions_up_to("test").items)
    assert train(**named, epochs=1).metrics["modalities"] == ["text"]
    for run in sorted(folder.glob("run-*")):
        recommend(run=run, sessions="atomic_data/shop/shop.test.inter", output="top.csv", k=5)
        assert lists_in("top.csv") == {name: top[:5] for name, top in lists_in(run / "test_top.csv").items()}
    for run in folder.glob("run-MACL*"):
        assert Recommender.load(run).add_items(text_vectors={"new": [1, 0, 0, 0]})["added"] == ["new"]


@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_settings_that_an_earlier_release_wrote_train_again(version):
    shutil.copytree(ROOT / "tests/stored" / version, "old")
    settings = json.loads(Path("old/run-MACLPlus/run.json").read_text())["settings"]
    assert "weight_averaging" in settings
    Path("settings.yaml").write_text(json.dumps(settings))
    assert train(config_files="settings.yaml", data_path="old", epochs=1).metrics["model"] == "MACLPlus"
    assert train(resume="old/run-MACLPlus").metrics == json.loads(Path("old/run-MACLPlus/metrics.json").read_text())
    with pytest.raises(UserError, match="An earlier release began this"):
        train(resume="old/run-MACLPlus", epochs=99)


def test_a_run_from_before_weights_were_averaged_goes_on_without():
    shutil.copytree(ROOT / "tests/stored/version-3", "old")
    settings = json.loads(Path("old/run-MACLPlus/run.json").read_text())["settings"]
    assert "average_weights" not in settings
    train(resume="old/run-MACLPlus", data_path="old", epochs=settings["epochs"] + 1)
    assert json.loads(Path("old/run-MACLPlus/run.json").read_text())["settings"]["average_weights"] is False
