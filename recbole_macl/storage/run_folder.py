"""The files of a run."""

import csv
import io
import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_macl.errors import UserError
from recbole_macl.files import read_json

if TYPE_CHECKING:
    import numpy as np

FORMAT_VERSION = 3
RUN, SETTINGS, MODEL = "run.json", "settings.yaml", "model.safetensors"
METRICS, HISTORY, TEST_TOP = "metrics.json", "history.json", "test_top.csv"
PAST = "sessions.safetensors"
TOP_HEADER = "session_id,rank,item_id\n"


@dataclass(frozen=True)
class Run:
    """A finished run. ``metrics`` is the content of its metrics.json."""

    folder: Path
    metrics: dict[str, Any]


def new_folder(*words: str) -> Path:
    """A folder under runs/ that no other command has."""
    name = "-".join([*(word.rpartition(":")[2] for word in words), time.strftime("%Y%m%d-%H%M%S")])
    for attempt in itertools.count(1):
        folder = Path("runs", name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


def check_vacant(folder: Path, marker: str) -> None:
    """``marker`` is the file that shows that the same verb worked there before."""
    if (folder / marker).exists():
        raise UserError(
            f"{folder} holds earlier results. Continue them with --resume={folder}, or choose another --output."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise UserError(f"{folder} is not an empty folder. Choose another --output.")


def read_record(folder: Path, name: str = RUN) -> dict[str, Any]:
    """The format version, the settings and the data's fingerprint."""
    if not (folder / name).exists():
        raise UserError(f"{folder} has no {name}, so it is not the folder of a {name.removesuffix('.json')}.")
    record = read_json(folder / name)
    if not (isinstance(record, dict) and isinstance(record.get("format_version"), int)):
        raise UserError(f"{folder / name} is damaged: it has no format version.")
    if record["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder} has format version {record['format_version']}, which is newer than this release's "
            f"{FORMAT_VERSION}. Upgrade recbole-macl."
        )
    if not (isinstance(record.get("settings"), dict) and "data" in record):
        raise UserError(f"{folder / name} is damaged: it lacks the settings or the data's fingerprint.")
    return record


def top_rows(session_ids: Iterable[str], lists: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    rows = (
        (name, rank, item) for name, items in zip(session_ids, lists, strict=True) for rank, item in enumerate(items, 1)
    )
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def named(lists: np.ndarray, names: np.ndarray) -> list[list[str]]:
    """Lists of item numbers as lists of ``names``, which has no entry for the padding. Item 0 ends a list."""
    full = names[lists - 1].tolist()
    return full if lists.all() else [row[:count] for row, count in zip(full, (lists > 0).sum(1).tolist(), strict=True)]
