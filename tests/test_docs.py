"""The guides are followed to the letter, on a small shop."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from planted import ROOT, lists_in, read, ring, rows_of, write

from recbole_macl import Recommender, train
from recbole_macl.cli.main import main
from recbole_macl.content import augmentations
from recbole_macl.ranking import features, retrievers
from recbole_macl.settings.space import search_space
from recbole_macl.settings.study import TuneSettings
from recbole_macl.settings.train import TrainSettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kinds="bash|python"):
    return re.findall(rf"```({kinds})\n(.*?)```", (ROOT / page).read_text(), re.S)


def follow(page, first_block=0):
    names = {}
    for kind, code in blocks(page)[first_block:]:
        if kind == "python":
            exec(code, names)
        else:
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert program == "recbole-macl" and main(arguments) == 0
    return names


def readme_command(program):
    """The arguments that the README's first block gives this program."""
    (line,) = (line for line in blocks("README.md")[0][1].splitlines() if line.startswith(program))
    return shlex.split(line.removeprefix(program))


@pytest.fixture
def shop_files():
    generator = np.random.default_rng(0)
    events = [(f"s{n}", (n + step) % 12 + 1, f"2024-01-01 10:{n:02}:0{step}") for n in range(24) for step in range(3)]
    pd.DataFrame(events, columns=["session_id", "item_id", "time"]).to_csv("log.csv", index=False)
    items = pd.DataFrame({"item_id": range(1, 15), "title": [f"Cotton shirt, size {n}" for n in range(14)]})
    items.assign(category="shirts", price=range(10, 24)).to_csv("items.csv")
    Path("photos").mkdir()
    for item in range(1, 15):
        Image.fromarray(generator.integers(255, size=(8, 8, 3), dtype=np.uint8)).save(f"photos/{item}.jpg")


def test_the_readmes_own_shop(shop_files):
    follow("README.md", first_block=1)
    assert len(Recommender.load("runs/shop").recommend(["12", "7"], k=5)) == 5


def test_the_guides(shop_files, monkeypatch):
    monkeypatch.setattr(augmentations, "_POOL", dict(augmentations._POOL))
    exec(blocks("docs/extending.md")[0][1], {})

    follow("docs/own-data.md")
    assert {"image_grey", "text_first_words"} < set(read({"data_path": "atomic_data", "dataset": "shop"}).views)
    follow("docs/comparing-and-tuning.md")
    assert len(rows_of("runs/comparison/results.csv")) == 6 and len(rows_of("runs/search/trials.csv")) == 3
    recommender = follow("docs/recommending.md")["recommender"]
    assert len(lists_in("top.csv")) == 24 and "14" in recommender
    assert follow("docs/onnx.md")["listed"] == Recommender.load("runs/deployed").recommend(["12", "7"], k=5)

    Path("my_models.py").write_text(blocks("docs/extending.md")[1][1])
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    assert train(dataset="shop", model="my_models:LastItem", embedding_size=8).metrics["test"]["mrr@20"] > 0
    space = TuneSettings.resolve({"space": yaml.safe_load(blocks("docs/comparing-and-tuning.md", "yaml")[0][1])})
    assert len(search_space(space, TrainSettings.resolve({}), {})) == 4


def test_a_users_feature_and_retriever(shop, monkeypatch):
    monkeypatch.setattr(features, "FEATURES", list(features.FEATURES))
    with patch.dict(retrievers.RETRIEVERS):
        exec(blocks("docs/extending.md", "py")[0][1], {})
        recommender = Recommender.load(train(**shop, model="SKNN", rerank=True).folder)
        stages = recommender.snapshot.pipeline.reranking
        assert "never_sold" in stages.reranker.names and "best_sellers" in stages.retrievers
        assert recommender.recommend(["i20", "i21"])[0] == "i22"


def test_two_nights_as_the_guide_has_them(shop_files):
    def run(script, night=""):
        for program, *arguments in map(shlex.split, script.replace("$night", night).splitlines()):
            if program == "recbole-macl":
                assert main(arguments) == 0
            else:
                subprocess.run(["bash", "-c", " ".join([program, *arguments])], check=True)

    (_, once), (_, each_night) = blocks("docs/nightly.md")
    run(once)
    for day in ("2", "3"):
        Path("today.csv").write_text(Path("log.csv").read_text().replace("2024-01-01", f"2024-01-0{day}"))
        run(each_night, day)
        assert json.loads(Path("scores", day, "metrics.json").read_text())["already_learnt"] == 0
    recommender = Recommender.load("runs/current")
    assert sum(recommender.recommend([]).scores) == 3 * 72 and "14" in recommender.recommend(["12"], where="price>22")


def test_the_readmes_main_command_beats_the_paper(public_data, monkeypatch, capsys):
    monkeypatch.setenv("RECBOLE_MACL_RAW", str(public_data / "macl-release"))
    assert main([*readme_command("python run_recbole_macl.py"), "--epochs=6"]) == 0  # About half of the whole run.
    precision_at_20 = re.search(r"^ *test(?: +\S+){3} +(\S+)", capsys.readouterr().out, re.M)[1]
    assert 19.46 < float(precision_at_20) < 25


def test_the_readmes_comparison_on_a_small_stand_in_for_cellphones():
    write(Path("atomic_data/cellphones"), ring(count=40, sessions=60))
    assert main(readme_command("recbole-macl")) == 0
    (results,) = Path("runs").rglob("results.csv")
    assert {row["model"] for row in rows_of(results)} == {"MACLPlus", "MACL", "SASRec", "SKNN"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
