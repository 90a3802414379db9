import json
from pathlib import Path

import pytest
from planted import as_ids, read

from recbole_macl import UserError, convert

REVIEWS = [(f"USER{user}", f"B00000000{item}", 1400000000 + item) for user in range(10) for item in (2, 1)]
OLD_REVIEWS = [json.dumps({"reviewerID": user, "asin": item, "unixReviewTime": time}) for user, item, time in REVIEWS]
EDITIONS = {
    "2014.json": (OLD_REVIEWS, [repr({"asin": "B000000001", "title": "Tea &amp; cake", "categories": [["Food"]]})]),
    "2014.csv": ([f"{u},{i},5.0,{t}" for u, i, t in REVIEWS], [repr({"asin": "B000000001", "title": "Tea & cake"})]),
    "2018.csv": (
        [f"{i},{u},5.0,{t}" for u, i, t in REVIEWS],
        [
            json.dumps({"asin": "B000000001", "title": "var t = new Date().getTime();"}),
            json.dumps({"asin": "B000000001", "title": '<span class="a">Tea &amp; cake</span>', "description": []}),
        ],
    ),
    "2023.jsonl": (
        [json.dumps({"user_id": u, "asin": "VARIANT", "parent_asin": i, "timestamp": t * 1000}) for u, i, t in REVIEWS],
        [json.dumps({"parent_asin": "B000000001", "title": "Tea & cake", "images": [{"hi_res": None}]})],
    ),
}


def converted(name, reviews, metadata, encoding="utf-8"):
    Path(name).write_text("\n".join(["", *reviews]), encoding)
    Path("meta.json").write_text("\n".join(metadata), encoding)
    convert(dataset="shop", format="amazon", events=name, items="meta.json", modalities="none", encoding=encoding)
    return read({"data_path": "atomic_data", "dataset": "shop"})


@pytest.mark.parametrize(("name", "encoding"), [*((name, "utf-8") for name in EDITIONS), ("2018.csv", "utf-16")])
def test_each_edition_gives_the_same_data_set(name, encoding):
    dataset = converted(name, *EDITIONS[name], encoding)
    assert list(as_ids(dataset, "train").values()) == [["B000000001", "B000000002"]] * 7
    assert dataset.catalogue.titles == ["Tea & cake", ""]


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ([], '"{}","{}","5.0","{}"'),
        ([], "{},{},5.0,{},"),
        ([], "{};{};5;{}.0"),
        (["Ratings of 2014"], "{},{},5.0,{}"),
        (["user_id,asin,rating,timestamp"], "{},{},5.0,{}"),
    ],
)
def test_ratings_as_a_spreadsheet_saves_them(top, row):
    dataset = converted("ratings.csv", [*top, *(row.format(*review) for review in REVIEWS)], EDITIONS["2014.csv"][1])
    assert list(as_ids(dataset, "train").values()) == [["B000000001", "B000000002"]] * 7


def test_metadata_is_never_run():
    with pytest.raises(UserError, match="line 1"):
        converted("a.json", OLD_REVIEWS, ["{'asin': 'B000000001', 'title': open('ran', 'w').name}"])
    assert not Path("ran").exists()
