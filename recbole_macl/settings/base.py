"""How settings are declared, layered and checked."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from recbole_macl.errors import UserError, did_you_mean

_PACKAGE = Path(__file__).parent.parent
# A wheel carries props/ inside the package; a checkout has it beside the package.
PROPS = _PACKAGE / "props" if (_PACKAGE / "props").is_dir() else _PACKAGE.parent / "props"

T = TypeVar("T")
_NOTHING = "~", "null", "None"
# Earlier releases wrote these into settings files, where they are passed over.
RETIRED = {"weight_averaging", "swapped_share", "candidate_dropout"}


def as_list(value: Any) -> Any:
    """``a,b``, ``[a, b]`` and a single value all mean a list."""
    if isinstance(value, str):
        inner = value.strip()
        inner = inner[1:-1] if inner.startswith("[") and inner.endswith("]") else inner
        return [part.strip().strip("'\"") for part in inner.split(",") if part.strip()]
    return [value] if isinstance(value, int | float | Path) else value


def from_text(value: Any) -> Any:
    """A flag's text read as YAML data. Unlike RecBole's ``eval``, this runs nothing."""
    if isinstance(value, list):
        return [from_text(part) for part in value]
    if not isinstance(value, str):
        return value
    try:
        parsed = yaml.safe_load(value)
        return from_text(parsed) if isinstance(parsed, list) else float(parsed) if isinstance(parsed, str) else parsed
    except yaml.YAMLError, ValueError:  # YAML leaves 1e-3 as text, hence the attempt at a float.
        return value


def _plain_name(name: str) -> str:
    if not name or name.startswith(".") or any(mark in name for mark in "/\\\0"):
        raise ValueError("it must be a plain folder name; give the folder above it as data_path")
    return name


Several = Annotated[list[T], BeforeValidator(as_list)]
Location = Annotated[Path, AfterValidator(Path.expanduser)]
DatasetName = Annotated[str, AfterValidator(_plain_name)]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    if not isinstance(values, dict | None):
        raise UserError(f"{path} must hold lines of `key: value`.")
    return {str(key): value for key, value in (values or {}).items()}


_read_once = cache(read_yaml)


def props(name: str) -> dict[str, Any]:
    """The content of ``props/<name>.yaml``, or nothing if there is no such file."""
    path = PROPS / f"{name}.yaml"
    return deepcopy(_read_once(path)) if path.is_file() else {}


def stated(given: Mapping[str, Any]) -> dict[str, Any]:
    """What the user said: the given values, over those of their ``config_files``."""
    files = given.get("config_files") or []
    if isinstance(files, str) and not Path(files).is_file():
        files = files.replace(",", " ").split()  # RecBole separates them by spaces.
    values: dict[str, Any] = {}
    for file in [files] if isinstance(files, str | Path) else files:
        values |= {key: value for key, value in read_yaml(Path(file).expanduser()).items() if key not in RETIRED}
    return {key: value for key, value in (values | dict(given)).items() if key != "config_files"}


def preset_values(values: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """The part of the chosen preset that concerns ``keys``."""
    preset = props(f"preset/{values['preset']}") if values.get("preset") else {}
    return {key: preset[key] for key in keys if key in preset}


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    names = {*known, "config_files"}
    if unknown := [f"Unknown setting {key}.{did_you_mean(key, names)}" for key in given if key not in names]:
        raise UserError(f"{' '.join(unknown)} --help lists them all.")


class Settings(BaseModel):
    """Fields carry range and meaning. Their defaults are in ``props/<props_file>.yaml``."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
        defer_build=True,
    )
    props_file: ClassVar[str] = ""

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            if name := vars(base).get("props_file"):
                values |= props(name)
        return values

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> Self:
        """Layer the given values over their config files, the preset and the defaults."""
        values = stated(given)
        return cls.check(cls.defaults() | preset_values(values, cls.model_fields) | values)

    @classmethod
    def _optional(cls, key: str) -> bool:
        """Whether a word for nothing can mean nothing here. Among ids it is an id."""
        return key in cls.defaults() and key not in ("session", "item", "exclude", "candidates", "dataset")

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        refuse_unknown(values, cls.model_fields)
        nothing = {
            key: None
            for key, value in values.items()
            if isinstance(value, str) and value in _NOTHING and cls._optional(key)
        }
        try:
            return cls.model_validate({**values, **nothing})
        except ValidationError as error:
            raise UserError(" ".join(dict.fromkeys(map(_explain, error.errors())))) from None


def _explain(problem: Mapping[str, Any]) -> str:
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return f"{reason}."
    key = problem["loc"][0]
    if problem["type"] == "missing":
        return f"--{key} is needed."
    choices = problem.get("ctx", {}).get("expected", "").split("'")[1::2]
    return f"{key}={problem['input']}: {reason}.{did_you_mean(str(problem['input']), choices)}"


class CommonSettings(Settings):
    """What every verb that touches a data set takes."""

    props_file = "common"

    dataset: DatasetName = Field(description="Name of the data set.")
    data_path: Location = Field(description="Folder that holds converted data sets.")
    preset: Literal["paper", "tuned", "accurate"] | None = Field(
        description="`paper`: the paper's settings. `tuned`: a stored winner. `accurate`: a slower, better reranker."
    )
    seed: int = Field(ge=0, lt=2**32, description="Seed of every random choice.")
    use_gpu: bool = Field(description="Use CUDA when there is a device.")
    show_progress: bool = Field(description="Show progress on standard error.")
