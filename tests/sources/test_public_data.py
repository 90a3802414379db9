"""The counts that are known for public data."""

import csv
from collections import defaultdict
from itertools import chain

import pandas as pd
import pytest
from planted import as_ids, read

from recbole_macl import convert
from recbole_macl.settings.train import TrainSettings
from recbole_macl.workflows.named_data import open_dataset

HM = {"user_col": "customer_id", "item_col": "article_id", "time_col": "t_dat", "session_gap": "day", "repeats": "keep"}


def converted(**given):
    convert(dataset="public", modalities="none", show_progress=False, **given)
    return read({"data_path": "atomic_data", "dataset": "public"})


def counts(dataset):
    return tuple(dataset.manifest[name] for name in ("sessions", "items", "interactions"))


@pytest.mark.parametrize(
    ("name", "table_1"),
    [("cellphones", (46259, 10213, 142228)), ("grocery", (48040, 7877, 165365)), ("instacart", (52926, 12616, 500131))],
)
def test_the_named_data_sets_match_table_1(public_data, name, table_1):
    dataset = open_dataset(TrainSettings.resolve({"dataset": name, "raw_path": public_data / "macl-release"}))
    everything = dataset.sessions_up_to("test")
    assert counts(dataset) == (len(everything), len(dataset.catalogue), len(everything.items)) == table_1


@pytest.mark.parametrize(
    ("events", "given", "expected"),
    [
        ("hm-week/transactions.csv.gz", HM, (48076, 7413, 194836)),
        ("hm-week/transactions.csv.gz", HM | {"min_item_count": 1}, (51569, 17228, 214737)),
        ("instacart-sample", {"format": "instacart"}, (17389, 6444, 162687)),
        ("amazon-2018/Gift_Cards_5.json.gz", {"format": "amazon"}, (600, 147, 2327)),
        ("beauty/Beauty.txt", {"format": "sequences"}, (22363, 12101, 198502)),
    ],
)
def test_counts(public_data, events, given, expected):
    assert counts(converted(events=public_data / events, **given)) == expected


def test_leave_one_out_holds_back_the_last_two_items(public_data):
    dataset = converted(events=public_data / "beauty/Beauty.txt", format="sequences")
    assert [as_ids(dataset, split)["1"] for split in ("train", "valid", "test")] == [
        list("123"),
        list("1234"),
        list("12345"),
    ]
    assert len(dataset.sessions_up_to("valid").items) == 198502 - 22363


def test_amazons_ratings_are_read_without_a_header(public_data):
    ratings = public_data / "amazon-2018/Magazine_Subscriptions.head.csv"
    items_of = defaultdict(list)
    for item, user, *_ in csv.reader(ratings.read_text().splitlines()):
        items_of[user].append(item)
    kept = [items for items in items_of.values() if len(items) > 1]
    dataset = converted(events=ratings, format="amazon", min_item_count=1, session_gap="9999d", split="1,1,1")
    assert set(dataset.catalogue.ids) == set(chain(*kept)) and counts(dataset)[0] == len(kept)


def test_instacart_can_be_sampled_and_has_names(public_data):
    dataset = converted(events=public_data / "instacart-sample", format="instacart", sample=0.2, min_item_count=1)
    assert counts(dataset)[0] == pytest.approx(0.2 * 17900, rel=0.06)
    assert dataset.catalogue.titles[dataset.catalogue.ids.index("24852")] == "Banana"


@pytest.mark.parametrize(
    ("events", "items"),
    [
        ("amazon-2018/Magazine_Subscriptions_5.json.gz", "amazon-2018/meta_Magazine_Subscriptions.json.gz"),
        ("amazon-2018/Gift_Cards_5.json.gz", "amazon-2018/meta_Gift_Cards.json.gz"),
    ],
)
def test_amazon_titles_are_clean(public_data, events, items):
    given = {"events": public_data / events, "items": public_data / items, "session_gap": "9999d", "split": "1,1,1"}
    titles = converted(format="amazon", min_item_count=1, **given).catalogue.titles
    assert any(titles)
    assert not [title for title in titles if any(mark in title for mark in ("getTime", "<span", "&amp;"))]


def test_raw_diginetica_matches_pandas_session_by_session(public_data):
    path = public_data / "click-samples/diginetica-views.csv.gz"
    log = pd.read_csv(path, sep=";", dtype={"session_id": str, "item_id": str}).sort_values(["eventdate", "timeframe"])
    log = log[log["item_id"].map(log["item_id"].value_counts()) >= 5]
    expected = {name: items for name, items in log.groupby("session_id")["item_id"].agg(list).items() if len(items) > 1}
    dataset = converted(events=path, repeats="keep", max_session_length=1000)
    assert as_ids(dataset, "train") | as_ids(dataset, "valid") | as_ids(dataset, "test") == expected


def test_raw_otto_keeps_its_types(public_data):
    dataset = converted(events=public_data / "click-samples/otto.jsonl", min_item_count=1)
    assert dataset.event_types == ["clicks", "carts", "orders"]
    assert counts(dataset)[0] == 18  # Two of the twenty have one item. The longest, which last weeks, are no crawlers.
