import subprocess
from pathlib import Path

import pytest
from planted import PROGRAM, ROOT, flags, python, ring, write

from recbole_macl.cli.flags import VERBS, parse
from recbole_macl.cli.help import settings_page
from recbole_macl.cli.main import main


def test_flags_are_written_either_way():
    expected = "convert", {"events": "a=b.csv", "min_item_count": "1", "preview": "true"}
    assert parse(["convert", "--events=a=b.csv", "--preview", "--min-item-count", "1"]) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["covert"], "Did you mean convert"),
        (["--epoch=3"], "Did you mean epochs"),
        (["--seed=1", "--seed=2"], "given twice"),
        (["--dataset=celphones"], "Did you mean cellphones"),
        (["--dataset=cellphones"], "no test.txt"),
        (["convert", "--dataset=a"], "--events is needed"),
        (["convert", "--dataset=a", "--events=absent.csv"], "no file absent.csv"),
        (["recommend", "--run=.", "--session=a"], "no run.json"),
        (["compare", "--models=MACL,nothing"], "no model nothing"),
        (["tune", "--search=grids"], "Did you mean grid"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_run(arguments, message, capsys):
    assert main(arguments) == 2
    error = capsys.readouterr().err
    assert message in error and len(error.splitlines()) == 1 and not Path("runs").exists()


def test_help_and_mistakes_load_no_heavy_library():
    code = """
import sys
from recbole_macl.cli.main import main
for verb in sys.argv[1:]:
    assert (main([verb, "--help"]), main([verb, "--mistyped=1"])) == (0, 2)
print({"torch", "pandas", "ray", "numpy"} & set(sys.modules))
"""
    printed = python(code, *VERBS)
    assert printed.endswith("set()\n") and "--learning_rate=" in printed and "--session_gap=" in printed


def test_a_run_says_that_it_had_no_content(shop, capsys):
    assert main(flags(**shop, epochs=1, modalities="none")) == 0
    printed = capsys.readouterr().out
    assert "with no content (contrasting ID views)" in printed and "Prec@20" in printed


def test_a_title_cannot_steer_the_terminal(tmp_path, capsys):
    main(flags(**write(tmp_path / "shop", ring(titles=["[red]a\x1b[2Jb"] * 120)), model="SKNN", output="run"))
    assert main(["recommend", "--run=run", '--session="x,y",nothing', "--k=3"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("[red]a [2Jb") == 3 and "商品" in printed and "Skipped unknown ids: nothing" in printed


def test_the_built_in_data_set_runs_with_its_titles():
    done = subprocess.run([*PROGRAM, "--epochs=1", "--prefixes=false"], capture_output=True, text=True, check=True)
    assert "MACL on ml-100k, with text" in done.stdout
    assert "Toy Story" in Path("atomic_data/ml-100k/ml-100k.item").read_text()


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == settings_page(), "run `make docs`"
