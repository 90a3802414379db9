"""Session-based recommendation with MACL, on RecBole. Names load on first use, so importing costs nothing."""

from importlib import import_module
from typing import Any

_HOMES = {
    "MACL": "models.macl.model",
    "MACLPlus": "models.macl_plus.model",
    "Recommender": "serving.recommender",
    "UserError": "errors",
    "compare": "workflows.compare",
    "convert": "workflows.convert",
    "export": "workflows.export",
    "plug_in": "adapt.plugin",
    "recommend": "workflows.recommend",
    "register_augmentation": "content.augmentations",
    "train": "workflows.train",
    "tune": "workflows.tune",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
