"""Each verb's settings as a Python signature, so that an editor or a notebook completes and explains them."""

from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from recbole_macl.settings.base import Settings
from recbole_macl.settings.registry import name_of
from recbole_macl.settings.train import TrainSettings
from recbole_macl.settings.verbs import VERBS

_SPECIAL = {"model": "str | type", "models": "Sequence[str | type] | str"}


def _spelling(kind: Any) -> str:
    """What a caller may pass for a setting of this type."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _spelling(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(_spelling, parts)))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin is list:
        return f"Sequence[{_spelling(parts[0])}] | str"
    plain = {NoneType: "None", Path: "str | Path", bool: "bool", int: "int", float: "float", str: "str"}
    return plain.get(kind, "Any")


def settings_of(name: str) -> dict[str, tuple[FieldInfo, Any]]:
    """Each setting's description and default."""
    verb = VERBS[name]
    found: dict[str, tuple[FieldInfo, Any]] = {}
    classes: list[type[Settings]] = [verb.settings, TrainSettings] if verb.trains else [verb.settings]
    for settings in classes:
        defaults = settings.defaults()
        found |= {
            key: (field, defaults.get(key, Parameter.empty))
            for key, field in settings.model_fields.items()
            if not field.exclude and key not in found and (name, key) != ("compare", "model")
        }
    return found


def parameters_of(name: str) -> list[Parameter]:
    """A setting that is needed has a default of None here, since a config file may give it."""
    parameters = [
        Parameter(
            key,
            Parameter.KEYWORD_ONLY,
            default=None if default is Parameter.empty else default,
            annotation=_SPECIAL.get(key) or _spelling(field.annotation),
        )
        for key, (field, default) in settings_of(name).items()
    ]
    files = Parameter("config_files", Parameter.KEYWORD_ONLY, default=None, annotation="Any")
    return [*parameters, files, *[Parameter("options", Parameter.VAR_KEYWORD, annotation="Any")] * VERBS[name].trains]


def with_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """A verb's function as users call it. It takes a class wherever it takes a model's name."""

    @wraps(function)
    def verb(**given: Any) -> Any:
        if "model" in given:
            given["model"] = name_of(given["model"])
        if isinstance(given.get("models"), list | tuple):
            given["models"] = [name_of(model) for model in given["models"]]
        return function(**given)

    name = function.__name__
    meanings = [f"{key}: {field.description}" for key, (field, _) in settings_of(name).items()]
    verb.__doc__ = "\n    ".join([f"{function.__doc__}\n\nSettings:", *meanings])
    own = signature(function, annotation_format=Format.FORWARDREF)  # Heavy result types are not imported yet.
    vars(verb)["__signature__"] = own.replace(parameters=parameters_of(name))
    return verb
