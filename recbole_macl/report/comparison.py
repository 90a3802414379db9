"""The files of a comparison."""

from pathlib import Path

import pandas as pd

from recbole_macl.evaluation.outcomes import Contest
from recbole_macl.files import replacing, write_text
from recbole_macl.report.accuracy import PValues, accuracy_table, corrected_p_values, overview_table, reranker_table
from recbole_macl.report.page import render_page
from recbole_macl.report.summary import cost_table, result_row, sliced_scores
from recbole_macl.report.sweep import sweep_plot, sweep_table, swept_setting
from recbole_macl.report.tables import Table, as_csv, as_latex, as_markdown


def write_comparison(folder: Path, contests: list[Contest]) -> tuple[pd.DataFrame, list[Table]]:
    """Return the rows of results.csv and the main tables."""
    p_values = corrected_p_values(contests)
    parts = [(contest, _main_tables(contest, p_values), sliced_scores(contest)) for contest in contests]
    rows = [result_row(contest, run) for contest in contests for run in contest.outcomes]
    tables = [table for _, main, sliced in parts for table in (*main, *(one.table() for one in sliced))]
    overview = overview_table(contests, p_values)
    opening = [overview] if len(contests) > 1 else []  # Of one data set it would only repeat the next table.
    swept = [contest for contest in contests if swept_setting(contest)]
    sweep = sweep_plot(swept) if swept else None
    files = {
        "results.csv": as_csv(rows),
        "results.md": "\n".join(map(as_markdown, [*opening, *tables])),
        "results.tex": "\n".join(map(as_latex, [overview, *tables])),
        "report.html": render_page(opening, sweep, parts),
    }
    for name, text in files.items():
        write_text(folder / name, text)
    if sweep:
        with replacing(folder / "sweep.png") as draft:
            draft.write_bytes(sweep)
    return pd.DataFrame(rows), [table for _, main, _ in parts for table in main]


def _main_tables(contest: Contest, p_values: PValues) -> list[Table]:
    tables = [accuracy_table(contest, p_values)]
    if contest.plain_selves:
        tables.append(reranker_table(contest, p_values))
    if swept_setting(contest):
        tables.append(sweep_table(contest))
    return [*tables, cost_table(contest)]
