"""Settings of ``tune`` and ``compare``. Whatever else they are given goes to each of their runs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt

from recbole_macl.errors import UserError
from recbole_macl.settings.base import Location, Settings, Several, as_list, stated
from recbole_macl.settings.registry import find_model, own_options
from recbole_macl.settings.train import TrainSettings

GROUPS = {
    "paper": "SKNN NARM SASRec SRGNN UniSRec DGNN COTREC CL4SRec DuoRec ICLRec MACL".split(),
    "ablation": "MACL MACL-item MACL-sess MACL-com MACL-adp".split(),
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
    prune: bool = Field(description="Stop poor trials early, by ASHA.")
    parallel: PositiveInt | None = Field(
        description="Trials at once. By default one a core, or `trials_per_gpu` a GPU."
    )
    trials_per_gpu: PositiveInt = Field(description="Trials that share one GPU.")
    ray_address: str | None = Field(description="Use this existing Ray cluster, not a local one.")

    @classmethod
    def split(cls, given: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """These settings, and the rest, which are for the runs."""
        said = stated(given)
        own = {key: said.pop(key) for key in cls.model_fields if key in said}
        return cls.resolve(own), said


class CompareSettings(TuneSettings):
    props_file = "compare"

    models: Several[str] = Field(min_length=1, description="Models to compare. `paper` and `ablation` name groups.")
    seeds: Several[Annotated[int, Field(ge=0)]] | None = Field(
        description="Seeds to repeat each run with. By default `seed`."
    )
    datasets: Several[str] | None = Field(description="Data sets. `dataset` takes a list here too.")

    def plan(self, said: Mapping[str, Any]) -> dict[tuple[str, str], dict[str, Any]]:
        """What was said for each data set and model, checked.

        A model option goes to the models that take it, and ``<Model>.<key>`` to that model alone.
        """
        names = [name for given in self.models for name in GROUPS.get(given.lower(), [given])]
        entries = {entry.name: entry for entry in map(find_model, names)}
        shared = {key: value for key, value in said.items() if "." not in key and key != "dataset"}
        if "model" in shared:
            raise UserError("compare takes --models, not --model.")
        own: dict[str, dict[str, Any]] = {name: {} for name in entries}
        for key in said.keys() - shared.keys() - {"dataset"}:
            model, _, option = key.rpartition(".")
            if find_model(model).name not in entries:
                raise UserError(f"{key} is for a model that is not in --models.")
            own[find_model(model).name][option] = said[key]
        options = {key for entry in entries.values() for key in entry.defaults} - set(TrainSettings.model_fields)
        if unused := sorted((shared.keys() & own_options().keys()) - options):
            raise UserError(f"None of the models takes {unused[0]}.")
        plan = {}
        for dataset in self.datasets or as_list(said.get("dataset", TrainSettings.defaults()["dataset"])):
            for name, entry in entries.items():
                taken = {key: value for key, value in shared.items() if key not in options or key in entry.defaults}
                values = taken | own[name] | {"model": name, "dataset": str(dataset)}
                settings = TrainSettings.resolve(values)
                if settings.refit == "all":
                    raise UserError("refit=all leaves no test score to compare. Use refit=true.")
                if "targets" in own[name]:
                    raise UserError("All the models of a comparison are scored on the same targets. Give --targets.")
                plan[str(dataset), name] = values | {"topk": sorted({10, *settings.topk})}
        return plan
