"""A limit on the size of files makes real writes fail half way, in whichever library does them."""

import resource
from pathlib import Path

import pytest
from planted import flags, snapshot

from recbole_macl.cli.main import main

LOG = "session_id,item_id\n" + "".join(f"{n},{(n + step) % 50}\n" for n in range(1000) for step in range(3))


@pytest.mark.parametrize("verb", ["convert", "compare", "recommend", "export"])
def test_a_write_that_fails_is_one_line_and_leaves_earlier_results_whole(verb, shop, macl_run, capsys):
    Path("log.csv").write_text(LOG)
    given = {
        "convert": {"dataset": "shop", "events": "log.csv", "data_path": "out"},
        "compare": shop | {"models": "Pop", "output": "out"},
        "recommend": {"run": macl_run.folder, "sessions": "log.csv", "output": "out/top.csv"},
        "export": {"run": macl_run.folder, "output": "out/onnx"},
    }[verb]
    assert main([verb, *flags(**given)]) == 0
    before, usual = snapshot(Path("out")), resource.getrlimit(resource.RLIMIT_FSIZE)
    capsys.readouterr()
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())) - 1, usual[1]))
    try:
        status = main([verb, *flags(**given)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert status != 0 and "too large" in capsys.readouterr().err.strip().splitlines()[-1]
    assert snapshot(Path("out")) == before
