"""A text table with a separator between its cells.

DuckDB is told the layout. Left to guess, it skips every row above one that is too wide.
"""

import csv
import re
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median_low

from recbole_macl.errors import UserError
from recbole_macl.sources.sql import Database, file_argument, first_row, literal
from recbole_macl.sources.unpacking import MAX_ROW_BYTES, blocks, lines

_SEPARATORS = "\t", "::", ";", ",", "|"
_TOP = 200  # Lines that show the layout.
_NUMBER_OR_DATE = re.compile(r"-?\d[\d.]*|\d{4}-\d\d-\d\d.*")

Rows = dict[int, list[str]]  # By the number of lines above the row's end.


def is_data(row: list[str]) -> bool:
    """Whether a first row is data rather than a header."""
    return any(_NUMBER_OR_DATE.fullmatch(cell.strip()) for cell in row)


def scan(
    db: Database, copy: Path, label: str, separator: str | None, names: list[str] | None, atomic: bool
) -> tuple[str, list[str]]:
    """A query for the rows, and their columns' names. Given ``names``, the file has no header.

    With an empty list of them, the first row tells whether it has one.
    """
    top = [line[:100_000] for line in islice(lines(copy), _TOP)]
    if top and re.fullmatch(r"sep=.\n", top[0]):  # Excel's hint.
        separator, top[0] = separator or top[0][4], "\n"
    separator = separator or ("\t" if atomic else _separator(top))
    rows = _rows(top, separator)
    if not rows:
        raise UserError(f"{label} is empty.")
    start = _below_title(rows, headed=not names)
    width = len(rows[start])
    if names or (names is not None and is_data(rows[start])):
        if names and not _used(rows[start]) <= len(names) <= width:
            raise UserError(f"--columns names {len(names)} columns, and {label} has {width}. Check --separator too.")
        header, start = names, start - 1
    else:
        header = rows[start]
        width = max(width, median_low(len(row) for at, row in rows.items() if at >= start))
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    source = f"{file_argument(copy)}, auto_detect = false, header = false, skip = {start}"
    source += f", max_line_size = {MAX_ROW_BYTES}, buffer_size = {4 * MAX_ROW_BYTES}"

    def query(quote: str) -> str:
        dialect = f"delim = {literal(separator)}, quote = '{quote}', escape = '{quote}'"
        return f"FROM read_csv({source}, {dialect}, columns = {{{columns}}})"

    quote = "" if atomic else '"'
    if quote and len(separator) == 1 and any('"' in block for block in blocks(copy)):
        whole_lines = f"read_csv({source}, delim = '\x1f\x1e', quote = '', escape = '', columns = {{line: 'VARCHAR'}})"
        if _has_loose_quote(db, whole_lines, separator):
            no_row = f"FROM {whole_lines} WHERE len(string_split(line, {literal(separator)})) <> {width}"
            if separator == "\t" and not first_row(db, no_row):  # Many programs write tabs with no quoting at all.
                quote = ""
            elif width > 2:
                _refuse_swallowed_rows(db, query(quote), label, separator, width)
    return query(quote), [*header, *[""] * (width - len(header))]


def _rows(top: list[str], separator: str) -> Rows:
    """Each line is parsed alone, so that a stray quote cannot hide the others."""
    cells = (next(csv.reader([line.rstrip("\n").replace(separator, "\x1f")], delimiter="\x1f"), []) for line in top)
    rows = ([cell.replace("\x1f", separator) for cell in row] for row in cells)
    return {at: row for at, row in enumerate(rows, 1) if _used(row)}


def _used(row: list[str]) -> int:
    """The width without empty cells at the end."""
    return max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0)


def _separator(top: list[str]) -> str:
    """The one that gives the most lines the same width, of those that give the first lines that width."""

    @cache
    def agreement(mark: str) -> tuple[bool, int]:
        widths = [len(row) for row in _rows(top, mark).values()] if mark in "".join(top) else []
        counts = Counter(width for width in widths if width > 1)
        return bool(widths) and counts[widths[0]] > len(widths) / 2, max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    if not agreement(best)[1]:
        return " " if agreement(" ")[0] else ","
    # A space after every separator, the header's too, is part of the separator and not of the ids.
    bare = [re.sub(r'"[^"]*"', "", line) for line in top if best in line]
    return f"{best} " if all(line.count(best) == line.count(f"{best} ") for line in bare) else best


def _below_title(rows: Rows, headed: bool) -> int:
    """The first row of the table. A title above it is narrower, or fills at most half as many cells."""
    filled = {at: sum(bool(cell.strip()) for cell in row) for at, row in rows.items()}
    usual, width = median_low(filled.values()), median_low(map(_used, rows.values()))
    if not headed:
        return next(at for at in rows if filled[at] > 1 or usual == 1)
    return next((at for at, row in rows.items() if filled[at] > usual / 2 and _used(row) >= width), min(rows))


def _has_loose_quote(db: Database, whole_lines: str, separator: str) -> bool:
    """Whether some cell opens a quote that its line does not close."""
    mark = rf"\x{{{ord(separator):x}}}"
    cell = f'("([^"]|"")*"|[^"{mark}][^{mark}]*|)'
    loose = f"""CASE WHEN contains(line, '"') THEN NOT regexp_full_match(line, '{cell}({mark}{cell})*') END"""
    return bool(first_row(db, f"FROM {whole_lines} WHERE {loose}"))


def _refuse_swallowed_rows(db: Database, query: str, label: str, separator: str, width: int) -> None:
    """A quoted cell may span lines, but not lines that are rows. Prose has a space after its commas."""
    mark = rf"\x{{{ord(separator):x}}}"
    row = rf"\n[^\n{mark}]*({mark}([^ \n{mark}][^\n{mark}]*)?){{{min(width - 1, 999)}}}(\n|$)"
    cells = f"SELECT unnest([*COLUMNS(*)]) AS cell FROM ({query})"
    if found := first_row(db, f"FROM ({cells}) WHERE regexp_matches(cell, '{row}')"):
        opening = found[0].partition("\n")[0][:60]
        raise UserError(
            f"{label}: the quote that opens {opening!r} is not closed on its line, and takes in the rows below. "
            "Remove or double that quote."
        )
