import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planted import ring, rows_of, write
from playwright.sync_api import sync_playwright

from recbole_macl import UserError, compare
from recbole_macl.report.tables import Cell, Table, as_csv, as_latex, as_markdown
from recbole_macl.settings.base import PROPS, props, read_yaml
from recbole_macl.settings.study import CompareSettings
from recbole_macl.settings.train import TrainSettings

TITLE = "</figcaption><script>document.title='ran'</script><img src=x> & $5"
MODELS = {"models": "MACL,SKNN,Pop,own_model:Markov", "fault": "raise", "seeds": "1,2", "epochs": 2}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder, dataset = tmp_path_factory.mktemp("compare"), ring(titles=[TITLE] * 120)
    Image.new("RGB", (30, 40), "red").save(folder / "red.png")
    dataset = replace(dataset, catalogue=replace(dataset.catalogue, images=[str(folder / "red.png")] * 120))
    return write(folder / "shop", dataset) | MODELS | {"output": folder / "out"}


@pytest.fixture(scope="module")
def comparison(given):
    return compare(**given)


def test_results_have_a_row_a_run_and_show_the_failure(comparison):
    rows = rows_of(comparison.folder / "results.csv")
    assert list(rows[0])[:7] == ["dataset", "model", "seed", "hit@10", "mrr@10", "hit@20", "mrr@20"]
    assert [row["status"] for row in rows] == ["ok"] * 6 + ["failed"] * 2
    assert "broken on purpose" in rows[-1]["error"]
    table = {row[0].text: row[1:] for row in comparison.tables[0].rows}
    macl, sknn = ([100 * float(row["mrr@20"]) for row in rows[at : at + 2]] for at in (0, 2))
    assert table["MACL"][3].text.startswith(f"{np.mean(macl):.2f} ± {np.std(macl, ddof=1):.2f}")
    assert table["MACL over SKNN"][3].text.startswith(f"{np.mean(macl) / np.mean(sknn) - 1:+.1%}")
    assert {table["MACL"][3].place, table["SKNN"][3].place} == {1, 2}
    assert table["Pop"][2].text.endswith("*") and table["own_model:Markov"][0].text == "failed"
    assert r"\textbf{" in (comparison.folder / "results.tex").read_text()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two data sets, a sweep, and one model both with and without the reranker. Some targets of one are repeats."""
    folder, test = tmp_path_factory.mktemp("study"), ring().test
    items = test.items.copy()
    items[test.offsets[1:21] - 1] = items[test.offsets[:20]]
    write(folder / "other", ring(seed=1))
    given = write(folder / "shop", replace(ring(), test=replace(test, items=items))) | {"dataset": "shop,other"}
    how = {"models": "own_model:Markov,Repeat", "Repeat.rerank": "both", "sweep": "embedding_size=1,16"}
    return compare(**given, **how, seeds="1,2", epochs=1, exclude_seen=False, output=folder / "out")


def cells_of(comparison, title):
    (table,) = (table for table in comparison.tables if table.title == title)
    return [dict(zip(table.columns, (cell.text for cell in row), strict=True)) for row in table.rows]


def test_a_sweep_runs_each_value_and_gives_intervals_over_seeds(study):
    runs = study.results.query("dataset == 'other' and embedding_size == '16'")
    assert {read_yaml(study.folder / run / "settings.yaml")["embedding_size"] for run in runs["run"]} == {16}
    rows = cells_of(study, "Sensitivity to embedding_size on other")
    assert [row["embedding_size"] for row in rows] == ["1", "16", "-", "-"]
    one, other = runs["mrr@20"] * 100
    mean, margin = (one + other) / 2, 12.7062 * abs(one - other) / 2  # Student's t with one degree of freedom.
    assert margin and rows[1]["MRR@20, test"] == f"{mean:.2f} ({mean - margin:.2f} to {mean + margin:.2f})"
    assert Image.open(study.folder / "sweep.png").width > 1000


def test_a_reranked_model_is_paired_with_its_plain_self(study):
    plain, reranked = study.results.query("dataset == 'other' and model == 'Repeat'").groupby("rerank")["hit@20"].mean()
    (row,) = cells_of(study, "What the reranker adds on other")
    assert (row["Model"], row["Prec@20, plain"]) == ("Repeat", f"{plain * 100:.2f}")
    assert reranked > 2 * plain and row["Prec@20, gain"] == f"{reranked / plain - 1:+.1%} (p < 0.001)"


def test_scores_on_non_repeats_leave_out_the_repeated_targets(study):
    run = study.results.query("dataset == 'shop' and model == 'Repeat' and not rerank").iloc[0]
    assert run["non_repeat_hit@20"] == pytest.approx((run["hit@20"] * 60 - 20) / 40)
    row = cells_of(study, "Accuracy on shop")[2]
    assert row["Model"] == "Repeat" and row["Prec@20, non-repeats"].startswith(f"{run['non_repeat_hit@20'] * 100:.2f}")


def test_the_latex_opens_with_one_table_across_the_data_sets(study):
    first = (study.folder / "results.tex").read_text().split(r"\end{table*}")[0]
    assert r" & \multicolumn{4}{c}{shop} & \multicolumn{4}{c}{other} \\" in first
    (line,) = (line for line in first.splitlines() if line.startswith("Repeat + reranker &"))
    means = (
        study.results.query("rerank").groupby("dataset", sort=False)[["hit@10", "mrr@10", "hit@20", "mrr@20"]].mean()
    )
    assert re.findall(r"\d+\.\d+", line) == [f"{value * 100:.2f}" for value in means.to_numpy().ravel()]
    assert "| shop Prec@10 |" in (study.folder / "results.md").read_text()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sweep": "session_weight"}, "one setting and its values"),
        ({"sweep": "sesion_weight=1,2"}, "Did you mean session_weight"),
        ({"sweep": "session_weight=1,-1"}, "session_weight=-1"),
        ({"sweep": "targets=last,all"}, "scored alike"),
        ({"sweep": "session_weight=1,2", "MACL.session_weight": 3}, "is swept"),
        ({"models": "tuned", "dataset": "shop"}, "not for shop"),
    ],
)
def test_a_mistake_is_named_before_any_run(given, message):
    with pytest.raises(UserError, match=message):
        compare(**{"models": "MACL,SKNN"} | given)
    assert not list(Path.cwd().iterdir())


@pytest.mark.parametrize("dataset", [path.stem for path in (PROPS / "tuned").glob("*.yaml")])
def test_one_word_names_the_stored_winners_and_a_flag_still_beats_them(dataset):
    how, rest = CompareSettings.split({"models": "tuned,Pop", "dataset": dataset, "SKNN.neighbours": 7})
    plan = {entrant.model: TrainSettings.resolve(values).flat() for (_, entrant), values in how.plan(rest).items()}
    winners = props(f"tuned/{dataset}")
    winners["SKNN"]["neighbours"] = 7
    assert list(plan) == [*winners, "Pop"] and plan["Pop"]["preset"] is None
    assert {model: {key: plan[model][key] for key in winner} for model, winner in winners.items()} == winners
    with pytest.raises(UserError, match="Pop was not tuned"):
        TrainSettings.resolve({"model": "Pop", "dataset": dataset, "preset": "tuned"})


def test_runs_are_reused_only_for_the_same_data_and_settings(tmp_path):
    given = write(tmp_path / "shop", ring()) | {"models": "SKNN,Pop", "output": "out"}

    def seconds(**changes):
        return compare(**given | changes).results["total_seconds"].to_numpy()

    first = seconds()
    assert (seconds(neighbours=3) == first).tolist() == [False, True]
    write(tmp_path / "shop", ring(seed=1))
    assert (seconds() != first).all()


def test_a_comparison_in_which_all_fail_is_an_error(shop):
    with pytest.raises(UserError, match="Every run failed"):
        compare(**shop, models="own_model:Markov", fault="raise")


def test_text_stays_text_in_every_format():
    table = Table("t", ["c"], [[Cell(r"a|b <i>_ \input{x} 5% &")]])
    assert r"| a\|b \<i\>\_ \\input{x} 5% \& |" in as_markdown(table)
    assert r"\_ \textbackslash{}input\{x\} 5\% \&" in as_latex(table)
    assert as_csv([{"text": "=1+1", "number": -1}]) == "text,number\n'=1+1,-1\n"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_report_in_a_browser(comparison):
    copy = shutil.copy(comparison.folder / "report.html", Path.cwd())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(viewport={"width": 420, "height": 800}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(Path(copy).as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [Path(copy).as_uri()]
        assert page.title() == "Comparison on shop" and page.locator("script").count() == 0
        assert page.locator("figcaption").first.text_content() == TITLE
        assert page.locator("img.plot").count() == 8 and page.locator("figure img").first.is_visible()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        figures = page.locator("details", has_text="Figures").first
        assert not figures.locator("table").is_visible()
        figures.locator("summary").click()
        assert "history length" in figures.locator("caption").inner_text()
