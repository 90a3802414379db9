"""The pickles in which SR-GNN and its successors publish their benchmarks.

``all_train_seq.txt`` holds whole training sessions, oldest first. ``train.txt`` and ``test.txt`` hold
``(histories, targets)``, with a row for every prefix of a session. Here a row is a history and then its target.
"""

import pickle
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError

Row = tuple[int, ...]


def srgnn_files(folder: Path) -> list[Path]:
    """The training file and the test file."""
    whole = folder / "all_train_seq.txt"
    return [whole if whole.is_file() else folder / "train.txt", folder / "test.txt"]


def read_srgnn(folder: Path) -> Dataset:
    """Whole sessions, whose newest tenth is for validation. The test examples are exactly the publisher's rows."""
    training_file, test_file = srgnn_files(folder)
    known, test = read_rows(training_file), read_rows(test_file)
    if training_file.name == "train.txt":
        sessions, complete = whole_sessions(known)
        known = sessions if complete or lists_prefixes(known) else known
    sessions, complete = whole_sessions(test)
    test = sessions if complete else test
    ids = sorted(set(chain(*known, *test)))
    return split_sessions(folder, known, test, len(known) // 10, ids, targets="all" if complete else "last")


def split_sessions(
    folder: Path, known: list[Row], test: list[Row], for_validation: int, ids: list[int], targets: str
) -> Dataset:
    """A data set of the items ``ids``, which validates on the newest of the ``known`` sessions."""
    if not for_validation:
        raise UserError(f"{folder} has too few training sessions to spare some for validation.")
    number = {item: place for place, item in enumerate(ids, 1)}
    sessions = Sessions.from_lists([[number[item] for item in row] for row in known + test])
    splits = np.split(np.arange(len(sessions)), [len(known) - for_validation, len(known)])
    train, valid, tested = (sessions.take(rows) for rows in splits)
    catalogue = Catalogue([str(item) for item in ids], [""] * len(ids), [""] * len(ids))
    manifest = {"sessions": len(sessions), "items": len(ids), "interactions": len(sessions.items), "targets": targets}
    return Dataset(catalogue, train, valid, tested, manifest=manifest)


def whole_sessions(rows: list[Row]) -> tuple[list[Row], bool]:
    """The sessions that ``rows`` are prefixes of, and whether all their prefixes are exactly the rows.

    Each row accounts for one other that is an item shorter. The rows that none accounts for are whole sessions.
    """
    expected = Counter(row[:-1] for row in rows if len(row) > 2)
    is_whole = [True] * len(rows)
    # Of equal rows, the one that follows its longer self is the prefix. That keeps the sessions in order.
    for at in sorted(range(len(rows)), key=lambda at: rows[at - 1][:-1] != rows[at]):
        if expected[rows[at]]:
            expected[rows[at]] -= 1
            is_whole[at] = False
    return [row for row, whole in zip(rows, is_whole, strict=True) if whole], expected.total() == 0


def lists_prefixes(rows: list[Row]) -> bool:
    """Whether most rows that have a shorter prefix stand next to it, which separate sessions do only by chance."""
    beside = [row[:-1] in rows[max(0, at - 1) : at + 2] for at, row in enumerate(rows) if len(row) > 2]
    return sum(beside) > len(beside) / 2


class _ListsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain lists are loaded")


def read_rows(path: Path) -> list[Row]:
    """The rows of a pickle. Whole sessions of one item have no target, and are left out."""
    whole = path.name == "all_train_seq.txt"
    try:
        with path.open("rb") as file:
            content: Any = _ListsOnly(file).load()
        check_size(path.name, 0, sum(map(len, content if whole else content[0])))
        if whole:
            rows = [tuple(session) for session in content if len(session) > 1]
        else:
            rows = [(*history, target) for history, target in zip(*content, strict=True)]
        if not rows or min(map(len, rows)) < 2:
            raise ValueError("it is empty or has an empty history")
        if not all(type(item) is int and item > 0 for item in set(chain(*rows))):
            raise ValueError("item ids must be whole numbers from 1")
    except (OSError, EOFError, pickle.UnpicklingError, ValueError, TypeError, LookupError, OverflowError) as error:
        layout = "sessions" if whole else "(histories, targets)"
        raise UserError(f"Cannot read {path} as a pickle of {layout}: {error}.") from error
    return rows
