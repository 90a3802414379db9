"""A user's table, in any of the usual formats and in any number of files, as one DuckDB view."""

import re
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.sources import delimited, records, unpacking
from recbole_macl.sources.sql import Database, file_argument, literal, quoted, scratch_of
from recbole_macl.sources.sql import database as database
from recbole_macl.sources.unpacking import files_of, reading, suffix_of

_UNNAMED = re.compile(r"column\d+|Unnamed: \d+|__index_level_\d+__")


@lru_cache(4096)
def plain(name: str) -> str:
    """A column's name without RecBole's type, letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$", "", name)).lower()


def words(name: str) -> list[str]:
    """The words of ``viewedAt``, ``Viewed at`` or ``viewed_at``."""
    name = re.sub(r":(token|float)(_seq)?$", "", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@dataclass(frozen=True)
class Table:
    """The view also has the column ``part``, which numbers the files."""

    view: str
    label: str
    types: dict[str, str]
    # The names that the view gives the columns.
    aliases: dict[str, str]
    # For each column that some file lacks, that file.
    lacking: dict[str, str]
    atomic: bool

    def matching(self, obvious: Iterable[str]) -> list[str]:
        """The columns with these names, in their order, and then the fields of records with them."""
        names = list(map(plain, obvious))
        whole = [column for name in names for column in self.types if plain(column) == name]
        inner = [column for name in names for column in self.types if plain(column.rpartition(".")[2]) == name]
        return list(dict.fromkeys(whole + inner))

    def find(self, given: str | None, obvious: Iterable[str] = ()) -> str | None:
        """The column that the user named, which must exist, or else the first obvious one."""
        if given is None:
            return next(iter(self.matching(obvious)), None)
        if given not in self.types and not self.matching([given]):
            raise UserError(f"{self.label} has no column {given}.{did_you_mean(given, self.types)} {self.listing}")
        return given if given in self.types else self.matching([given])[0]

    def need(self, given: str | None, obvious: Iterable[str], flag: str) -> str:
        if (name := self.find(given, obvious)) is None:
            raise self.cannot_tell(flag)
        return name

    def cannot_tell(self, flag: str) -> UserError:
        names = "--items_columns" if "items_id" in flag else "--columns"
        headless = f" If it has no header, give {names}=a,b,c." if delimited.is_data(list(self.types)) else ""
        return UserError(
            f"Cannot tell which column of {self.label} is {flag}; please give it. {self.listing}{headless}"
        )

    @property
    def named_columns(self) -> list[str]:
        """A column with no name is a saved index, or comes of a separator at the end of each line."""
        return [name for name in self.types if not _UNNAMED.fullmatch(name)]

    @property
    def listing(self) -> str:
        return f"Its columns are: {', '.join(repr(name[:40])[1:-1] for name in list(self.types)[:40])}."

    def is_list(self, name: str) -> bool:
        return self.types[name].endswith("]")

    def cell(self, name: str) -> str:
        """SQL for a column as it is typed."""
        return f"{self.view}.{self.aliases[name]}"

    def text(self, name: str | None) -> str:
        """SQL for a column as text, NULL where it is blank."""
        if name is None:
            return "NULL::VARCHAR"
        if self.is_list(name):
            return _text(f"array_to_string({self.cell(name)}, ' ')", "VARCHAR")
        return _text(self.cell(name), self.types[name])

    def texts(self, name: str) -> str:
        """SQL for a column of lists as lists of text."""
        return f"list_transform({self.cell(name)}, lambda one: {_text('one', self.types[name].rpartition('[')[0])})"


def _text(cell: str, kind: str) -> str:
    if kind in ("DOUBLE", "FLOAT"):  # pandas turns whole numbers into floats when one is missing.
        return rf"regexp_replace(nullif({cell}::VARCHAR, 'nan'), '\.0$', '')"
    if kind == "TIMESTAMP WITH TIME ZONE":  # In UTC, without the slow look-up of a zone.
        return f"make_timestamp(epoch_us({cell}))::VARCHAR"
    text = f"{cell}::VARCHAR"  # Most cells start with a letter or a digit, which is quicker to see.
    return rf"CASE WHEN {text} BETWEEN '!' AND '~' THEN {text} WHEN regexp_matches({text}, '[^\pZ]') THEN {text} END"


@dataclass(frozen=True)
class _Part:
    """One file or sheet."""

    label: str
    query: str
    columns: list[tuple[str, str]]  # The name and the SQL of each.
    suffix: str = ""

    @property
    def names(self) -> set[str]:
        return {plain(name) for name, _ in self.columns if not _UNNAMED.fullmatch(name)}


def open_table(
    db: Database, source: Any, encoding: str = "utf-8", separator: str | None = None, columns: list[str] | None = None
) -> Table:
    """``columns`` names those of text files with no header. If it is empty, a first row with a number is data."""
    view = f"t{uuid.uuid4().hex}"
    if isinstance(source, pd.DataFrame):
        label = "the DataFrame"
        with reading(label):
            indexed = any(name not in (None, *source.columns) for name in source.index.names)
            db.register(f"{view}_frame", source.reset_index() if indexed else source)
            parts = [_Part(label, f"FROM {view}_frame", records.flattened(db, f"FROM {view}_frame"))]
    else:
        paths = files_of(source)
        label = ", ".join(map(str, source[:3])) if isinstance(source, list | tuple) else str(source)
        parts = [part for path in paths for part in _parts(db, path, str(path), encoding, separator, columns)]
    with reading(label):
        return _united(db, view, label, parts)


def _parts(
    db: Database, path: Path, label: str, encoding: str, separator: str | None, names: list[str] | None
) -> Iterator[_Part]:
    suffix, scratch = suffix_of(path), scratch_of(db)
    with reading(label):
        if suffix in (".tar", ".tgz", ".7z", ".rar"):
            raise UserError(f"{label} is an archive that cannot be read. Unpack it, and give the files.")
        if suffix == ".zip":
            for member in unpacking.unzipped(path, scratch):
                yield from _parts(db, member, f"{member.name} in {label}", encoding, separator, names)
        elif suffix in unpacking.WORKBOOKS:
            copies = unpacking.sheets(path, scratch)
            if not copies:
                raise UserError(f"{label} is empty.")
            sheets = {copy: next(_parts(db, copy, label, "utf-8", ",", names)) for copy in copies.values()}
            longest = sheets[max(sheets, key=lambda copy: copy.stat().st_size)]
            yield from (sheet for sheet in sheets.values() if sheet.names == longest.names)
        elif suffix in unpacking.PARQUET:
            query = f"FROM read_parquet({file_argument(path)})"
            yield _Part(label, query, records.flattened(db, query), suffix)
        elif suffix in unpacking.JSON:
            query = records.scan(db, unpacking.plain_copy(path, encoding, scratch))
            yield _Part(label, query, records.flattened(db, query), suffix)
        else:
            copy = unpacking.plain_copy(path, encoding, scratch)
            query, header = delimited.scan(db, copy, label, separator, names, suffix in unpacking.ATOMIC)
            columns = [(name.strip() or f"column{at}", f"c{at}") for at, name in enumerate(header)]
            yield _Part(label, query, columns, suffix)


def _partitions(part: _Part) -> list[tuple[str, str]]:
    """The columns that a partitioned table keeps in its folders' names, as in ``date=2024-03-01/part-0.parquet``."""
    pairs = re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", Path(part.label).as_posix())
    return [
        (name, f"nullif({literal(unquote(value))}, '__HIVE_DEFAULT_PARTITION__')")
        for name, value in pairs
        if plain(name) not in part.names
    ]


def _united(db: Database, view: str, label: str, parts: list[_Part]) -> Table:
    """Columns are matched by name, so the files may order and spell them differently."""
    widest = max(parts, key=lambda part: len(part.names))
    aliases: dict[str, str] = {}
    selects, present = [], []
    for number, part in enumerate(parts):
        shared = len(part.names & widest.names)
        if part.names and shared * 2 <= len(part.names) and part.suffix not in unpacking.JSON:
            raise UserError(
                f"{part.label} and {widest.label} have different columns, so they are not one table. Name only the "
                "files of one, in a list or a glob. If they have no header, give --columns."
            )
        seen, cells = Counter[str](), {}
        for name, sql in part.columns + _partitions(part):
            seen[plain(name)] += 1
            alias = quoted(f"{plain(name)} {seen[plain(name)]}")
            if alias not in aliases.values():
                aliases[f"{name}_{seen[plain(name)]}" if name in aliases else name] = alias
            cells[alias] = f"{sql} AS {alias}"
        selects.append(f"(SELECT {', '.join(cells.values())}, {number} AS part FROM ({part.query}))")
        present.append(cells)
    while len(selects) > 1:  # In pairs, since DuckDB limits how deep a query nests.
        selects = [f"({' UNION ALL BY NAME '.join(selects[at : at + 2])})" for at in range(0, len(selects), 2)]
    db.execute(f"CREATE VIEW {view} AS {selects[0]}")
    types = map(str, db.sql(f"SELECT {', '.join(aliases.values())} FROM {view}").types)
    lacking = {
        name: part.label
        for part, cells in zip(parts, present, strict=True)
        for name, alias in aliases.items()
        if alias not in cells and part.suffix not in unpacking.JSON
    }
    atomic = widest.suffix in unpacking.ATOMIC
    return Table(view, label, dict(zip(aliases, types, strict=True)), aliases, lacking, atomic)
