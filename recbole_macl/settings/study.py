"""Settings of ``tune`` and ``compare``. Whatever else they are given goes to each of their runs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.settings.base import Location, Settings, Several, as_list, stated
from recbole_macl.settings.entrants import Entrant, as_sweep, variants
from recbole_macl.settings.recbole_keys import RECBOLE_KEYS
from recbole_macl.settings.registry import ModelEntry, find_model, own_options
from recbole_macl.settings.train import CIRCUMSTANCES, TrainSettings
from recbole_macl.settings.tuned import winner_of, winners_on

GROUPS = {
    "paper": "SKNN NARM SASRec SRGNN UniSRec DGNN COTREC CL4SRec DuoRec ICLRec MACL".split(),
    "recent": "MiaSRec GCE-GNN BSARec SLIST VSTAN AlphaFuse Repeat".split(),
    "ablation": "MACL MACL-item MACL-sess MACL-com MACL-adp".split(),
}
# Trials, and the runs of a sweep, must be scored alike and on the same sessions.
FIXED_IN_A_STUDY = {
    *CIRCUMSTANCES,
    *"model dataset preset refit topk metrics valid_metric valid_sessions targets flat_data".split(),
}


class TuneSettings(Settings):
    props_file = "tune"

    output: Location | None = Field(description="Folder to write. By default a new one under runs/.")
    resume: Location | None = Field(description="Continue what was started in this folder.")
    trials: PositiveInt | None = Field(description="Trials a model. `tune` makes 20, or the whole grid, unless told.")
    time_limit: PositiveFloat | None = Field(description="Seconds after which a search stops.")
    search: Literal["random", "grid", "optuna"] = Field(description="How trials are chosen.")
    space: Location | dict[str, Any] | None = Field(
        description="YAML file of the search space. By default the model's."
    )
    prune: bool = Field(description="Stop a trial that can no longer catch up. A grid is never pruned.")
    parallel: PositiveInt | None = Field(
        description="Trials at once. By default one a core, or `trials_per_gpu` a GPU."
    )
    trials_per_gpu: PositiveInt = Field(description="Trials that share one GPU.")
    ray_address: str | None = Field(description="Use this existing Ray cluster, not a local one.")

    @property
    def prunes(self) -> bool:
        """A grid is drawn as a curve, in which a point that was cut short would show a false dip."""
        return self.prune and self.search != "grid"

    @classmethod
    def split(cls, given: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """These settings, and the rest, which are for the runs."""
        said = stated(given)
        if str(said.get("workers", 1)) != "1":
            raise UserError("--workers is for train. Here --parallel makes several runs at once.")
        own = {key: said.pop(key) for key in cls.model_fields if key in said}
        return cls.resolve(own), said


class CompareSettings(TuneSettings):
    props_file = "compare"

    models: Several[str] = Field(
        min_length=1, description="Models to compare. `paper`, `recent`, `ablation` and `tuned` name groups."
    )
    seeds: Several[Annotated[int, Field(ge=0)]] | None = Field(
        description="Seeds to repeat each run with. By default `seed`."
    )
    datasets: Several[str] | None = Field(description="Data sets. `dataset` takes a list here too.")
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(as_sweep)] | None = Field(
        description="Run each model at each of a setting's values, and draw the scores: `session_weight=0.01,0.1,1`."
    )

    def plan(self, said: Mapping[str, Any]) -> dict[tuple[str, Entrant], dict[str, Any]]:
        """What was said for each data set and entrant, checked."""
        if "model" in said:
            raise UserError("compare takes --models, not --model.")
        datasets = self.datasets or as_list(said.get("dataset", TrainSettings.defaults()["dataset"]))
        said = {key: value for key, value in said.items() if key != "dataset"}
        if "tuned" in map(str.lower, self.models):
            said = {"preset": "tuned"} | said
        fields = {str(dataset): self._models_on(str(dataset)) for dataset in datasets}
        entries = {entry.name: entry for field in fields.values() for entry in field}
        by_model = _handed_out(said, entries)
        self._check_sweep(by_model, entries)
        plan = {}
        for dataset, field in fields.items():
            for entry in field:
                values = by_model[entry.name] | {"model": entry.name, "dataset": dataset}
                if values.get("preset") == "tuned" and winner_of(entry.name, dataset) is None:
                    values["preset"] = None  # It runs with its defaults, and the tables say so.
                sweep = {k: v for k, v in (self.sweep or {}).items() if k in TrainSettings.keys_for(entry)}
                for variant in variants(values, sweep):
                    settings = TrainSettings.resolve(variant)
                    if settings.refit == "all":
                        raise UserError("refit=all leaves no test score to compare. Use refit=true.")
                    entrant = Entrant.of(settings, entry, next(iter(sweep), ""))
                    plan[dataset, entrant] = variant | {"topk": sorted({10, *settings.topk})}
        return plan

    def _models_on(self, dataset: str) -> list[ModelEntry]:
        def members(name: str) -> list[str]:
            return list(winners_on(dataset)) if name.lower() == "tuned" else GROUPS.get(name.lower(), [name])

        return [find_model(name) for given in self.models for name in members(given)]

    def _check_sweep(self, by_model: Mapping[str, Mapping[str, Any]], entries: Mapping[str, ModelEntry]) -> None:
        for key in self.sweep or ():
            known = {name for entry in entries.values() for name in TrainSettings.keys_for(entry)}
            if key not in known:
                raise UserError(f"None of the models takes {key}, so it cannot be swept.{did_you_mean(key, known)}")
            if key in FIXED_IN_A_STUDY | {"seed"}:
                raise UserError(f"{key} cannot be swept: all runs must be scored alike.")
            if any(key in values for values in by_model.values()):
                raise UserError(f"{key} is swept, so it cannot be given a value as well.")


def _handed_out(said: Mapping[str, Any], entries: Mapping[str, ModelEntry]) -> dict[str, dict[str, Any]]:
    """A model option goes to the models that take it, and ``<Model>.<key>`` to that model alone."""
    shared = {key: value for key, value in said.items() if "." not in key}
    options = {key for entry in entries.values() for key in entry.defaults} - set(TrainSettings.model_fields)
    unused = sorted((shared.keys() & own_options().keys()) - options)
    if unused and not said.keys() & RECBOLE_KEYS:  # A file that was written for RecBole may serve other models too.
        raise UserError(f"None of the models takes {unused[0]}.")
    by_model = {
        name: {key: value for key, value in shared.items() if key not in options or key in entry.defaults}
        for name, entry in entries.items()
    }
    for key in said.keys() - shared.keys():
        model, _, option = key.rpartition(".")
        if find_model(model).name not in entries:
            raise UserError(f"{key} is for a model that is not in --models.")
        if option == "targets":
            raise UserError("All the models of a comparison are scored on the same targets. Give --targets.")
        by_model[find_model(model).name][option] = said[key]
    return by_model
