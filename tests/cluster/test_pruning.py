from types import SimpleNamespace

from recbole_macl.cluster.pruning import Pruner


def test_a_spared_trial_goes_on_where_its_equal_is_stopped():
    pruner, decisions = Pruner(lambda config: config == {"name": "defaults"}), []
    pruner.set_search_properties("score", "max")
    for name, score in (("quick", 0.15), ("defaults", 0.13), ("other", 0.13)):
        trial = SimpleNamespace(trial_id=name, config={"name": name})
        pruner.on_trial_add(None, trial)
        decisions.append(pruner.on_trial_result(None, trial, {"epoch": 1, "score": score}))
    assert decisions == ["CONTINUE", "CONTINUE", "STOP"]
