"""A RecBole user's own YAML file and flat data set."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from planted import as_ids, python, snapshot

from recbole_macl import Recommender, UserError, train
from recbole_macl.settings.train import TrainSettings
from recbole_macl.workflows.named_data import open_dataset

YAML = """
USER_ID_FIELD: customer
ITEM_ID_FIELD: product
TIME_FIELD: when
RATING_FIELD: rating
field_separator: "\\t"
load_col: {inter: [customer, product, rating, when], item: [product, shelf]}
rm_dup_inter: first
val_interval: {rating: "[2,inf)", shelf: [open]}
user_inter_num_interval: "[2,inf)"
item_inter_num_interval: "(5,100]"
MAX_ITEM_LIST_LENGTH: 20
train_neg_sample_args: ~
loss_type: CE
eval_args: {split: {LS: valid_and_test}, group_by: user, order: TO, mode: full}
metrics: [Recall, MRR, NDCG, Hit]
topk: [10]
valid_metric: NDCG@10
metric_decimal_place: 4
eval_step: 1
stopping_step: 10
checkpoint_dir: saved
gpu_id: '0'
show_progress: False
"""


@pytest.fixture
def files():
    """Shuffled rows in RecBole's default folder. Each customer walks round a ring of products."""
    generator, rows = np.random.default_rng(0), []
    for customer in range(80):
        start = generator.integers(40)
        for step in [*range(generator.integers(1, 10)), 0]:
            rows.append((f"c{customer}", f"p{(start + step) % 40}", generator.integers(1, 9), len(rows)))
    folder = Path("dataset/mine")
    folder.mkdir(parents=True)
    events = pd.DataFrame(rows, columns=["customer:token", "product:token", "rating:float", "when:float"])
    events.sample(frac=1, random_state=0).to_csv(folder / "mine.inter", sep="\t", index=False)
    shelves = "".join(f"p{item}\t{'open' if item % 20 else 'closed'}\n" for item in range(39))
    (folder / "mine.item").write_text("product:token\tshelf:token\n" + shelves)
    Path("mine.yaml").write_text(YAML)
    return {"dataset": "mine", "config_files": "mine.yaml"}


def test_the_examples_of_each_split_are_those_of_recbole_itself(files):
    code = """
import json, recbole_macl
from recbole.config import Config
from recbole.data import create_dataset
recbole_macl.plug_in()
dataset = create_dataset(Config(recbole_macl.MACL, "mine", ["mine.yaml"]))
names = dataset.field2id_token["product"]
rows = lambda part: zip(part.inter_feat["product_list"].tolist(), part.inter_feat["product"].tolist())
splits = [[[names[i] for i in [*items, target] if i] for items, target in rows(part)] for part in dataset.build()]
print(json.dumps([sorted(names[1:]), *map(sorted, splits)]))
"""
    dataset = open_dataset(TrainSettings.resolve(files))
    sessions, valid, test = (sorted(as_ids(dataset, split).values()) for split in ("train", "valid", "test"))
    prefixes = sorted(items[:end] for items in sessions for end in range(2, len(items) + 1))
    assert [dataset.catalogue.ids, prefixes, valid, test] == json.loads(python(code).splitlines()[-1])
    assert len(valid) < len(test) < len(sessions) < 80 and len(dataset.catalogue) < 37


def test_they_train_as_they_are_and_stay_untouched(files):
    before = snapshot("dataset")
    with pytest.warns(UserWarning, match="V-SKNN does not take embedding_size"):
        run = train(**files, model="V-SKNN", embedding_size=64)
    assert run.metrics["test"]["recall@10"] > 0.7 and snapshot("dataset") == before
    assert "p7" in Recommender.load(run.folder).recommend(["p5", "p6"], k=5)
    assert train(config_files=run.folder / "settings.yaml").metrics["test"] == run.metrics["test"]
    with pytest.raises(UserError, match="cannot be resumed"):
        train(resume=run.folder, user_inter_num_interval="[5,inf)")


def test_recboles_keys_make_ml_100k_recboles_own():
    dataset = open_dataset(TrainSettings.resolve({"dataset": "ml-100k", "item_inter_num_interval": "[5,inf)"}))
    assert (len(dataset.test), len(dataset.catalogue), len(dataset.test.items)) == (943, 1349, 99_287)


def test_all_that_cannot_be_kept_is_listed_at_once(files):
    wrong = {"eval_args": {"split": {"RS": [8, 1, 1]}, "order": "RO", "mode": "uni100"}, "eval_step": 5, "epochs": 0}
    wrong |= {"user_inter_num_interval": 5, "learnig_rate": 1, "tpok": 5, "loss_type": "BPR"}
    Path("mine.yaml").write_text(yaml.safe_dump(yaml.safe_load(YAML) | wrong))
    with pytest.raises(UserError) as refusal:
        train(**files)
    for key in ("eval_args.split", "eval_args.order", "eval_args.mode", *wrong):
        assert key in str(refusal.value)


def test_a_converted_data_set_refuses_only_the_filters_and_the_split(files, shop):
    with pytest.raises(UserError) as refusal:
        train(**files | shop)
    refused = {line.split()[1].partition("=")[0] for line in str(refusal.value).splitlines()}
    counts = {"user_inter_num_interval", "item_inter_num_interval"}
    assert refused == {"rm_dup_inter", "val_interval", "eval_args.split", *counts}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("user_id:token\titem:token\n1\t2\n", "no column item_id or timestamp"),
        ("user_id:token\titem_id:token\ttimestamp:float\n1\t2\tnoon\n", "must hold numbers"),
        ("user_id:token\titem_id:token\ttimestamp:float\n1\t2\t\n", "order is unknown"),
        ("user_id:token\titem_id:token\ttimestamp:float\n", "has four events"),
        ("", "Cannot read"),
    ],
)
def test_a_bad_flat_file_is_named(files, rows, message):
    Path("dataset/mine/mine.inter").write_text(rows)
    with pytest.raises(UserError, match=message):
        train(dataset="mine", model="Pop")


def test_log_wandb_writes_each_epoch_and_the_test_offline(shop, tmp_path, monkeypatch):
    import wandb

    places = {f"WANDB_{kind}_DIR": str(tmp_path / kind) for kind in ("CACHE", "CONFIG", "DATA")}
    for name, value in ({"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"} | places).items():
        monkeypatch.setenv(name, value)
    try:
        run = train(**shop, model="own_model:Markov", epochs=2, log_wandb=True, wandb_project="my-shop")
    finally:
        wandb.teardown()
    (record,) = run.folder.glob("wandb/offline-run-*/*.wandb")
    written = record.read_bytes()
    assert b"my-shop" in written and written.count(b"valid/hit@20") >= 2
    assert b"test/mrr@20" in written and repr(run.metrics["test"]["mrr@20"]).encode() in written


def test_wandb_is_needed_only_when_it_is_asked_for(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert train(**shop, model="Pop").metrics["test"]
    with pytest.raises(UserError, match="pip install"):
        train(**shop, model="Pop", log_wandb=True)
