"""Session-based recommendation with MACL, on RecBole. Names load on first use, so importing costs nothing."""

from importlib import import_module
from typing import Any

_VERBS = "compare", "convert", "evaluate", "export", "recommend", "serve", "similar", "train", "tune", "update"
_HOMES = {
    "MACL": "models.macl.model",
    "MACLPlus": "models.macl.plus",
    "Recommender": "serving.recommender",
    "UserError": "errors",
    "plug_in": "adapt.plugin",
    "register_augmentation": "content.augmentations",
} | {verb: f"workflows.{verb}" for verb in _VERBS}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _VERBS:
        value = import_module(f"{__name__}.settings.signatures").with_signature(value)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
