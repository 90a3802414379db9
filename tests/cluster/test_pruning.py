from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recbole_macl.cluster.pruning import Pruner
from recbole_macl.settings.study import TuneSettings


def epochs_run(**curves):
    """The trials run one after another, each for ten epochs unless it is stopped."""
    pruner, counts = Pruner(lambda config: config == "defaults"), []
    for name, curve in curves.items():
        trial, rule = SimpleNamespace(trial_id=name, config=name), {"most_epochs": 10, "patience": 2, "over": False}
        for epoch, score in enumerate(curve, 1):
            if pruner.on_trial_result(None, trial, rule | {"epoch": epoch, "score": score}) == "STOP":
                break
        counts.append(epoch)
    return counts


def test_a_slow_learner_and_the_defaults_go_on_where_a_hopeless_trial_is_stopped():
    epochs = np.arange(1, 11)
    curves = {"quick": [0.19] * 10, "slow": 0.02 * epochs, "hopeless": 0.005 * epochs, "defaults": 0.005 * epochs}
    assert epochs_run(**curves) == [10, 10, 3, 10]


@given(st.lists(st.lists(st.integers(0, 50), min_size=10, max_size=10), min_size=2, max_size=5))
def test_the_winner_is_never_stopped_unless_it_speeds_up(gains):
    curves = np.cumsum([sorted(one, reverse=True) for one in gains], axis=1)
    assert epochs_run(**{str(at): curve for at, curve in enumerate(curves)})[curves[:, -1].argmax()] == 10


def test_a_grid_is_never_pruned():
    assert [TuneSettings.resolve({"search": how}).prunes for how in ("grid", "random")] == [False, True]
