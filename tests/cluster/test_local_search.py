"""Real Ray, started by the product itself."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from planted import PROGRAM, flags, listening_on, ring, rows_of, write

from recbole_macl import compare, train, tune
from recbole_macl.cluster.connection import connected

MARKOV = {"model": "own_model:Markov", "epochs": 4}


def test_the_command_stays_on_loopback_and_leaves_nothing(shop, guard):
    """It is killed part way, and resumed."""
    family, addresses = set(), set()

    def watch(arguments, until):
        with subprocess.Popen([*PROGRAM, "tune", *arguments]) as process:
            while process.poll() is None and not until():
                with suppress(psutil.NoSuchProcess):
                    family.update(psutil.Process(process.pid).children(recursive=True), [psutil.Process(process.pid)])
                addresses.update(listening_on(family))
                time.sleep(0.2)
            process.kill()
        return process.returncode

    def survivors():
        """Left to themselves, Ray's agents would take a minute to give up after a kill."""
        for _ in range(50):
            with suppress(psutil.NoSuchProcess):
                alive = [p.cmdline() for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
                if not alive:
                    break
            time.sleep(0.1)
        return alive

    def ended():
        trials = json.loads(Path("out/trials.json").read_text())["trials"] if Path("out/trials.json").exists() else []
        return [trial for trial in trials if trial["status"] != "running"]

    watch(flags(**shop, model="SASRec", epochs=2, trials=4, parallel=1, output="out"), ended)
    assert survivors() == []
    before = ended()
    assert 1 <= len(before) < 4
    assert watch(["--resume=out"], lambda: False) == 0
    assert len(ended()) == 4 and ended()[: len(before)] == before
    log = guard.read_text()
    assert "refused" not in log and "default_worker.py" in log and "dashboard.py" not in log
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert survivors() == []


class TestOnOneRay:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def ray(cls):
        with connected(None):
            yield

    def test_the_winner_ignores_the_test_file_and_best_yaml_repeats_it(self, tmp_path):
        datasets = ring(), replace(ring(), test=replace(ring().test, items=ring().test.items[::-1]))
        how = MARKOV | {
            "search": "grid",
            "space": {"embedding_size": [1, 32], "fault": ["none", "raise"]},
        }
        one, other = (tune(**write(tmp_path / f"{at}/shop", data), **how) for at, data in enumerate(datasets))
        assert one.best == other.best == {"embedding_size": 32, "fault": "none"}
        assert one.run.metrics["test"]["hit@20"] > other.run.metrics["test"]["hit@20"] + 0.3
        rows = rows_of(one.folder / "trials.csv")
        assert sorted(row["status"] for row in rows) == ["failed"] * 2 + ["finished"] * 2
        again = train(config_files=one.folder / "best.yaml").metrics
        assert again["valid"]["mrr@20"] == max(float(row["mrr@20"] or 0) for row in rows)
        assert again["test"] == one.run.metrics["test"] and (one.folder / "trials.png").exists()

    def test_optuna_with_pruning(self, shop):
        space = {"learning_rate": {"loguniform": [1e-5, 0.01]}}
        search = tune(**shop, **MARKOV, search="optuna", trials=6, parallel=1, space=space)
        assert len(search.trials) == 6 and search.best == {"learning_rate": 0.01}
        assert any(trial.status == "pruned" and len(trial.curve) < 4 for trial in search.trials)

    def test_compare_gives_each_model_the_same_budget(self, shop):
        comparison = compare(**shop, models="SKNN,MACLPlus", trials=2, epochs=1)
        assert [len(rows_of(path)) for path in comparison.folder.glob("shop/*/search-*/trials.csv")] == [2, 2]
        assert (comparison.results["status"] == "ok").all()
