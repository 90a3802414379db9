"""Give each model the same search, and store its winner in props/tuned/, where `--preset=tuned` finds it.

    python benchmarks/tuning.py cellphones COTREC,MiaSRec,MACL [key=value ...]

The further settings are those of `tune`. A search that was cut short goes on when the command is given again.
"""

import sys
from pathlib import Path

from measure import show

from recbole_macl import tune
from recbole_macl.files import write_yaml
from recbole_macl.settings.base import PROPS, read_yaml
from recbole_macl.settings.train import CIRCUMSTANCES, TrainSettings
from recbole_macl.workflows.tune import SEARCH

# After three stalls in a row the rate is below a tenth of what it was, and an epoch gains under 1%.
BUDGET = {"trials": 8, "stopping_step": 3}


def search_and_store(dataset: str, model: str, given: dict[str, str]) -> None:
    folder = Path("runs", "tuning", dataset, model)
    where = {"resume" if (folder / SEARCH).exists() else "output": folder}
    search = tune(**BUDGET | given | where, dataset=dataset, model=model)
    best, plain = read_yaml(search.folder / "best.yaml"), TrainSettings.resolve({"dataset": dataset, "model": model})
    changed = {key: value for key, value in best.items() if key in search.best or value != plain.flat()[key]}
    path = PROPS / "tuned" / f"{dataset}.yaml"
    winner = {key: value for key, value in changed.items() if key not in (*CIRCUMSTANCES, "threads", "seed", "refit")}
    write_yaml(path, (read_yaml(path) if path.exists() else {}) | {plain.model: winner})
    for split in ("valid", "test"):
        show(f"{model} on {dataset}, Prec@20 on {split}", search.run.metrics[split]["hit@20"] * 100, "%")


if __name__ == "__main__":
    for name in sys.argv[2].split(","):
        search_and_store(sys.argv[1], name, dict(pair.split("=", 1) for pair in sys.argv[3:]))
