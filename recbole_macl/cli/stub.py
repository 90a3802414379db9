"""``recbole_macl/__init__.pyi``, from which editors learn the package's names and each verb's settings."""

from inspect import Parameter, signature
from pathlib import Path

import recbole_macl
from recbole_macl.settings.verbs import VERBS

STUB = Path(__file__).parent.parent / "__init__.pyi"


def stub_text() -> str:
    imports = ["from collections.abc import Sequence", "from pathlib import Path", "from typing import Any, Literal"]
    functions = []
    for name in dir(recbole_macl):
        value = getattr(recbole_macl, name)
        if name not in VERBS:
            imports.append(f"from {value.__module__} import {name} as {name}")
            continue
        described = signature(value)
        result = described.return_annotation
        is_ours = isinstance(result, type) and result.__module__.startswith("recbole_macl.")
        if is_ours:
            imports.append(f"from {result.__module__} import {result.__name__}")
        lines = [
            f"    **{one.name}: Any,"
            if one.kind is Parameter.VAR_KEYWORD
            else f"    {one.name}: {one.annotation} = ...,"
            for one in described.parameters.values()
        ]
        functions += [f"def {name}(", "    *,", *lines, f") -> {result.__name__ if is_ours else 'Any'}: ..."]
    return "\n".join(["# `make docs` writes this file from the settings.", *imports, "", *functions, ""])


def write_stub() -> None:
    STUB.write_text(stub_text(), encoding="utf-8")
