"""Items' text and photos, from a catalogue or from the log itself."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import read

from recbole_macl import UserError, convert
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.catalogue import read_catalogue
from recbole_macl.sources.formats import FORMATS
from recbole_macl.sources.logs import read_log
from recbole_macl.sources.sql import database
from recbole_macl.sources.vectors import read_vectors

SHOP = {"data_path": "atomic_data", "dataset": "shop"}
LOG = pd.DataFrame({"session_id": np.arange(20) // 2, "item_id": ["1", "2"] * 10})


def titles(events=LOG, **given):
    convert(**SHOP, events=events, modalities="none", **given)
    return read(SHOP).catalogue.titles


def catalogue(settings, source="table"):
    with database() as db:
        return read_catalogue(db, settings, FORMATS[source], None, {})


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("item_id,product_title\n1,Café\n2,Tea\n", {}),
        ("item_id,titles\n1.0,Café\n2.0,Tea\n", {}),
        ("item_id,title\n1,damages\n1,Café\n1,Café\n2,\n2,NULL\n2,Tea\n", {}),
        ("id,Variant Code,Title\n2,1,Café\n1,2,Tea\n", {"items_id_col": "Variant Code"}),
        ("1::Café\n2::Tea\n", {"items_columns": "id,title"}),
        ("item_id,title\n1,Café\n2,Tea\n", {"encoding": "cp1252"}),
    ],
)
def test_titles_are_found(content, flags):
    Path("items.csv").write_text(content, "utf-8")
    assert titles(items="items.csv", **flags) == ["Café", "Tea"]


def test_text_under_an_unknown_name_is_not_passed_over():
    items = pd.DataFrame({"item_id": [1, 2], "price": [3, 4], "bezeichnung": ["Kaffee", "Tee"]})
    with pytest.raises(UserError, match="--text_cols=bezeichnung"):
        titles(items=items)
    assert titles(items=items, text_cols="") == ["", ""]


def test_the_log_may_hold_the_text_and_the_photos():
    Path("logs").mkdir()
    log = LOG.assign(label=["damages", None, *["Cup", "Pot"] * 9], pic=["a.jpg", "https://shop.example/b.jpg"] * 10)
    log.to_csv("logs/log.csv", index=False)
    assert titles("logs/log.csv", text_cols="label", image_col="pic") == ["Cup", "Pot"]
    items = catalogue(read_log("logs/log.csv", {}, read(SHOP).recipe).catalogue)
    assert items["image"].tolist() == [str(Path("logs/a.jpg").absolute()), "https://shop.example/b.jpg"]
    assert items["text"].tolist() == ["Cup", "Pot"]


def test_a_huge_cell_is_cut_to_the_limit():
    Path("items.jsonl").write_text(json.dumps({"item_id": 1, "title": "x" * 10**7}))
    assert titles(items="items.jsonl") == ["x" * 2000, ""]


def test_amazons_photo_may_be_under_image():
    Path("meta.json").write_text(json.dumps({"asin": "B1", "image": ["https://shop.example/1.jpg"]}))
    items = catalogue(ItemSettings.resolve({"items": "meta.json"}), "amazon")
    assert items["image"].tolist() == ["https://shop.example/1.jpg"]


def test_vectors_may_have_decimal_commas():
    Path("vectors.csv").write_text("item_id;a;b\n1;0,5;-2\n")
    with database() as db:
        _, vectors = read_vectors(db, "text", ItemSettings.resolve({"text_vectors": "vectors.csv"}))
    assert vectors.tolist() == [[0.5, -2]]


@pytest.mark.parametrize("size", [0, 200])
def test_cut_off_vectors_are_named(size):
    np.savez("whole.npz", ids=[1, 2], vectors=np.eye(2))
    Path("cut.npz").write_bytes(Path("whole.npz").read_bytes()[:size])
    with pytest.raises(UserError, match=r"--text_vectors.*whole"):
        convert(**SHOP, events=LOG, text_vectors="cut.npz")
