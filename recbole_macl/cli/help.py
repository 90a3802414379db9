"""``--help`` and the settings page, both made from the settings' own fields."""

import textwrap
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from recbole_macl.settings.registry import find_model, model_names, own_models, own_options
from recbole_macl.settings.train import TrainSettings
from recbole_macl.settings.verbs import VERBS

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_CONFIG_FILES = (
    "config_files",
    "",
    "YAML files of settings. Flags beat files, files beat the preset, and that beats the defaults.",
)
Row = tuple[str, str, str]  # Key, default and meaning.


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_shown, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _meaning(field: FieldInfo | None) -> str:
    if field is None:
        return "As in the model's own class."
    limits = [
        f"{words} {getattr(rule, name)}"
        for rule in field.metadata
        for name, words in _BOUNDS.items()
        if hasattr(rule, name)
    ]
    if get_origin(field.annotation) is Literal:
        limits = [" or ".join(map(_shown, get_args(field.annotation)))]
    return f"{field.description} ({', '.join(limits)})" if limits else str(field.description)


def _verb_rows(verb: str, overrides: dict[str, Any]) -> list[Row]:
    fields, defaults = VERBS[verb].settings.model_fields, VERBS[verb].settings.defaults() | overrides
    rows = [
        (key, _shown(defaults.get(key, "(needed)")), _meaning(field))
        for key, field in fields.items()
        if not field.exclude
    ]
    return [*sorted(rows, key=lambda row: row[0] not in ("model", "dataset") and row[1] != "(needed)"), _CONFIG_FILES]


def help_text(verb: str, model: str | None) -> str:
    entry = find_model(model or TrainSettings.defaults()["model"])
    sections = {f"Settings of {verb}": _verb_rows(verb, entry.defaults if verb == "train" else {})}
    lines = [f"usage: recbole-macl [{' | '.join(VERBS)}] [--key=value ...]", ""]
    lines += [f"  {name:<10} {one.summary}" for name, one in VERBS.items() if verb in (name, "train")]
    if verb == "train":
        lines += ["", textwrap.fill(f"Models: {', '.join(model_names())}", 118, subsequent_indent="  ")]
        lines += ["Named data sets: ml-100k, cellphones, grocery, instacart, diginetica, tmall, nowplaying"]
        options = {key: value for key, value in entry.defaults.items() if key not in TrainSettings.model_fields}
        sections[f"Options of {entry.name} (--model=X --help shows another model's)"] = [
            (key, _shown(value), _meaning(entry.options.model_fields.get(key))) for key, value in options.items()
        ]
    elif VERBS[verb].trains:
        lines += ["", "It also takes every setting of train, for all its runs."]
    for title, rows in sections.items():
        lines += ["", f"{title}:"]
        for key, default, meaning in rows:
            lines.append(
                textwrap.fill(
                    meaning, 118, initial_indent=f"  --{key}={default} ".ljust(34), subsequent_indent=" " * 34
                )
            )
    return "\n".join(lines)


def settings_page() -> str:
    """docs/settings.md"""
    lines = [
        "# Settings",
        "",
        "Each is a flag (`--key=value`), a line of a YAML file and a keyword in Python. An unknown key or a value",
        "out of range is an error, and no value is run as code. A standard RecBole key that is not listed works",
        "wherever its meaning can be kept, and is otherwise refused with the reason. `compare` and `tune` also take",
        "the settings of `train`. `make docs` writes this page from the code.",
    ]
    for verb in VERBS:
        lines += ["", f"## {verb}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{key}` | {default} | {meaning} |" for key, default, meaning in _verb_rows(verb, {})]
    lines += [
        "",
        "## Model options",
        "",
        "`--model=X --help` shows a model's defaults, which are in `props/model/`.",
        "",
    ]
    lines += ["| Option | Models | Meaning |", "|---|---|---|"]
    entries = [find_model(name) for name in own_models() if not name.startswith("MACL-")]
    for key, field in sorted(own_options().items()):
        takers = ", ".join(entry.name for entry in entries if key in entry.defaults) or "RecBole's"
        lines.append(f"| `{key}` | {takers} | {_meaning(field)} |")
    return "\n".join(lines) + "\n"
