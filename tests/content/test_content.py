"""With the real default encoders."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from PIL import Image
from planted import read

from recbole_macl import Recommender, UserError, convert, register_augmentation, train
from recbole_macl.content import augmentations
from recbole_macl.content.encoders import ImageEncoder, TextEncoder
from recbole_macl.content.languages import ENGLISH
from recbole_macl.content.masked_edits import MaskedEditor
from recbole_macl.content.photos import decode_photo

COLOURS = "red green blue yellow black pink orange purple".split()
LOG = pd.DataFrame([(n, COLOURS[(n + step) % 8]) for n in range(40) for step in range(2)], columns=["session", "item"])
ITEMS = pd.DataFrame({"item": COLOURS, "title": [f"A {colour} cotton shirt with long sleeves" for colour in COLOURS]})
SHOP = {"data_path": "atomic_data", "dataset": "shop", "show_progress": False}


def photo(colour, mode="RGB", kind="PNG", **how):
    picture = Image.new("RGB", (40, 60), colour)
    picture.paste("white", (0, 0, 20, 20))
    picture.convert(mode).save(file := io.BytesIO(), kind, **how)
    return file.getvalue()


@pytest.fixture
def photos():
    Path("photos").mkdir()
    for colour in COLOURS:
        Path(f"photos/{colour}.png").write_bytes(photo(colour))
    return "photos"


@pytest.fixture
def embedded(monkeypatch):
    """What reaches an encoder."""
    seen = []
    for encoder in (TextEncoder, ImageEncoder):
        monkeypatch.setattr(
            encoder, "embed", lambda self, inputs, f=encoder.embed: seen.extend(inputs) or f(self, inputs)
        )
    return seen


def test_from_photos_and_text_to_recommending_a_new_item(photos, embedded, monkeypatch, tmp_path):
    monkeypatch.setenv("RECBOLE_MACL_CACHE", str(tmp_path / "cache"))
    Path("photos/black.png").unlink()
    Path("photos/pink.png").write_bytes(photo("pink")[:60])
    items = ITEMS.assign(title=[*ITEMS["title"][:-1], " "])
    given = SHOP | {"events": LOG, "images": photos, "preview": True, "augmentations": "all"}
    content = convert(**given, items=items).manifest["content"]
    assert content["image"] == {"items": 6, "lacking": {"no photo": 1, "broken photo": 1}}
    assert content["text"] == {"items": 7, "lacking": {"no text": 1}}
    dataset = read(SHOP)
    assert len(dataset.views) == 11 and len(embedded) == 6 * 6 + 7 * 5
    for view, matrix in dataset.views.items():
        lacking = {item for item, row in zip(dataset.catalogue.ids, matrix, strict=True) if not row.any()}
        assert lacking == ({"black", "pink"} if "image" in view else {"purple"})
        assert "_" not in view or not np.allclose(matrix, dataset.views[view.partition("_")[0]], atol=1e-3)
    assert Image.open("atomic_data/shop/preview.png").width > 500

    embedded.clear()
    convert(**given, items=ITEMS)
    assert len(embedded) == 5  # Only the changed item's.

    recommender = Recommender.load(train(**SHOP, epochs=1).folder)
    Path("photos/twin.png").write_bytes(photo("red"))
    new = pd.DataFrame({"item": ["twin", "blank", "red"], "title": [ITEMS["title"][0], "", "Known"]})
    assert recommender.add_items(new, images=photos) == {"added": ["twin"], "skipped": ["blank"]}
    originals = recommender.model.content.originals
    torch.testing.assert_close(originals[-1], originals[1 + dataset.catalogue.ids.index("red")])
    assert "twin" in recommender.recommend(["blue"]) and not recommender.recommend(["twin"]).popular


def test_a_view_depends_only_on_the_seed_the_technique_and_the_item():
    text = TextEncoder(ENGLISH["text_encoder"], False, False, MaskedEditor(ENGLISH["mask_model"], False, False))
    sources = {"text": list(ITEMS["title"][:3]), "image": [decode_photo(photo(colour), 32) for colour in COLOURS[:3]]}
    extra_words = {"swap": 0, "deletion": -3, "substitution": 0, "insertion": 3}
    for technique in augmentations.techniques_named(["all"]):
        inputs = sources[technique.modality]
        together, alone = text.augment(technique, inputs, [1, 2, 3]), text.augment(technique, inputs[2:], [3])
        assert np.array_equal(together[2], alone[0]) and not np.array_equal(alone[0], inputs[2])
        if technique.modality == "text":
            assert len(alone[0].split()) == 7 + extra_words[technique.name]
            assert text.augment(technique, inputs, [4, 5, 6]) != together


def test_a_users_techniques_reach_macl(photos, monkeypatch):
    monkeypatch.setattr(augmentations, "_POOL", dict(augmentations._POOL))
    Path("mine.py").write_text(
        "import nlpaug.augmenter.char, recbole_macl\n"
        "recbole_macl.register_augmentation('typos', 'text', nlpaug.augmenter.char.KeyboardAug())"
    )
    register_augmentation("grey", "image", torchvision.transforms.v2.Grayscale(3))
    register_augmentation("turn", "image", lambda picture: picture.rotate(90))
    convert(**SHOP, events=LOG, items=ITEMS, images=photos, plugins="mine.py", augmentations="grey,turn,typos")
    assert train(**SHOP, epochs=1).metrics["views"] == ["image_grey", "image_turn", "text_typos"]
    assert len({matrix.tobytes() for matrix in read(SHOP).views.values()}) == 5


def test_photos_by_address_are_fetched_once_and_only_if_allowed(server):
    server.pages |= {f"/{colour}": photo(colour) for colour in COLOURS[1:]}
    items = pd.DataFrame({"item": COLOURS, "image_url": [f"{server.url}/{colour}" for colour in COLOURS]})
    given = SHOP | {"events": LOG, "items": items, "augmentations": "none"}
    for _ in range(2):
        lacking = convert(**given, allow_private_urls=True).manifest["content"]["image"]["lacking"]
    assert lacking == {"download failed (HTTP 404)": 1}
    with pytest.raises(UserError, match="private address"):
        convert(**given)
    assert len(server.asked) == 9


def test_googlenet_loads_from_a_file_and_never_falls_back():
    network = torchvision.models.GoogLeNet(transform_input=True, init_weights=False).eval()
    torch.save(network.state_dict(), "googlenet.pth")
    network.fc, pixels = torch.nn.Identity(), decode_photo(photo("red"), 224)
    normal = torchvision.transforms.functional.normalize(pixels / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    vector = ImageEncoder("googlenet.pth", False, False).embed([pixels])
    np.testing.assert_allclose(vector, network(normal[None]).detach(), rtol=1e-3, atol=1e-10)
    torch.save({}, "empty.pth")
    for name in ("empty.pth", "absent.pth"):
        with pytest.raises(UserError, match="Cannot load GoogLeNet"):
            ImageEncoder(name, False, False)


def test_ready_made_vectors_in_any_form_and_a_pca_of_training_items_only():
    vectors = np.random.default_rng(0).normal(size=(9, 6)).astype(np.float32)
    ids, log = [*COLOURS, "late"], pd.concat([LOG, pd.DataFrame({"session": 39, "item": ["late"]})])
    np.savez("a.npz", ids=ids, vectors=vectors)
    pd.DataFrame(vectors, index=pd.Index(ids, name="item")).to_csv("a.csv")
    rows = [json.dumps({"item": item, "vector": row}) for item, row in zip(ids, vectors.tolist(), strict=True)]
    Path("a.jsonl").write_text("\n".join(rows))
    views = []
    for source in ("a.npz", "a.csv", "a.jsonl", dict(zip(ids, [*vectors[:8], np.ones(6)], strict=True))):
        convert(**SHOP, events=log, text_vectors=source, min_item_count=1, content_size=3)
        views.append(np.delete(read(SHOP).views["text"], sorted(ids).index("late"), 0))
    assert views[0].shape == (8, 3) and all(np.array_equal(view, views[0]) for view in views)
