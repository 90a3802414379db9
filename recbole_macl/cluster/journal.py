"""The record of a search's trials, from which a killed search continues."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from recbole_macl.files import read_json, write_json
from recbole_macl.settings.space import Point
from recbole_macl.settings.train import TrainSettings


def key_of(point: Point) -> str:
    return json.dumps(point, sort_keys=True)


@dataclass
class Trial:
    point: Point
    status: str = "running"  # then finished, pruned, out of time or failed
    # The validation metrics of the best epoch so far, after each epoch. A finished trial's last includes its reranker.
    curve: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0
    threads: int = 1
    error: str = ""


class Journal:
    """Plain JSON, where Ray's own record is a pickle that is written only now and then."""

    def __init__(self, path: Path) -> None:
        stored: dict[str, Any] = read_json(path) if path.exists() else {"seconds": 0, "trials": []}
        self.path, self.seconds = path, stored["seconds"]
        self.trials = {key_of(trial["point"]): Trial(**trial) for trial in stored["trials"]}

    def ended(self) -> dict[str, Trial]:
        return {key: trial for key, trial in self.trials.items() if trial.status in ("finished", "pruned", "failed")}

    def winner(self, settings: TrainSettings) -> Trial | None:
        scored = [trial for trial in self.trials.values() if trial.curve and trial.status != "failed"]
        return max(scored, key=lambda trial: (settings.merit(trial.curve[-1]), key_of(trial.point)), default=None)

    def save(self) -> None:
        write_json(self.path, {"seconds": self.seconds, "trials": [asdict(trial) for trial in self.trials.values()]})
