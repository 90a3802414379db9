"""From what the user named to plain files and their text: lists, globs, folders, archives and workbooks."""

import bz2
import csv
import glob
import gzip
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from python_calamine import CalamineError, CalamineWorkbook

from recbole_macl.errors import UserError
from recbole_macl.settings.base import as_list

MAX_LINE = 16_000_000
MAX_ROW_BYTES = 2_000_000  # Of a text table.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 30_000_000
# Logs unpack to 5 to 30 times their size. A small file may unpack to any multiple.
MAX_EXPANSION, _SMALL = 200, 100_000_000

PARQUET, JSON, ATOMIC = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json"), (".inter", ".item")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".zip", *PARQUET, *JSON, *ATOMIC, *WORKBOOKS)
_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_DAMAGE = EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, CalamineError
_NO_TABLE = re.compile(r"[._]|~\$|readme|licen[sc]e|manifest\.json", re.I)


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file."""
    try:
        yield
    except _DAMAGE as error:
        raise UserError(f"{source} is a cut-off or damaged archive ({error}). Fetch or export it again.") from error
    except RecursionError as error:
        raise UserError(f"{source} has records that are nested too deeply.") from error
    except (duckdb.Error, UnicodeError, OSError, csv.Error) as error:
        if "Parallel CSV Reader" in str(error):  # DuckDB's complaint about a row that outgrows its buffer.
            raise UserError(
                f"{source} has a row past the limit of {MAX_ROW_BYTES:,} bytes, or a quote that is never closed."
            ) from error
        reason = re.split(r"Possible (?:fixes|Solution)|The search space|\n\nLINE|\n +file = ", str(error))[0]
        reason = re.sub(r'(in |sniffing )file "[^"]*"', r"\1the file", reason)  # DuckDB names the scratch copy.
        reason = re.sub(r"(Original Line: .{100}).+", r"\1...", reason)
        remedy = " Save it as UTF-8, or give --encoding." if re.search("unicode|utf-?8", reason, re.I) else ""
        raise UserError(f"Cannot read {source}: {' '.join(reason.split())[:400]}{remedy}") from error


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        raise UserError(f"{path} is a folder; check --format." if path.is_dir() else f"There is no file {path}.")
    return path


def suffix_of(path: Path) -> str:
    """The ending that tells the format, under that of any compression."""
    name = Path(path.name.lower())
    return name.with_suffix("").suffix if name.suffix in _OPENERS else name.suffix


def files_of(source: Any) -> list[Path]:
    """The files that a path, a folder, a glob or a list of these names, each once."""
    if isinstance(source, list | tuple) and source:
        return list({path.resolve(): path for part in source for path in files_of(part)}.values())
    if not isinstance(source, str | Path):
        raise UserError(f"A table is a file, a folder, a glob, a list of these or a DataFrame, not {source!r:.60}.")
    path = Path(source).expanduser()
    if path.is_dir():
        return _tables_in(path)
    if path.is_file():
        return [path]
    if len(names := as_list(str(source))) > 1:
        return files_of(names)
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return files_of(sorted(matches, key=_by_number) or [existing(path)])


def _by_number(path: Path) -> str:
    """So that part-2 comes before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _tables_in(folder: Path, label: object = None) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"), key=_by_number)
        if path.is_file() and path.stat().st_size and not any(map(_NO_TABLE.match, path.relative_to(folder).parts))
    ]
    paths = [path for path in files if suffix_of(path) in TABLES or path.suffix.lower() in _OPENERS]
    paths = paths or [path for path in files if path.suffix.lower() in ("", ".log", ".data")]
    if not paths:
        raise UserError(f"{label or folder} holds no table. Their names end in {', '.join(TABLES)}.")
    return [path for path in paths if suffix_of(path) == ".inter"] or paths


def _check_expansion(path: Path, size: int, packed: int | None = None) -> None:
    """``packed`` is the number of bytes that gave ``size``, if that is not yet the whole file."""
    if size > max(_SMALL, MAX_EXPANSION * (packed or path.stat().st_size)):
        raise UserError(f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is the limit.")


def blocks(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The text of a file, compressed or not, in blocks of whole lines."""
    opener = _OPENERS.get(path.suffix.lower(), lambda file: file)
    size = 0
    with (
        path.open("rb") as raw,
        io.TextIOWrapper(opener(raw), "utf-8-sig" if encoding == "utf-8" else encoding) as file,
    ):
        while block := file.read(1 << 20):
            rest = file.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise UserError(f"{path} has a line of more than {MAX_LINE:,} characters, which is the limit.")
            _check_expansion(path, size := size + len(block) + len(rest), raw.tell())
            yield block + rest


def encoding_of(path: Path, encoding: str) -> str:
    """One command reads several files, and ``encoding`` is for those of them that are not UTF-8."""
    try:
        return "utf-8" if encoding == "utf-8" or all(blocks(path)) else encoding
    except UnicodeError:
        return encoding


def lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    with reading(path):
        for block in blocks(path, encoding_of(path, encoding)):
            yield from io.StringIO(block)


def plain_copy(path: Path, encoding: str, scratch: Path) -> Path:
    """DuckDB refuses mixed line ends and lines of spaces, and takes the end of a cut-off archive for the table's."""
    copy = Path(tempfile.mkdtemp(dir=scratch), "copy")
    with copy.open("w", encoding="utf-8", newline="") as file:
        for block in blocks(path, encoding_of(path, encoding)):
            file.write(re.sub(r"\n[^\S\n]+(?=\n|\Z)", "\n", f"\n{block}")[1:])
    return copy


def unzipped(path: Path, scratch: Path) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if suffix_of(Path(member.filename)) != ".zip"]
        _check_expansion(path, sum(member.file_size for member in members))
        try:
            archive.extractall(folder, members)
        except RuntimeError as error:  # A password, or an unusual compression.
            raise UserError(f"Cannot unpack {path}. Unpack it yourself, and give the files.") from error
    return _tables_in(folder, path)


def sheets(path: Path, scratch: Path) -> dict[str, Path]:
    """Each sheet of a workbook as a CSV file."""
    if zipfile.is_zipfile(path):
        _check_workbook(path)
    copies = {}
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).height > 1:
                copies[name] = Path(tempfile.mkdtemp(dir=scratch), "sheet.csv")
                with copies[name].open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerows(map(_as_shown, row) for row in sheet.iter_rows())
    return copies


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _check_workbook(path: Path) -> None:
    """A sheet is read whole, with every empty cell between its corners."""
    with zipfile.ZipFile(path) as archive:
        _check_expansion(path, size := sum(member.file_size for member in archive.infolist()))
        heads = [archive.open(name).read(4096) for name in archive.namelist() if "worksheets/" in name]
    corners = re.findall(r'<dimension ref="\w+:([A-Z]+)(\d+)"', b"".join(heads).decode("latin-1"))
    cells = [int(row) * sum((ord(a) - 64) * 26**at for at, a in enumerate(column[::-1])) for column, row in corners]
    if size > MAX_WORKBOOK_BYTES or max(cells, default=0) > MAX_SHEET_CELLS:
        raise UserError(
            f"{path} is past the limit of {MAX_SHEET_CELLS:,} cells a sheet and {MAX_WORKBOOK_BYTES:,} bytes unpacked. "
            "Save it as CSV."
        )
