from dataclasses import replace

import numpy as np
import pytest
from planted import as_ids, lists_in, read, ring, write

from recbole_macl import UserError, compare, train
from recbole_macl.evaluation.significance import intervals


def test_every_prefix_is_scored_and_listed(shop):
    run = train(**shop, model="SKNN", targets="all", exclude_seen=False)
    lists, sessions = lists_in(run.folder / "test_top.csv"), as_ids(read(shop), "test")
    targets = {f"{name}:{at}": items[at] for name, items in sessions.items() for at in range(1, len(items))}
    assert list(lists) == list(targets) and run.metrics["targets"] == "all"
    hits = np.mean([target in lists[name][:10] for name, target in targets.items()])
    assert 0 < hits == pytest.approx(run.metrics["test"]["hit@10"])


def test_a_comparison_scores_the_same_prefixes(shop):
    comparison = compare(**shop, models="SKNN,Pop", targets="all")
    assert comparison.tables[0].rows[0][1].text.startswith(f"{100 * comparison.results['hit@10'][0]:.2f}")
    assert "prefixes of 60 sessions" in comparison.tables[0].note


def test_copies_of_a_session_do_not_narrow_an_interval():
    hits = (np.arange(400) % 2)[:, None]
    grouped = intervals([hits.repeat(9, 0)], np.arange(400).repeat(9))[0]
    assert grouped == pytest.approx(intervals([hits])[0], abs=1e-6)
    assert np.ptp(intervals([hits.repeat(9, 0)])[0]) < np.ptp(grouped) / 2


def test_leave_one_out_refuses_every_prefix(tmp_path):
    named = write(tmp_path / "shop", replace(ring(), manifest={"leave_one_out": True}))
    with pytest.raises(UserError, match="leave-one-out"):
        train(**named, model="Pop", targets="all")
