import inspect

import own_model
import pytest

import recbole_macl
from recbole_macl import Recommender, compare, train
from recbole_macl.cli.stub import STUB, stub_text
from recbole_macl.settings.registry import find_model, own_models
from recbole_macl.settings.train import TrainSettings
from recbole_macl.settings.verbs import VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_a_verbs_signature_names_its_settings(verb):
    assert VERBS[verb].settings.model_fields.keys() - {"options"} <= set(
        inspect.signature(getattr(recbole_macl, verb)).parameters
    )


def test_the_stub_for_editors_is_current():
    assert STUB.read_text(encoding="utf-8") == stub_text(), "Run `make docs`."


@pytest.mark.parametrize("name", own_models())
def test_a_model_has_a_default_for_each_of_its_options_and_no_other(name):
    entry = find_model(name)
    defaults = entry.defaults.keys() - TrainSettings.model_fields.keys()
    if entry.options.__name__ == "RecBoleOptions":
        assert entry.load().__module__.endswith(".stock")
    else:
        assert defaults == entry.options.model_fields.keys()


def test_a_class_stands_for_its_name(shop):
    class Local(own_model.Markov):
        pass

    run = train(**shop, model=Local, epochs=3, embedding_size=16)
    assert run.metrics["test"]["hit@10"] > 0.7 and isinstance(Recommender.load(run.folder).model.model, Local)
    results = compare(**shop, models=[own_model.Markov, "Pop"], epochs=1).results
    assert results["model"].tolist() == ["own_model:Markov", "Pop"]
