"""The files of a comparison."""

from pathlib import Path

import pandas as pd

from recbole_macl.evaluation.outcomes import Contest
from recbole_macl.files import write_text
from recbole_macl.report.page import render_page
from recbole_macl.report.summary import accuracy_table, corrected_p_values, cost_table, result_row, sliced_scores
from recbole_macl.report.tables import Table, as_csv, as_latex, as_markdown


def write_comparison(folder: Path, contests: list[Contest]) -> tuple[pd.DataFrame, list[Table]]:
    """Return the rows of results.csv and the main tables."""
    p_values = corrected_p_values(contests)
    parts = [
        (contest, [accuracy_table(contest, p_values), cost_table(contest)], sliced_scores(contest))
        for contest in contests
    ]
    rows = [result_row(contest, run) for contest in contests for run in contest.outcomes]
    tables = [table for _, main, sliced in parts for table in (*main, *(one.table() for one in sliced))]
    files = {
        "results.csv": as_csv(rows),
        "results.md": "\n".join(map(as_markdown, tables)),
        "results.tex": "\n".join(map(as_latex, tables)),
        "report.html": render_page(parts),
    }
    for name, text in files.items():
        write_text(folder / name, text)
    return pd.DataFrame(rows), [table for _, main, _ in parts for table in main]
