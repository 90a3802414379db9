"""Lists in a file with a row an item: CSV, JSON Lines or Parquet, by the file's ending."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recbole_macl.files import never_a_formula, replacing

JSON_LINES, PARQUET = (".jsonl", ".ndjson"), (".parquet",)
# The first three columns: whose list it is, the place in it, and the item.
OF_SESSIONS, OF_ITEMS = ("session_id", "rank", "item_id"), ("item_id", "rank", "similar_id")
DETAILS = "score", "title", "reason"
Write = Callable[[list[list[Any]]], None]  # It takes some rows, as a list for each column.


@contextmanager
def list_file(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    """The file appears only if the block succeeds."""
    suffix = path.suffix.lower()
    writing = _parquet if suffix in PARQUET else _json_lines if suffix in JSON_LINES else _csv
    with replacing(path) as draft, writing(draft, columns) as write:
        yield write


@contextmanager
def _csv(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    """Ids are exactly as they are. Titles and reasons stay text in a spreadsheet."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)

        def write(cells: list[list[Any]]) -> None:
            guarded = [
                [never_a_formula(text.replace("\r", " ")) for text in own] if name in ("title", "reason") else own
                for name, own in zip(columns, cells, strict=True)
            ]
            writer.writerows(zip(*guarded, strict=True))

        yield write


@contextmanager
def _json_lines(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", newline="") as file:

        def write(cells: list[list[Any]]) -> None:
            records = (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))
            file.writelines(json.dumps(record) + "\n" for record in records)

        yield write


@contextmanager
def _parquet(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {"rank": pa.int32(), "score": pa.float32()}
    schema = pa.schema([(name, kinds.get(name, pa.string())) for name in columns])
    with pq.ParquetWriter(path, schema) as writer:
        yield lambda cells: writer.write_table(pa.table(cells, schema=schema))


def is_replaceable(path: Path, first_columns: Sequence[str]) -> bool:
    """Whether there is nothing at this path but, at most, an earlier file of such lists."""
    if not path.is_file() or not path.stat().st_size:
        return not path.is_dir()
    try:
        names = _columns_of(path)
    except ValueError, TypeError, OSError:
        return False
    return names[:3] == list(first_columns) and set(names[3:]) <= set(DETAILS)


def _columns_of(path: Path) -> list[str]:
    if path.suffix.lower() in PARQUET:
        import pyarrow.parquet as pq

        return pq.read_schema(path).names
    with path.open(encoding="utf-8") as file:
        line = file.readline(100_000)
    return list(json.loads(line)) if path.suffix.lower() in JSON_LINES else line.rstrip("\n").split(",")
