"""A user's table, in any of the usual formats, as a DuckDB view."""

import gzip
import re
import tempfile
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.files import cache_folder

Database = duckdb.DuckDBPyConnection
_UNNAMED = re.compile(r"column\d+")  # What DuckDB calls a column whose header is empty.
_NUMBER = re.compile(r"[\d.]+")


@contextmanager
def database() -> Iterator[Database]:
    """A scratch database that spills to the cache folder instead of filling the memory."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as spill:
        config: dict[str, Any] = {"temp_directory": spill, "memory_limit": "2GB", "autoinstall_known_extensions": False}
        with duckdb.connect(config=config) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield db


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file."""
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{source} is a cut-off or damaged archive ({error}). Fetch or export it again.") from error
    except (duckdb.Error, UnicodeError, OSError) as error:
        reason = re.split(r"Possible (?:fixes|Solution)|The search space|\n\nLINE", str(error))[0]
        reason = re.sub(r'(in |sniffing )file "[^"]*"', r"\1the file", reason)  # DuckDB names the scratch copy.
        remedy = " Save it as UTF-8, or give --encoding." if re.search("unicode|utf-?8", reason, re.I) else ""
        raise UserError(f"Cannot read {source}: {' '.join(reason.split())[:400]}{remedy}") from error


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        raise UserError(f"{path} is a folder; check --format." if path.is_dir() else f"There is no file {path}.")
    return path


def lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a text file, gzipped or not."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding) as file:
        yield from file


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _plain(name: str) -> str:
    """A column's name without RecBole's type, letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$", "", name)).lower()


@dataclass(frozen=True)
class Table:
    view: str
    label: str
    types: dict[str, str]

    def find(self, given: str | None, obvious: Iterable[str] = ()) -> str | None:
        """The column that the user named, which must exist, or else the first obvious one."""
        by_plain = {_plain(name): name for name in reversed(self.types)}
        if given is None:
            return next((by_plain[_plain(name)] for name in obvious if _plain(name) in by_plain), None)
        if given not in self.types and _plain(given) not in by_plain:
            raise UserError(f"{self.label} has no column {given}.{did_you_mean(given, self.types)} {self.listing}")
        return given if given in self.types else by_plain[_plain(given)]

    def need(self, given: str | None, obvious: Iterable[str], flag: str) -> str:
        if (name := self.find(given, obvious)) is None:
            raise UserError(f"Cannot tell which column of {self.label} is {flag}; please give it. {self.listing}")
        return name

    @property
    def named_columns(self) -> list[str]:
        """A column with no name is a saved index, or comes of a separator at the end of each line."""
        return [name for name in self.types if not _UNNAMED.fullmatch(name)]

    @property
    def listing(self) -> str:
        return f"Its columns are: {', '.join(list(self.types)[:40])}."

    def cell(self, name: str) -> str:
        """SQL for a column as it is typed."""
        return f"{self.view}.{_quoted(name)}"

    def text(self, name: str | None) -> str:
        """SQL for a column as text, NULL where it is blank."""
        if name is None:
            return "NULL::VARCHAR"
        cell, kind = self.cell(name), self.types[name]
        if kind.endswith("]"):
            cell = f"array_to_string({cell}, ' ')"
        elif kind == "JSON":  # A JSON column of mixed types.
            cell = f"({cell} ->> '$')"
        elif kind in ("DOUBLE", "FLOAT"):  # pandas turns whole numbers into floats when one is missing.
            cell = rf"regexp_replace(nullif({cell}::VARCHAR, 'nan'), '\.0$', '')"
        return f"CASE WHEN trim({cell}::VARCHAR) <> '' THEN {cell}::VARCHAR END"


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(db: Database, source: Any, encoding: str = "utf-8", may_lack_header: bool = False) -> Table:
    """With ``may_lack_header``, a first row that holds a number is data, and no column has a name."""
    view = f"t{uuid.uuid4().hex}"
    if isinstance(source, pd.DataFrame):
        label = "the DataFrame"
        with reading(label):
            db.register(view, source.reset_index() if source.index.name not in (None, *source.columns) else source)
    else:
        path = existing(source)
        label = str(path)
        with reading(label):
            db.execute(f"CREATE VIEW {view} AS {_query(db, path, view, encoding, may_lack_header)}")
    with reading(label):
        return Table(view, label, {row[0]: row[1] for row in db.execute(f"DESCRIBE {view}").fetchall()})


def _query(db: Database, path: Path, view: str, encoding: str, may_lack_header: bool) -> str:
    suffix = suffix_of(path)
    if suffix in (".xlsx", ".xls", ".zip"):
        raise UserError(f"{path} is not a format that can be read. Save it as CSV, TSV, JSON Lines or Parquet.")
    if suffix in (".parquet", ".pq"):
        return f"FROM read_parquet({_file(path)})"
    # DuckDB refuses mixed line ends and lines of spaces, and takes the end of a cut-off archive for the table's.
    copy = Path(db.execute("SELECT current_setting('temp_directory')").fetchall()[0][0], view)
    with copy.open("w", encoding="utf-8", newline="") as file:
        file.writelines(filterfalse(str.isspace, lines(path, encoding)))
    if not copy.stat().st_size:
        raise UserError(f"{path} is empty.")
    if suffix in (".jsonl", ".ndjson", ".json"):
        # Formats that match nothing keep dates as they are written, for `times` to read.
        return f"FROM read_json({_file(copy)}, sample_size = -1, dateformat = '#%Y', timestampformat = '#%Y')"
    dialect = r"delim = '\t', quote = ''" if suffix in (".inter", ".item") else f"quote = '\"'{_spaced_separator(copy)}"
    scan = f"read_csv({_file(copy)}, {dialect}, comment = '', all_varchar = true, header = "
    headed = _below_title(db, f"{scan}true)", f"{scan}false)")
    return f"FROM {scan}false)" if may_lack_header and any(map(_NUMBER.fullmatch, db.sql(headed).columns)) else headed


def _file(path: Path) -> str:
    """The path as no pattern and no source of columns."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path.absolute()))) + ", hive_partitioning = false"


def _spaced_separator(path: Path) -> str:
    """A space after every separator, the header's too, is part of the separator and not of the ids."""
    first = [re.sub(r'"[^"]*"', "", line) for line in islice(lines(path), 20)]
    spaced = (mark for mark in ",;" if all(0 < line.count(mark) == line.count(f"{mark} ") for line in first))
    return next((f", delim = '{mark} '" for mark in spaced), "")


def _below_title(db: Database, headed: str, bare: str) -> str:
    """A spreadsheet pads a title with separators, and DuckDB then takes it for a header whose last name is missing."""
    if not _UNNAMED.fullmatch(db.sql(f"FROM {headed}").columns[-1]):
        return f"FROM {headed}"
    cells = db.sql(f"FROM {bare}")
    rows = cells.limit(20).fetchall()
    filled = [len(row) - row.count(None) for row in rows]
    at = next(at for at, count in enumerate(filled) if count >= max(filled) - (rows[at][0] is None))
    # Rows of data may be fuller than a true header, so only one of at most half their width counts as a title.
    if at == 0 or filled[0] > max(filled) / 2:
        return f"FROM {headed}"
    named = (f"{column} AS {_quoted(name or column)}" for column, name in zip(cells.columns, rows[at], strict=True))
    return f"SELECT {', '.join(named)} FROM {bare} OFFSET {at + 1}"
