"""``compare``: several models, data sets and seeds through one trainer and one evaluation."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.cluster.connection import connected
from recbole_macl.errors import UserError
from recbole_macl.files import as_plain_data, fingerprint, occupying, write_json
from recbole_macl.settings.base import stated
from recbole_macl.settings.entrants import Entrant
from recbole_macl.settings.space import search_space
from recbole_macl.settings.study import CompareSettings
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.run_folder import FORMAT_VERSION, check_vacant, new_folder, read_record
from recbole_macl.workflows.tune import find_best

if TYPE_CHECKING:
    import pandas as pd

    from recbole_macl.data.dataset import Dataset
    from recbole_macl.evaluation.outcomes import Outcome
    from recbole_macl.report.tables import Table

COMPARISON = "comparison.json"


@dataclass(frozen=True)
class Comparison:
    folder: Path
    results: pd.DataFrame  # The rows of results.csv.
    tables: list[Table]


def compare(**given: Any) -> Comparison:
    """Runs that ``output`` already holds for the same data and settings are reused, and unfinished ones continued."""
    said = stated(given)
    if said.get("resume"):
        said = read_record(Path(said["resume"]).expanduser(), COMPARISON)["settings"] | said
    how, for_runs = CompareSettings.split(said)
    plan = how.plan(for_runs)
    if how.output and not (how.output / COMPARISON).exists():
        check_vacant(how.output, COMPARISON)

    from recbole_macl.evaluation.outcomes import Contest
    from recbole_macl.report.comparison import write_comparison
    from recbole_macl.workflows.named_data import open_dataset

    datasets = {
        name: open_dataset(TrainSettings.resolve(values))
        for name, values in {n: v for (n, _), v in plan.items()}.items()
    }
    folder = how.resume or how.output or new_folder(*datasets, "comparison")
    with occupying(folder), ExitStack() as stack:
        kept = {key: value for key, value in said.items() if key not in ("output", "resume", "ray_address")}
        data = {name: dataset.fingerprint for name, dataset in datasets.items()}
        write_json(
            folder / COMPARISON, {"format_version": FORMAT_VERSION, "data": data, "settings": as_plain_data(kept)}
        )
        if how.ray_address or how.trials or how.time_limit:
            stack.enter_context(connected(how.ray_address))
        contests = []
        for name, dataset in datasets.items():
            models = {entrant: values for (on, entrant), values in plan.items() if on == name}
            contests.append(Contest(name, dataset, _outcomes(dataset, models, how, folder / name)))
        results, tables = write_comparison(folder, contests)
    if (results["status"] == "failed").all():
        raise UserError(f"Every run failed. The first: {results['error'][0]}")
    return Comparison(folder, results, tables)


def _outcomes(
    dataset: Dataset, models: dict[Entrant, dict[str, Any]], how: CompareSettings, folder: Path
) -> list[Outcome]:
    from recbole_macl.evaluation.outcomes import read_outcome
    from recbole_macl.workflows.several_runs import carry_out_all, failure_of

    runs, failures = [], {}
    for entrant, values in models.items():
        home = folder / re.sub(r"[^\w.-]", "_", entrant.model)
        if how.trials or how.time_limit:
            failures[entrant] = failure_of(partial(_tune_in_place, values, dataset, how, home))
        for seed in dict.fromkeys(how.seeds or [TrainSettings.resolve(values).seed]):
            settings = TrainSettings.resolve(values | {"seed": seed})
            name = f"seed-{seed}-{fingerprint([dataset.fingerprint, settings.essence()])}"
            runs.append((entrant, settings, home / name))
    due = [(settings, path) for entrant, settings, path in runs if not failures.get(entrant)]
    errors = iter(carry_out_all(dataset, due, how))
    return [read_outcome(dataset, *run, failures.get(run[0]) or next(errors)) for run in runs]


def _tune_in_place(values: dict[str, Any], dataset: Dataset, how: CompareSettings, home: Path) -> None:
    base = TrainSettings.resolve(values)
    if space := {key: one for key, one in search_space(how, base, values).items() if key not in (how.sweep or ())}:
        budget = [how.trials, how.time_limit, how.search, how.prunes, repr(space)]
        folder = home / f"search-{fingerprint([dataset.fingerprint, base.essence() | {'refit': False}, budget])}"
        values |= find_best(dataset, base, how, space, folder)[1].point
