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
