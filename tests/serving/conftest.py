import pytest
import store
from PIL import Image
from planted import QUICK

from recbole_macl import convert, train


@pytest.fixture(scope="session")
def store_data(tmp_path_factory):
    """The settings that name the data set of the store's first five days. Only item 0 has a photo."""
    folder = tmp_path_factory.mktemp("store")
    Image.new("RGB", (30, 40), "red").save(folder / "red.png")
    store.catalogue().assign(image=["red.png"] + [""] * (store.ITEMS - 1)).to_csv(folder / "items.csv", index=False)
    named = {"dataset": "store", "data_path": folder, "show_progress": False}
    content = dict.fromkeys(("text_vectors", "image_vectors"), store.vectors())
    convert(**named, **content, events=store.days(*range(5)), items=folder / "items.csv", min_item_count=3)
    return QUICK | named


@pytest.fixture(scope="session")
def store_run(store_data):
    """MACLPlus with a reranker, which has learnt from all five days."""
    output = store_data["data_path"] / "first"
    return train(**store_data, model="MACLPlus", hidden_size=16, epochs=2, refit="all", output=output).folder


@pytest.fixture(scope="session")
def popular_run(store_data):
    output = store_data["data_path"] / "popular"
    return train(**store_data, model="Pop", refit="all", exclude_seen=False, output=output).folder
