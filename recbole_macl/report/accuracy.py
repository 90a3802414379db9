"""The accuracy tables of a comparison."""

from dataclasses import replace

import numpy as np

from recbole_macl.evaluation.outcomes import HEADLINE, Contest, is_ours
from recbole_macl.evaluation.significance import holm, paired_p_values
from recbole_macl.report.summary import display_name
from recbole_macl.report.tables import Cell, Table, paper_name, place_in
from recbole_macl.settings.entrants import Entrant

LEVEL = 0.01  # The paper's.
AT_20 = "hit@20", "mrr@20"
PValues = dict[tuple[str, Entrant, Entrant, str], float]  # By data set, entrant, what it is set against, and metric.


def corrected_p_values(contests: list[Contest]) -> PValues:
    """Everyone against the data set's reference, and the reranked against their plain selves, corrected together."""
    raw: PValues = {}
    for contest in contests:
        rivals = {plain: [reranked] for reranked, plain in contest.plain_selves.items()}
        if contest.reference and len(contest.finished) > 1:
            rivals[contest.reference] = [other for other in contest.finished if other != contest.reference]
        for base, others in rivals.items():
            for metric in HEADLINE:
                tables = [contest.scores(other, metric) for other in others]
                values = paired_p_values(contest.scores(base, metric), tables, contest.test.sessions)
                raw.update(zip(((contest.name, other, base, metric) for other in others), values, strict=True))
    return dict(zip(raw, holm(list(raw.values())), strict=True))


def _column(
    contest: Contest, metric: str, p_values: PValues, spread: bool = True, only: np.ndarray | None = None
) -> dict[Entrant, Cell]:
    """A cell for each entrant. ``only`` is a mask over the test rows, and such a part of them is not tested."""
    rows = slice(None) if only is None else only
    by_seed = {entrant: contest.scores(entrant, metric)[rows].mean(0) * 100 for entrant in contest.finished}
    means = [values.mean() for values in by_seed.values()]
    cells = {run.entrant: Cell("failed") for run in contest.outcomes}
    for entrant, values in by_seed.items():
        text = f"{values.mean():.2f}" + (f" ± {values.std(ddof=1):.2f}" if spread and len(values) > 1 else "")
        if only is None and contest.reference and entrant != contest.reference:
            text += "*" * (p_values[contest.name, entrant, contest.reference, metric] < LEVEL)
        cells[entrant] = Cell(text, place_in(values.mean(), means))
    return cells


def _gain(contest: Contest, entrant: Entrant, base: Entrant, metric: str, p_values: PValues) -> Cell:
    score, base_score = (contest.scores(one, metric).mean() for one in (entrant, base))
    p = p_values[contest.name, entrant, base, metric]
    return Cell(f"{score / base_score - 1:+.1%} (p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})" if base_score else "-")


def accuracy_table(contest: Contest, p_values: PValues) -> Table:
    columns = {paper_name(metric): _column(contest, metric, p_values) for metric in HEADLINE}
    for metric in AT_20 if contest.non_repeats.any() else ():
        columns[f"{paper_name(metric)}, non-repeats"] = _column(contest, metric, p_values, only=contest.non_repeats)
    rows = [
        [Cell(display_name(run)), *(column[entrant] for column in columns.values())]
        for entrant, run in {run.entrant: run for run in contest.outcomes}.items()
    ]
    reference = contest.reference
    for entrant in contest.finished:
        if is_ours(entrant.model) and reference and entrant != reference:
            gains = [_gain(contest, entrant, reference, metric, p_values) for metric in HEADLINE]
            rows.append([Cell(f"{entrant} over {reference}"), *gains, *[Cell("")] * (len(columns) - len(gains))])
    return Table(f"Accuracy on {contest.name}", ["Model", *columns], rows, _note(contest))


def _note(contest: Contest) -> str:
    seeds, reference = len({run.settings.seed for run in contest.outcomes}), contest.reference
    rows_scored, sessions = len(contest.test.rows), len(contest.dataset.test)
    prefixes = f"all {rows_scored:,} prefixes of " if rows_scored != sessions else ""
    note = f"Test scores in percent on {prefixes}{sessions:,} sessions, "
    note += (
        f"mean ± standard deviation of {seeds} seeds."
        if seeds > 1
        else "one seed, so the tests leave out how seeds vary."
    )
    note += f" Non-repeats are the {contest.non_repeats.mean():.1%} of targets that are not in their history."
    if reference and len(contest.finished) > 1:
        why = "" if is_ours(reference.model) else ", the best baseline on validation"
        note += (
            f" * differs from {reference}{why} (p < {LEVEL}, paired bootstrap over sessions and seeds, Holm-corrected)."
        )
    untuned = dict.fromkeys(run.entrant.model for run in contest.outcomes if run.settings.preset != "tuned")
    if untuned and any(run.settings.preset == "tuned" for run in contest.outcomes):
        note += f" No tuned settings are stored for {', '.join(untuned)}."
    failures = {run.entrant: run.error for run in contest.outcomes if run.error}
    return note + "".join(f" {entrant} failed: {error}" for entrant, error in failures.items())


def reranker_table(contest: Contest, p_values: PValues) -> Table:
    """Each model that ran both with and without the reranker."""
    rows = []
    for reranked, plain in contest.plain_selves.items():
        row = [Cell(str(replace(plain, rerank=plain.reranks_by_default)))]
        for metric in AT_20:
            row += [Cell(f"{contest.scores(one, metric).mean() * 100:.2f}") for one in (plain, reranked)]
            row.append(_gain(contest, reranked, plain, metric, p_values))
        rows.append(row)
    columns = [f"{paper_name(metric)}, {part}" for metric in AT_20 for part in ("plain", "reranked", "gain")]
    return Table(f"What the reranker adds on {contest.name}", ["Model", *columns], rows, "Test scores in percent.")


def overview_table(contests: list[Contest], p_values: PValues) -> Table:
    """The paper's Table 2: the models down the side, and the data sets along the top."""
    columns = [_column(contest, metric, p_values, spread=False) for contest in contests for metric in HEADLINE]
    names: dict[Entrant, set[str]] = {}
    for contest in contests:
        for run in contest.outcomes:
            names.setdefault(run.entrant, set()).add(display_name(run))
    # A remark such as "no content" stays only if it holds on every data set.
    rows = [
        [Cell(min(shown, key=len)), *(column.get(entrant, Cell("-")) for column in columns)]
        for entrant, shown in names.items()
    ]
    note = f"Mean test scores in percent. * differs from the reference in that data set's own table (p < {LEVEL})."
    headings = ["Model", *map(paper_name, HEADLINE * len(contests))]
    return Table("Accuracy on all data sets", headings, rows, note, tuple(contest.name for contest in contests))
