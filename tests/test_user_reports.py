"""Cases in which RecBole's users were hurt. Others are with their topics: serving, metrics, resuming, searching."""

from pathlib import Path

import pandas as pd
import pytest
from planted import as_ids, read, ring, trainer_for

from recbole_macl import Recommender, UserError, convert, recommend, train
from recbole_macl.data.batches import Examples

SHOP = {"data_path": "atomic_data", "dataset": "shop", "show_progress": False}


def by_hand(header, rows):
    Path("atomic_data/shop").mkdir(parents=True, exist_ok=True)
    for split in ("train", "valid", "test"):
        Path(f"atomic_data/shop/shop.{split}.inter").write_text(header + "\n" + rows)


def test_files_split_by_hand_with_no_history_column_are_explained():
    by_hand("session_id:token\titem_id:token\ttimestamp:float", "1\ta\t1\n")
    with pytest.raises(UserError, match=r"no column item_id_list.*convert"):
        train(**SHOP)
    with pytest.raises(UserError, match="--item_col"):
        train(**SHOP, ITEM_ID_FIELD="p_id")


@pytest.mark.parametrize("model", ["SASRec", "GRU4Rec"])
def test_a_history_longer_than_the_limit_with_a_byte_order_mark_and_no_yaml(model):
    by_hand("\ufeffsession_id:token\titem_id_list:token_seq\titem_id:token", '1\t10 2 007\t"a"\n2\t2\t10\n')
    recommender = Recommender.load(
        train(**SHOP, model=model, MAX_ITEM_LIST_LENGTH=2, epochs=1, exclude_seen=False).folder
    )
    assert sorted(recommender.recommend(["10"])) == ['"a"', "007", "10", "2"]
    assert recommender.recommend(["10", "2", "007"]).scores == recommender.recommend(["2", "007"]).scores


def test_close_times_keep_their_order_and_short_sessions_split_whole():
    rows = [
        (n, item, 1700000000 + 100 * n + late) for n in range(100) for item, late in (("c", 30), ("b", 20), ("a", 10))
    ]
    convert(**SHOP, events=pd.DataFrame(rows, columns=["session", "item", "time"]))
    splits = [as_ids(read(SHOP), split) for split in ("train", "valid", "test")]
    assert [len(split) for split in splits] == [70, 20, 10]
    assert splits[0] | splits[1] | splits[2] == {str(n): ["a", "b", "c"] for n in range(100)}


def test_one_very_long_session_widens_nothing_and_loses_nothing():
    rows = [(0, step % 7) for step in range(5000)] + [(n, item) for n in range(1, 20) for item in (1, 2)]
    convert(**SHOP, events=pd.DataFrame(rows, columns=["session", "item"]), crawlers="keep")
    examples = Examples(read(SHOP).train, True, 50)
    assert len(examples) == 4999 + 13
    assert max(batch["item_id_list"].shape[1] for batch in examples.batches(512)) == 50


def test_a_hundred_thousand_sessions_are_scored_from_a_file(macl_run):
    Path("many.txt").write_text("i20 i21\ni50\n" * 50_000)
    recommend(run=macl_run.folder, sessions="many.txt", output="top.csv", k=1)
    top, recommender = pd.read_csv("top.csv"), Recommender.load(macl_run.folder)
    assert top["session_id"].tolist() == list(range(1, 100_001))
    assert (
        top["item_id"].tolist()
        == [*recommender.recommend(["i20", "i21"], 1), *recommender.recommend(["i50"], 1)] * 50_000
    )


def test_the_cpu_can_be_asked_for_in_recboles_way():
    assert trainer_for(ring(), use_gpu=True, gpu_id="").device.type == "cpu"


def test_constant_scores_do_not_find_the_target():
    dataset = ring()
    trainer = trainer_for(dataset, model="Pop")
    trainer.model.counts.fill_(1)
    assert trainer.judge.evaluate(trainer.pipeline, dataset.test)[0]["hit@20"] == pytest.approx(
        (dataset.test.targets <= 20).mean()
    )
