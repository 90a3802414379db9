"""What every registered model must do."""

import shutil

import pytest
import torch
from planted import as_ids, lists_in, read, scores_of, trainer_for

from recbole_macl import Recommender, UserError, train
from recbole_macl.settings.registry import model_names, own_models

TRAINED = [*own_models(), "GRU4Rec", "STAMP", "CORE", "BERT4Rec", "RepeatNet", "own_model:Markov"]
SHORT = {"epochs": 5, "MAX_ITEM_LIST_LENGTH": 6}
SLOW_START = {"epochs": 25, "stopping_step": 25, "rate_decay": 1, "learning_rate": 0.003, "n_layers": 1}


@pytest.fixture(scope="module", params=TRAINED)
def run(request, shop, tmp_path_factory):
    given = shop | SHORT | (SLOW_START if request.param == "BERT4Rec" else {})
    return train(**given, model=request.param, output=tmp_path_factory.mktemp("run"))


def test_it_learns_a_planted_pattern(run):
    chance = 10 / 120
    if run.metrics["model"] == "Pop":
        assert run.metrics["test"]["hit@10"] < 2 * chance
    else:
        assert run.metrics["test"]["hit@10"] > 0.7


def test_a_copy_of_its_folder_gives_the_stored_lists(run, shop, tmp_path):
    shutil.copytree(run.folder, tmp_path / "copy")
    sessions = as_ids(read(shop), "test")
    lists = Recommender.load(tmp_path / "copy").recommend_batch([items[:-1] for items in sessions.values()])
    assert dict(zip(sessions, lists, strict=True)) == lists_in(run.folder / "test_top.csv")


def test_scores_ignore_the_rest_of_the_batch_and_the_padding(run):
    model = Recommender.load(run.folder).model
    width = None if getattr(model, "any_width", False) else 6
    crowd = [[5, 6], [4, 5, 6, 7, 8, 9], [5, 6, 7], *([item] for item in range(1, 100))]
    alone = scores_of(model, crowd[:1], width)[0]
    torch.testing.assert_close(scores_of(model, crowd, width)[0], alone, atol=2e-4, rtol=1e-4)
    torch.testing.assert_close(scores_of(model, crowd[:1], 6)[0], alone, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("model", sorted(set(model_names()) - set(TRAINED)))
def test_other_recbole_models_run_by_name(model, shop):
    trainer = trainer_for(read(shop), True, model=model, epochs=1, prefixes=False, MAX_ITEM_LIST_LENGTH=6)
    assert trainer.history[0]["valid"]["hit@20"] > 0


def test_unisrec_refuses_to_run_without_text(shop):
    with pytest.raises(UserError, match="needs item text"):
        train(**shop, model="UniSRec", modalities="image")
