"""A search on Ray Tune. Trials get the training and validation sessions, and never the test sessions."""

import json
import tempfile
import time
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from recbole_macl.cluster.journal import Journal, Trial, key_of
from recbole_macl.cluster.pruning import Pruner
from recbole_macl.cluster.tasks import gpu_share
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.progress import note
from recbole_macl.settings.registry import GIVEN_CLASSES
from recbole_macl.settings.space import Dimension, Point, points, starting_point, trial_count
from recbole_macl.settings.study import TuneSettings
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training import schedule

_RESTARTS = 2  # Of a trial whose worker died. It starts over, and its seed gives the same result.


def _point_in(config: dict[str, Any]) -> Point:
    if "point" in config:
        return json.loads(config["point"])
    return {key: json.loads(value) if isinstance(value, str) else value for key, value in config.items()}


def _run_trial(
    config: dict[str, Any], dataset: Dataset, base: dict[str, Any], ended: dict[str, Trial], classes: dict[str, type]
) -> None:
    from recbole_macl.evaluation.cases import cases_to_validate
    from recbole_macl.training.assembly import validated_pipeline
    from recbole_macl.training.setup import contained, new_trainer

    GIVEN_CLASSES.update(classes)
    point, started, curve = _point_in(config), time.perf_counter(), []

    def report(best: dict[str, float], over: bool) -> None:
        curve.append(best)
        outcome = json.dumps(
            {"curve": curve, "seconds": time.perf_counter() - started, "status": "finished" if over else "running"}
        )
        asked = base | point
        rule = {"most_epochs": asked["epochs"], "patience": asked["stopping_step"], "over": over}
        tune.report({"epoch": len(curve), "score": best[base["valid_metric"]], "outcome": outcome} | rule)

    if key_of(point) in ended:  # Replaying its curve restores what the searcher and the pruner knew.
        earlier = ended[key_of(point)]
        for epoch, best in enumerate(earlier.curve, 1):
            report(best, earlier.status == "finished" and epoch == len(earlier.curve))
        return

    def on_epoch(trainer: Any) -> None:
        if trainer.optimizers and schedule.next_rate(trainer.history, settings) is not None:
            report(trainer.history[schedule.best_epoch(trainer.history, settings)]["valid"], False)

    try:
        settings = TrainSettings.resolve(base | point)
        with contained(settings):
            trainer, valid = new_trainer(dataset, settings), cases_to_validate(dataset, settings)
            trainer.fit(valid.rows, on_epoch=on_epoch)
            report(validated_pipeline(trainer, dataset, valid)[1], True)
    except Exception as error:  # Raising it would make Ray restart the trial, only to fail again.
        message = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        outcome = json.dumps({"status": "failed", "error": message})
        tune.report({"epoch": len(curve), "score": 0, "over": True, "outcome": outcome})


class _Recorder(tune.Callback):
    def __init__(self, journal: Journal, threads: int, show: bool) -> None:
        self.journal, self.threads, self.show = journal, threads, show
        self.replayed, self.origin = set(journal.ended()), time.perf_counter() - journal.seconds

    def _update(self, trial: Any, **news: Any) -> Trial | None:
        point = _point_in(trial.config)
        if key_of(point) in self.replayed:
            return None
        entry = self.journal.trials.setdefault(key_of(point), Trial(point))
        vars(entry).update(news, threads=self.threads)
        self.journal.seconds = time.perf_counter() - self.origin
        self.journal.save()
        return entry

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        self._update(trial, **json.loads(result["outcome"]))

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        # Ray does not pass on the result at which a trial is pruned.
        outcome = json.loads(trial.last_result.get("outcome", "{}"))
        if entry := self._update(
            trial, **outcome | ({"status": "pruned"} if outcome.get("status") == "running" else {})
        ):
            score = (
                entry.error
                or f"validation Prec@20 {entry.curve[-1]['hit@20'] * 100:.2f} after {len(entry.curve)} epochs"
            )
            note(f"Trial {len(self.journal.ended())} {entry.status}: {score}", self.show)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._update(trial, status="failed", error=f"Its worker died {_RESTARTS + 1} times, or could not start.")


def run_search(
    dataset: Dataset, base: TrainSettings, search: TuneSettings, space: dict[str, Dimension], journal: Journal
) -> None:
    """Make the trials that the journal still lacks. Ray must be connected."""
    count, ended = trial_count(search, space), journal.ended()
    time_left = search.time_limit and search.time_limit - journal.seconds
    if len(ended) >= count or (time_left is not None and time_left <= 0):
        return
    resources, parallel = _resources(base, search, count)
    trial = tune.with_parameters(
        _run_trial,
        dataset=replace(dataset, test=Sessions.from_lists([])),
        base=base.flat() | {"threads": resources["cpu"], "show_progress": False, "gpu_id": None},
        ended=ended,
        classes=GIVEN_CLASSES,
    )
    defaults = starting_point(space, base)
    parameters: dict[str, Any]
    if search.search == "optuna":
        known = [trial.point for trial in ended.values()] or defaults
        parameters, searcher, samples = (
            {key: _domain(one) for key, one in space.items()},
            _optuna(space, known, base.seed),
            count,
        )
    else:
        parameters, searcher, samples = (
            {"point": tune.grid_search(list(map(json.dumps, points(search, space, base))))},
            None,
            1,
        )
    how = tune.TuneConfig(
        metric="score",
        mode="max",
        search_alg=searcher,
        scheduler=Pruner(lambda config: _point_in(config) in defaults) if search.prunes else None,
        num_samples=samples,
        max_concurrent_trials=parallel,
        time_budget_s=time_left,
        reuse_actors=True,  # A worker imports torch and maps the data once.
        trial_dirname_creator=lambda trial: trial.trial_id,
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as storage:
        where = tune.RunConfig(
            storage_path=storage,
            verbose=0,
            failure_config=tune.FailureConfig(max_failures=_RESTARTS),
            callbacks=[_Recorder(journal, resources["cpu"], base.show_progress)],
        )
        tune.Tuner(
            tune.with_resources(trial, resources), param_space=parameters, tune_config=how, run_config=where
        ).fit()
    for unfinished in journal.trials.values():
        if unfinished.status == "running":
            unfinished.status, journal.seconds = "out of time", max(journal.seconds, search.time_limit or 0)
    journal.save()


def _resources(base: TrainSettings, search: TuneSettings, count: int) -> tuple[dict[str, Any], int]:
    """What one trial gets, and how many run at once."""
    cluster, share = ray.cluster_resources(), gpu_share(base.use_gpu, search.trials_per_gpu)
    cores, largest_node = int(cluster.get("CPU", 0)), int(max(node["Resources"].get("CPU", 0) for node in ray.nodes()))
    if (base.threads or 1) > largest_node:
        raise UserError(f"A trial needs {base.threads or 1} cores, and Ray's largest node has {largest_node}.")
    parallel = min(count, search.parallel or (int(cluster["GPU"] * search.trials_per_gpu) if share else cores))
    return {"cpu": base.threads or max(1, min(largest_node, cores // parallel)), "gpu": share}, parallel


def _domain(dimension: Dimension) -> Any:
    if dimension.kind == "choice":  # As JSON, since Optuna takes no list as a choice.
        return tune.choice(list(map(json.dumps, dimension.values)))
    low, high = dimension.values
    return tune.randint(low, high + 1) if dimension.kind == "randint" else getattr(tune, dimension.kind)(low, high)


def _optuna(space: dict[str, Dimension], known: list[Point], seed: int) -> Any:
    import optuna
    from ray.tune.search.optuna import OptunaSearch

    def as_config(key: str, value: Any) -> Any:
        values = space[key].values
        return json.dumps(values[values.index(value)]) if space[key].kind == "choice" else value

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    first = [{key: as_config(key, value) for key, value in point.items()} for point in known]
    return OptunaSearch(points_to_evaluate=first or None, seed=(seed + len(known)) % 2**32)
