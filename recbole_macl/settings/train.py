"""Settings of one run."""

import re
import warnings
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, create_model, model_validator

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.settings.base import (
    RETIRED,
    CommonSettings,
    Location,
    Settings,
    Several,
    from_text,
    preset_values,
    props,
    refuse_unknown,
    stated,
)
from recbole_macl.settings.recbole_keys import RECBOLE_KEYS, translated
from recbole_macl.settings.registry import ModelEntry, every_option, find_model
from recbole_macl.settings.tuned import tuned_values

_RANK_METRICS = ("hit", "mrr", "ndcg", "recall", "precision", "map")
_METRICS = (*_RANK_METRICS, "itemcoverage", "averagepopularity", "giniindex", "shannonentropy", "tailpercentage")
# These say where and how a run happens. They do not change what it learns.
CIRCUMSTANCES = {
    "data_path",
    "raw_path",
    "output",
    "resume",
    "show_progress",
    "use_gpu",
    "gpu_id",
    "workers",
    "ray_address",
}
CIRCUMSTANCES |= {"log_wandb", "wandb_project"}
# How a run behaved that was stored before there was such a setting.
WHERE_NOT_STORED = {"average_weights": False}


def _metric(name: str) -> str:
    name = re.sub(r"^prec\b", "hit", name.lower())  # The paper's Prec is RecBole's Hit.
    if name not in _METRICS:
        raise ValueError(f"choose among {', '.join(_METRICS)}.{did_you_mean(name, _METRICS)}")
    return name


def _metric_at_k(text: str) -> str:
    name, _, k = text.partition("@")
    if not k.isdigit() or _metric(name) not in _RANK_METRICS:
        raise ValueError(f"give one of {', '.join(_RANK_METRICS)} with a list length, such as Hit@20")
    return f"{_metric(name)}@{int(k)}"


def _word_or_truth(value: Any) -> Any:
    word = str(value).lower()
    return True if word in ("true", "yes", "on", "1") else False if word in ("false", "no", "off", "0") else word


def _max_norm(value: Any) -> Any:
    value = from_text(value)  # RecBole's form is {max_norm: 5, norm_type: 2}.
    return value.get("max_norm") if isinstance(value, dict) and value.get("norm_type", 2) == 2 else value


class TrainSettings(CommonSettings):
    props_file = "train"

    model: str = Field(description="A model's name, or `package.module:Class`.")
    output: Location | None = Field(description="Folder to write. By default a new one under runs/.")
    resume: Location | None = Field(description="Continue what was started in this folder.")
    raw_path: Location | None = Field(description="A named data set's source files; also RECBOLE_MACL_RAW.")
    modalities: Several[Annotated[Literal["all", "image", "text", "none"], BeforeValidator(str.lower)]] | None = Field(
        description="Which of the data set's content to use."
    )
    prefixes: bool = Field(description="Train on every prefix of a session, or only on its last item.")
    MAX_ITEM_LIST_LENGTH: int = Field(ge=1, le=1000, description="A history keeps its newest so many items.")
    refit: Annotated[Literal[False, True, "all"], BeforeValidator(_word_or_truth)] = Field(
        description="Replay the chosen epochs on train + validation (`true`), or on everything, with no test (`all`)."
    )
    epochs: int = Field(ge=1, description="Most epochs to train.")
    train_batch_size: Annotated[
        PositiveInt | None, BeforeValidator(lambda value: None if value == "auto" else value)
    ] = Field(description="Examples a step. `auto` is 512, or less for a small data set and more for a large one.")
    learner: Annotated[Literal["adam", "adamw", "sgd", "adagrad", "rmsprop"], BeforeValidator(str.lower)] = Field(
        description="The optimiser."
    )
    learning_rate: float = Field(gt=0, le=10, description="The rate after the warm-up.")
    rate_decay: float = Field(gt=0, le=1, description="Factor on the rate after a stall: an epoch that gains under 1%.")
    stopping_step: int = Field(ge=1, description="Stop after so many stalls in a row.")
    average_weights: bool = Field(description="Validate and keep a running mean of the weights, not the last step's.")
    weight_decay: float = Field(ge=0, description="The optimiser's weight decay.")
    clip_grad_norm: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_max_norm)] = Field(
        description="Largest length of a gradient."
    )
    softmax: Literal["auto", "full", "sampled"] = Field(
        description="For models that score by a product. `auto` samples if there are over three times as many items."
    )
    softmax_samples: int = Field(ge=1, description="Items drawn at each step of a sampled softmax.")
    shuffle: bool = Field(description="Shuffle the training examples at each epoch.")
    enable_amp: bool = Field(description="Train in bfloat16 where the processor has it. Scoring is in float32.")
    metrics: Several[Annotated[str, AfterValidator(_metric)]] = Field(
        description="RecBole's metrics. Hit and MRR always."
    )
    topk: Several[Annotated[int, Field(ge=1, le=1000)]] = Field(description="List lengths to score. 20 always.")
    valid_metric: Annotated[str, AfterValidator(_metric_at_k)] = Field(description="What chooses the best epoch.")
    valid_sessions: int = Field(
        ge=1, description="Of more validation targets, only an even sample of about so many is scored."
    )
    targets: Literal["last", "all"] | None = Field(
        description="Score a session's last item, or every prefix. By default `last`, but `all` for SR-GNN's files."
    )
    exclude_seen: Annotated[Literal["auto", True, False], BeforeValidator(_word_or_truth)] = Field(
        description="Drop a session's own items from its ranking. `auto` does whichever is better on validation."
    )
    rerank: bool = Field(description="Reorder a shortlist by co-visitation, popularity, repeats, content and time.")
    rerank_examples: int = Field(ge=1000, description="Most examples that the reranker is fitted on.")
    rerank_folds: int = Field(
        ge=0, le=5, description="If validation has fewer, get more from training sessions, with up to so many scorers."
    )
    rerank_width: int = Field(ge=8, le=512, description="Width of the reranker's layers.")
    lookalikes: int = Field(ge=0, le=100, description="The reranker's content neighbours of an item, in each modality.")
    tail_boost: float = Field(ge=0, description="How much the reranker lifts items that are in under 12 sessions.")
    eval_batch_size: int = Field(ge=1, description="Most sessions scored at once.")
    gpu_id: Annotated[int, Field(ge=0)] | None = Field(description="Which of the visible CUDA devices to use.")
    threads: PositiveInt | None = Field(description="CPU threads. By default torch's choice.")
    log_wandb: bool = Field(description="Also log the settings and figures to Weights & Biases.")
    wandb_project: str = Field(description="The project to log to there.")
    flat_data: dict[str, Any] | None = Field(
        description="RecBole's keys that say how a flat data set is read. Give them by their own names."
    )
    workers: int = Field(ge=1, description="Ray Train workers that share each batch, with one GPU each if all can.")
    ray_address: str | None = Field(description="Use this existing Ray cluster, not a local one.")
    options: dict[str, Any] = Field(exclude=True)

    @model_validator(mode="after")
    def _scored(self) -> Self:
        if int(self.valid_metric.partition("@")[2]) not in self.list_lengths:
            raise ValueError(f"valid_metric={self.valid_metric} needs its list length in topk={self.topk}")
        return self

    @property
    def list_lengths(self) -> list[int]:
        return sorted({*self.topk, 20})

    @property
    def metric_names(self) -> list[str]:
        return list(dict.fromkeys(["hit", "mrr", *self.metrics, self.valid_metric.partition("@")[0]]))

    @property
    def seen_choices(self) -> list[bool]:
        """The values of exclude_seen that validation chooses among."""
        return [False, True] if self.exclude_seen == "auto" else [self.exclude_seen]

    def merit(self, metrics: Mapping[str, float]) -> tuple[float, float]:
        """What validation compares. MRR settles ties, which are the rule when the catalogue is small."""
        return metrics[self.valid_metric], metrics["mrr@20"]

    def flat(self) -> dict[str, Any]:
        """Plain data that ``resolve`` turns into these settings again."""
        return self.model_dump(mode="json", exclude={"output", "resume"}) | self.options

    def essence(self) -> dict[str, Any]:
        """What decides the result, given the data."""
        return {key: value for key, value in self.flat().items() if key not in CIRCUMSTANCES}

    @classmethod
    def general_keys(cls) -> list[str]:
        return [key for key in cls.model_fields if key != "options"]

    @classmethod
    def keys_for(cls, model: ModelEntry) -> list[str]:
        """Every setting that a run of this model takes."""
        return [*cls.general_keys(), *model.defaults]

    @classmethod
    def restore(cls, flat: Mapping[str, Any]) -> Self:
        """Stored settings, which were complete and checked when they were written."""
        general = {key: value for key, value in flat.items() if key in cls.general_keys()}
        options = {key: value for key, value in flat.items() if key not in general and key not in RETIRED}
        return cls.check(cls.defaults() | WHERE_NOT_STORED | general | {"options": options})

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> Self:
        said = stated(given)
        model = find_model(str(said.get("model", cls.defaults()["model"])))
        own = {key: value for key, value in said.items() if key in model.defaults}
        rest, problems = translated({key: value for key, value in said.items() if key not in own}, cls.defaults())
        known = cls.keys_for(model)
        problems += _not_taken(
            {k: v for k, v in rest.items() if k not in known}, model, bool(said.keys() & RECBOLE_KEYS)
        )
        try:
            settings = cls._layered(own | {key: value for key, value in rest.items() if key in known}, model)
        except UserError as error:
            problems.append(str(error))
        if problems:  # All at once, so that a file is mended in one go.
            raise UserError("\n".join(problems))
        return settings

    @classmethod
    def _layered(cls, said: dict[str, Any], model: ModelEntry) -> Self:
        """What was said, over the preset, the data set's defaults, the model's and the general ones."""
        dataset = str(said.get("dataset", cls.defaults()["dataset"]))
        for_dataset = props(f"dataset/{dataset}").get("options", {})
        defaults = {key: for_dataset.get(key, value) for key, value in model.defaults.items()}
        tuned = said.get("preset") == "tuned"
        preset = tuned_values(model.name, dataset) if tuned else preset_values(said, cls.keys_for(model))
        values = defaults | preset | said | {"model": model.name}
        options = {key: values.pop(key) for key in model.defaults if key not in cls.model_fields}
        return cls.check(cls.defaults() | values | {"options": _checked_options(options, model)})


def _not_taken(values: Mapping[str, Any], model: ModelEntry, for_recbole: bool) -> list[str]:
    """A sentence for each key. RecBole passes over other models' options, so a file written for it may hold some."""
    others = sorted(values.keys() & every_option()) if values else []
    passed = [key for key in others if for_recbole and (key != "loss_type" or values[key] == "CE")]
    if ignored := [key for key in passed if key != "loss_type"]:
        warnings.warn(f"{model.name} does not take {', '.join(ignored)}: passed over, as in RecBole.", stacklevel=1)
    problems = [f"{model.name} does not take {k}. See --model={model.name} --help." for k in others if k not in passed]
    try:
        refuse_unknown([key for key in values if key not in others], TrainSettings.keys_for(model))
    except UserError as error:
        problems.append(str(error))
    return problems


@cache
def _options_class(declared: type[Settings], kinds: tuple[tuple[str, type], ...]) -> type[Settings]:
    """An option that only RecBole or a user's class knows must have the type of its default."""
    described = declared.model_fields
    loose: dict[type, Any] = {type(None): Any, list: Several[Any]}
    fields: dict[str, Any] = {
        key: (described[key].annotation, described[key]) if key in described else (loose.get(kind, kind), ...)
        for key, kind in kinds
    }
    return create_model("Options", __base__=Settings, **fields)


def _checked_options(options: dict[str, Any], model: ModelEntry) -> dict[str, Any]:
    defaults = model.defaults
    kinds: tuple[tuple[str, type], ...] = tuple((key, type(defaults[key])) for key in options)
    checker = _options_class(model.options, kinds)
    options = {key: value if isinstance(defaults[key], str) else from_text(value) for key, value in options.items()}
    checked = {key: from_text(value) if isinstance(value, list) else value for key, value in checker.check(options)}
    width = checked.get("hidden_size") or checked.get("embedding_size")
    if width and width % checked.get("n_heads", 1):
        raise UserError(f"The width {width} must be a multiple of n_heads={checked['n_heads']}.")
    return checked
