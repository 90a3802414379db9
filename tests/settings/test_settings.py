from pathlib import Path

import pytest
import recbole

from recbole_macl import UserError
from recbole_macl.settings.base import read_yaml
from recbole_macl.settings.registry import find_model, own_models
from recbole_macl.settings.space import points, search_space
from recbole_macl.settings.study import CompareSettings, TuneSettings
from recbole_macl.settings.train import TrainSettings

resolve = TrainSettings.resolve


def test_flags_beat_files_beat_the_preset_beat_the_defaults():
    Path("a.yaml").write_text("preset: paper\nlearning_rate: 1e-2\nepochs: 7\n")
    settings = resolve({"config_files": "a.yaml", "epochs": "9"})
    assert (settings.epochs, settings.learning_rate, settings.train_batch_size, settings.seed) == (9, 0.01, 100, 2020)
    assert (settings.prefixes, settings.options["encoder"], settings.options["id_dropout"]) == (False, "sasrec", 0)


def test_a_named_data_sets_defaults_yield_to_a_preset_and_pass_other_models_by():
    given = (
        {},
        {"dataset": "grocery"},
        {"dataset": "grocery", "preset": "paper"},
        {"dataset": "grocery", "model": "Pop"},
    )
    encoders = [TrainSettings.resolve(one).options.get("encoder") for one in given]
    assert encoders == ["sasrec", "attention", "sasrec", None]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"learnig_rate": 1}, "Did you mean learning_rate"),
        ({"epochs": 0}, "epochs=0"),
        ({"learning_rate": "1/2"}, "valid number"),
        ({"learning_rate": "nan"}, "finite"),
        ({"model": "SASRek"}, "Did you mean SASRec"),
        ({"model": "SKNN", "n_heads": 2}, "does not take n_heads"),
        ({"model": "os:getcwd"}, "not a subclass"),
        ({"encoder": "sasrek"}, "Did you mean sasrec"),
        ({"n_heads": 7}, "multiple"),
        ({"valid_metric": "MRR@5"}, "topk"),
        ({"dataset": "../x"}, "plain folder name"),
        ({"eval_args": "{mode: uni100}"}, "whole catalogue"),
        ({"model": "GRU4Rec", "num_layers": "open('ran', 'w')"}, "valid integer"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(UserError, match=message):
        resolve(given)
    assert not Path("ran").exists()


def test_each_standard_recbole_key_is_honoured_or_refused_with_a_reason():
    folder = Path(recbole.__file__).parent / "properties"
    refused = []
    for key, value in (read_yaml(folder / "overall.yaml") | read_yaml(folder / "dataset/sample.yaml")).items():
        try:
            resolve({key: value, "valid_metric": "MRR@10"})
        except UserError as error:
            refused.append(str(error))
    assert refused and [message for message in refused if "cannot be honoured" not in message] == []


def test_names_ignore_case_and_hyphens():
    assert [find_model(name).name for name in ("sr-gnn", "vsknn", "macl_ADP")] == ["SRGNN", "V-SKNN", "MACL-adp"]


@pytest.mark.parametrize("model", [*own_models(), "GRU4Rec"])
def test_stored_settings_and_every_searched_point_are_valid(model):
    base, search = resolve({"model": model}), TuneSettings.resolve({"trials": 8})
    assert resolve(base.flat()) == base == TrainSettings.restore(base.flat())
    trials = [resolve(base.flat() | point) for point in points(search, search_space(search, base, {}), base)]
    assert len({repr(trial.flat()) for trial in trials}) == (1 if model in ("Pop", "Repeat") else 8)
    assert trials[0] == base


def test_compare_hands_each_option_to_the_models_that_take_it():
    how, rest = CompareSettings.split({"models": "sknn,macl", "n_heads": 2, "epochs": 3, "MACL.epochs": 4})
    sknn, macl = (resolve(values) for values in how.plan(rest).values())
    assert (sknn.epochs, macl.epochs, macl.options["n_heads"]) == (3, 4, 2)
