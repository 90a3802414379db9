"""Models by name. ``props/model/<Name>.yaml`` registers one: its class, its options and their defaults."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pydantic.fields import FieldInfo

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.settings.base import PROPS, Settings, from_text, props, read_yaml
from recbole_macl.settings.flat_data import recboles_folder

_FROM_RECBOLE = (
    "BERT4Rec Caser CORE FOSSIL FPMC GCSAN GRU4Rec HGN HRM LightSANs NARM NextItNet NPE RepeatNet SASRec SHAN SINE "
    "SRGNN STAMP TransRec"
).split()
_NEED_MORE_FIELDS = "DIEN DIN FDSA FEARec GRU4RecF GRU4RecKG KSR S3Rec SASRecF".split()


@dataclass(frozen=True)
class ModelEntry:
    name: str
    path: str  # module:Class
    defaults: dict[str, Any]
    known_base: str | None = None  # For a user's class, the path of the nearest known model that it extends.

    def load(self) -> Any:
        return _load_class(self.path)

    @property
    def options(self) -> type[Settings]:
        """The types and ranges of its options: ``<Class>Options``, in the ``options.py`` beside the class."""
        module, _, name = (self.known_base or self.path).partition(":")
        common = import_module("recbole_macl.models.baselines.options").RecBoleOptions
        if not module.startswith("recbole_macl.models."):
            return common
        return getattr(import_module(f"{module.rpartition('.')[0]}.options"), f"{name}Options", common)


# Classes that were passed as objects, which may have no path to import them by.
GIVEN_CLASSES: dict[str, type] = {}


def name_of(model: Any) -> Any:
    """The name under which a class is run. Anything else is returned as it is."""
    if not isinstance(model, type):
        return model
    if model.__module__.startswith(("recbole.", "recbole_macl.")) and is_known(model.__name__):
        return model.__name__
    name = f"{model.__module__}:{model.__name__}"
    GIVEN_CLASSES[name] = model
    return name


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def own_models() -> list[str]:
    return sorted(path.stem for path in (PROPS / "model").glob("*.yaml"))


def model_names() -> list[str]:
    return own_models() + [name for name in _FROM_RECBOLE if name not in own_models()]


def is_known(name: str) -> bool:
    return _key(name) in map(_key, model_names())


def own_options() -> dict[str, FieldInfo]:
    """Every option of the package's models, as the first that has it describes it."""
    classes = [find_model(name).options for name in ("MACL", *own_models())]
    return {key: field for options in reversed(classes) for key, field in options.model_fields.items()}


def every_option() -> set[str]:
    """The keys that any known model takes."""
    return {key for name in model_names() for key in find_model(name).defaults}


def find_model(name: str) -> ModelEntry:
    """Names ignore case and hyphens. ``package.module:Class`` is a user's class."""
    if ":" in name:
        return _users_model(name)
    if _key(name) in map(_key, _NEED_MORE_FIELDS):
        raise UserError(f"{name} needs fields beyond a session's items, which these data sets do not give it.")
    known = {_key(known): known for known in model_names()}
    if _key(name) not in known:
        raise UserError(f"There is no model {name}.{did_you_mean(name, known.values())} --help lists them.")
    name = known[_key(name)]
    values = props(f"model/{name}")
    if "extends" in values:
        parent = find_model(values.pop("extends"))
        return ModelEntry(name, values.pop("class", parent.path), parent.defaults | values)
    if "class" in values:
        return ModelEntry(name, values.pop("class"), _recboles_defaults(name) | values)
    # RecBole's own classes were not written for bfloat16.
    return ModelEntry(
        name, f"recbole.model.sequential_recommender:{name}", _recboles_defaults(name) | {"enable_amp": False}
    )


def _recboles_defaults(name: str) -> dict[str, Any]:
    if name not in _FROM_RECBOLE:
        return {}
    values = read_yaml(recboles_folder() / "properties" / "model" / f"{name}.yaml")
    return {key: from_text(value) for key, value in values.items()}


def _users_model(path: str) -> ModelEntry:
    """It takes the options of the known models that it extends, and those in its ``defaults`` attribute."""
    defaults: dict[str, Any] = {"enable_amp": False}
    known_base = None
    for base in reversed(_load_class(path).__mro__):
        if base.__module__.startswith(("recbole.", "recbole_macl.")) and is_known(base.__name__):
            entry = find_model(base.__name__)
            defaults, known_base = defaults | entry.defaults, entry.path
        defaults |= vars(base).get("defaults", {})
    return ModelEntry(path, path, defaults, known_base)


def _load_class(path: str) -> Any:
    import torch
    from recbole.model.abstract_recommender import SequentialRecommender

    module, _, name = path.partition(":")
    try:
        # Importing RecBole's sequential models switches anomaly detection on, which slows every later backward pass.
        with torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()):
            found = GIVEN_CLASSES.get(path) or getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise UserError(f"Cannot import the model {path}: {error}. Is its folder on PYTHONPATH?") from error
    if not (isinstance(found, type) and issubclass(found, SequentialRecommender)):
        raise UserError(f"{path} is not a subclass of RecBole's SequentialRecommender.")
    return found
