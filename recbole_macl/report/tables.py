"""A table, and its forms as text. Whatever a cell holds stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from recbole_macl.files import never_a_formula

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}
_NAMES = {"hit": "Prec", "itemcoverage": "Coverage", "recall": "Recall", "precision": "Precision"}


@dataclass(frozen=True)
class Cell:
    text: str
    place: int = 0  # 1 for the best of its column, 2 for the second best.


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    # Headings that share out the columns after the first evenly.
    groups: tuple[str, ...] = ()

    @property
    def group_width(self) -> int:
        return (len(self.columns) - 1) // max(1, len(self.groups))


def place_in(value: float, column: list[float]) -> int:
    """A cell's ``place``. The last of a column is not marked, even if it is the second."""
    better = len({round(other, 9) for other in column if other > value + 1e-9})
    return better + 1 if better < 2 and len(column) > better + 1 else 0


def paper_name(metric: str) -> str:
    """RecBole's Hit is the paper's Prec."""
    name, _, k = metric.partition("@")
    return f"{_NAMES.get(name, name.upper())}@{k}"


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    def cell(one: Cell) -> str:
        return {1: "**{}**", 2: "_{}_"}.get(one.place, "{}").format(escaped(one.text))

    above = ["", *(group for group in table.groups or [""] for _ in range(table.group_width))]
    columns = [f"{group} {column}" for group, column in zip(above, table.columns, strict=True)]
    lines = [map(escaped, columns), ["---"] * len(table.columns), *(map(cell, row) for row in table.rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {escaped(table.title)}\n\n{body}\n{escaped(table.note)}".rstrip() + "\n"


def as_latex(table: Table) -> str:
    """It needs the booktabs package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(mark, mark) for mark in " ".join(text.split()))

    def cell(one: Cell) -> str:
        return {1: r"\textbf{%s}", 2: r"\underline{%s}"}.get(one.place, "%s") % escaped(one.text)

    header, *rows = (
        " & ".join(line) + r" \\" for line in [map(escaped, table.columns), *(map(cell, r) for r in table.rows)]
    )
    size = r"\scriptsize\setlength{\tabcolsep}{2pt}" if len(table.columns) > 9 else r"\small"
    lines = [r"\begin{table*}", rf"\centering{size}", rf"\caption{{{escaped(f'{table.title}. {table.note}')}}}"]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}", r"\toprule"]
    if table.groups:
        width = table.group_width
        lines.append("".join(rf" & \multicolumn{{{width}}}{{c}}{{{escaped(name)}}}" for name in table.groups) + r" \\")
        lines += [rf"\cmidrule(lr){{{first}-{first + width - 1}}}" for first in range(2, len(table.columns), width)]
    return "\n".join([*lines, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def as_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    guarded = [
        {key: never_a_formula(value) if isinstance(value, str) else value for key, value in row.items()} for row in rows
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in guarded for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(guarded)
    return text.getvalue()
