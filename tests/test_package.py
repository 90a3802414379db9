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


def test_resuming_a_run_whose_settings_are_gone_names_them():
    shutil.copytree(ROOT / "tests/stored/version-1/run-MACLPlus", "run")
    with pytest.raises(UserError, match="candidate_dropout and swapped_share, which MACLPlus no longer takes"):
        train(resume="run")
