"""``tune``: search on validation, then train the winner and score it on test, once."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.cluster.connection import connected
from recbole_macl.cluster.journal import Journal, Trial
from recbole_macl.errors import UserError
from recbole_macl.files import fingerprint, occupying, read_json, write_json, write_yaml
from recbole_macl.settings.base import stated
from recbole_macl.settings.space import Dimension, search_space, trial_count
from recbole_macl.settings.study import TuneSettings
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.run_folder import FORMAT_VERSION, METRICS, Run, check_vacant, new_folder, read_record
from recbole_macl.workflows.train import check_unchanged, resumable

if TYPE_CHECKING:
    from recbole_macl.data.dataset import Dataset

SEARCH = "search.json"


@dataclass(frozen=True)
class Search:
    folder: Path
    trials: list[Trial]
    # The winner's searched settings, and its run.
    best: dict[str, Any]
    run: Run


def tune(**given: Any) -> Search:
    """With ``resume``, continue a search; ``trials`` and ``time_limit`` may then be raised."""
    said = stated(given)
    record = read_record(Path(said["resume"]).expanduser(), SEARCH) if said.get("resume") else None
    stored = record["search"] | resumable(record) if record else {}
    search, for_runs = TuneSettings.split(stored | said)
    base = TrainSettings.resolve(for_runs)
    space = search_space(search, base, for_runs)
    trial_count(search, space)
    described = {key: {one.kind: one.values} for key, one in space.items()}
    if record:
        before = TrainSettings.restore(record["settings"]).flat() | {
            key: record["search"][key] for key in ("space", "search")
        }
        check_unchanged(before, base.flat() | {"space": described, "search": search.search}, {"threads"})
    elif search.output:
        check_vacant(search.output, SEARCH)

    from recbole_macl.workflows.named_data import open_dataset
    from recbole_macl.workflows.several_runs import carry_out_all

    dataset = open_dataset(base)
    if record and record["data"] != dataset.fingerprint:
        raise UserError(f"The data set {base.dataset} has changed since {search.resume} began. Start a new search.")
    folder = search.resume or search.output or new_folder(base.dataset, base.model, "search")
    with occupying(folder), ExitStack() as stack:
        plan = search.model_dump(mode="json", exclude={"output", "resume", "ray_address"}) | {"space": described}
        flat = base.flat() | {"data_path": str(base.data_path.absolute())}
        write_json(
            folder / SEARCH,
            {"format_version": FORMAT_VERSION, "data": dataset.fingerprint, "settings": flat, "search": plan},
        )
        if search.ray_address:
            stack.enter_context(connected(search.ray_address))
        with connected(search.ray_address):
            trials, winner, settings = find_best(dataset, base, search, space, folder)
        # A resumed search may find another winner, whose run must not replace the first one's.
        run = folder / "best"
        if (run / METRICS).exists() and TrainSettings.restore(
            read_record(run)["settings"]
        ).essence() != settings.essence():
            run = folder / f"best-{fingerprint(settings.essence())}"
        if error := carry_out_all(dataset, [(settings, run)], search)[0]:
            raise UserError(f"The winner's run failed: {error}")
        write_json(folder / METRICS, read_json(run / METRICS))
    return Search(folder, trials, winner.point, Run(run, read_json(run / METRICS)))


def find_best(
    dataset: Dataset, base: TrainSettings, search: TuneSettings, space: dict[str, Dimension], folder: Path
) -> tuple[list[Trial], Trial, TrainSettings]:
    """Search, and write trials.csv, the plots and best.yaml. Ray must be connected."""
    from recbole_macl.cluster.search import run_search
    from recbole_macl.report.search import write_search

    journal = Journal(folder / "trials.json")
    run_search(dataset, base, search, space, journal)
    trials = list(journal.trials.values())
    write_search(folder, trials, space, base.valid_metric)
    winner = journal.winner(base)
    if winner is None:
        reason = next((trial.error for trial in trials if trial.error), "The time ran out before a first epoch ended.")
        raise UserError(f"No trial gave a score. {reason}")
    # The thread count decides the order of sums, so the winner needs its own to come out the same.
    best = TrainSettings.resolve(base.flat() | winner.point | {"threads": winner.threads})
    write_yaml(folder / "best.yaml", best.essence() | {"data_path": str(base.data_path.absolute())})
    return trials, winner, best
