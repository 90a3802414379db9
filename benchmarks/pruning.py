"""The same trials on Cellphones, pruned and run to the end. Give settings of `tune` as key=value."""

import sys
import tempfile
import time
from contextlib import chdir

from measure import show

from recbole_macl import tune
from recbole_macl.files import read_json


def main(given: dict[str, str]) -> None:
    results = []
    for prune in (False, True):
        started = time.perf_counter()
        search = tune(**given, dataset="cellphones", prune=prune, show_progress=False)
        searching, score = read_json(search.folder / "trials.json")["seconds"], search.run.metrics["valid"]["hit@20"]
        epochs, whole = sum(len(trial.curve) for trial in search.trials), time.perf_counter() - started
        show(f"prune={prune}: {epochs} epochs, Prec@20 {score:.2%}, {whole:.0f} s in all, search", searching, "s")
        results.append((searching, score))
    show("Share of the search's time", results[1][0] / results[0][0], most=0.5)
    show("Share of the validation score", results[1][1] / results[0][1], least=0.99)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(dict(pair.split("=", 1) for pair in sys.argv[1:]))
