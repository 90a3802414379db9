"""What every registered model must do."""

import shutil

import pytest
import torch
from planted import as_ids, lists_in, read, scores_of, trainer_for

from recbole_macl import Recommender, UserError, train
from recbole_macl.models.scorer import Ability
from recbole_macl.ranking.lists import examples_for
from recbole_macl.settings.registry import model_names, own_models

TRAINED = [*own_models(), "GRU4Rec", "STAMP", "CORE", "BERT4Rec", "RepeatNet", "own_model:Markov"]
SHORT = {"epochs": 5, "MAX_ITEM_LIST_LENGTH": 6}
SLOW_START = {"epochs": 25, "stopping_step": 25, "rate_decay": 1, "learning_rate": 0.003, "n_layers": 1}


RERANKED = [f"{name} reranked" for name in ("SKNN", "SASRec", "UniSRec", "RepeatNet", "own_model:Markov")]


@pytest.fixture(scope="module", params=TRAINED + RERANKED)
def run(request, shop, tmp_path_factory):
    model, _, reranked = request.param.partition(" ")
    given = shop | SHORT | (SLOW_START if model == "BERT4Rec" else {}) | ({"rerank": True} if reranked else {})
    run = train(**given, model=model, output=tmp_path_factory.mktemp("run"))
    assert run.metrics["reranked"] == (bool(reranked) or model == "MACLPlus")
    return run


def test_it_learns_a_planted_pattern(run):
    chance = 10 / 120
    if run.metrics["model"] in ("Pop", "Repeat"):  # Neither can see which item follows which.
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
    width = None if Ability.ANY_WIDTH in model.abilities else 6
    crowd = [[5, 6], [4, 5, 6, 7, 8, 9], [5, 6, 7], *([item] for item in range(1, 100))]
    alone = scores_of(model, crowd[:1], width)[0]
    torch.testing.assert_close(scores_of(model, crowd, width)[0], alone, atol=2e-4, rtol=1e-4)
    torch.testing.assert_close(scores_of(model, crowd[:1], 6)[0], alone, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("model", sorted(set(model_names()) - set(TRAINED)))
def test_other_recbole_models_run_by_name(model, shop):
    trainer = trainer_for(read(shop), True, model=model, epochs=1, prefixes=False, MAX_ITEM_LIST_LENGTH=6)
    trainer.model.train()
    batch = trainer._completed(next(examples_for(trainer.model, trainer.data.sessions).batches(128)))
    losses = []
    for _ in range(20):  # It can learn one batch by heart.
        losses.append(trainer.model.calculate_loss(batch))
        losses[-1].backward()
        trainer.optimizers[0].step()
        trainer.optimizers[0].zero_grad()
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("model", ["UniSRec", "AlphaFuse"])
def test_a_model_of_text_refuses_to_run_without_it(model, shop):
    with pytest.raises(UserError, match="needs item text"):
        train(**shop, model=model, modalities="image")
