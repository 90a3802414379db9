"""Each kind of model, tiny and random, against the library's own way of running it."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

from recbole_macl import UserError
from recbole_macl.content.encoders import ImageEncoder, TextEncoder
from recbole_macl.content.languages import ENGLISH
from recbole_macl.content.stored_encoders import load_encoder

TEXTS = ["red shirt", "a long blue cotton shirt", "blue sock"]
WORDS = "[PAD] [UNK] [CLS] [MASK] query : a red blue long cotton shirt sock [SEP]".split()
TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT, VISION = TINY | {"vocab_size": len(WORDS)}, TINY | {"image_size": 32, "patch_size": 16}
TOWER = TEXT | {"bos_token_id": 2, "eos_token_id": len(WORDS) - 1, "pad_token_id": 0}
SQUARE = {"size": {"height": 32, "width": 32}}


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def tokenizer():
    return transformers.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)})


def saved(folder, config, *parts):
    network = transformers.AutoModel.from_config(config).eval()
    for part in (network, *parts):
        part.save_pretrained(folder)
    return network


def bert(folder):
    return saved(folder, transformers.BertConfig(**TEXT), tokenizer())


def first_token_bert(folder):
    network = bert("plain")
    SentenceTransformer(modules=[Transformer("plain"), Pooling(16, "cls")]).save(folder, create_model_card=False)
    return network


def clip(folder):
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    config = transformers.CLIPConfig(text_config=TOWER, vision_config=VISION, projection_dim=8)
    return saved(folder, config, transformers.CLIPProcessor(images, tokenizer()))


def tokens(text):
    return tokenizer()(text, return_tensors="pt")["input_ids"]


def photos(size=32):
    return list(torch.randint(256, (3, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)))


def pixels(folder, size=32):
    return transformers.AutoImageProcessor.from_pretrained(folder)(photos(size), return_tensors="pt")


def assert_close(vectors, expected):
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("folder", "make", "vector"),
    [
        ("bert", bert, lambda network, text: network(tokens(text)).last_hidden_state.mean(1)),
        ("cls", first_token_bert, lambda network, text: network(tokens(text)).last_hidden_state[:, 0]),
        ("e5-tiny", bert, lambda network, text: network(tokens(f"query: {text}")).last_hidden_state.mean(1)),
        ("clip", clip, lambda network, text: network.get_text_features(tokens(text)).pooler_output),
    ],
)
def test_text_is_prompted_and_pooled_as_the_model_was_trained(folder, make, vector):
    network = make(folder)
    assert_close(TextEncoder(folder, False, False).embed(TEXTS), torch.cat([vector(network, text) for text in TEXTS]))


def test_clip_gives_its_projected_image_features():
    expected = clip("clip").get_image_features(**pixels("clip")).pooler_output
    assert_close(ImageEncoder("clip", False, False).embed(photos()), expected)


def test_siglip2_gets_its_patches():
    config = transformers.Siglip2Config(text_config=TOWER, vision_config=TINY | {"patch_size": 16, "num_patches": 4})
    network = saved("siglip2", config, transformers.Siglip2ImageProcessor(patch_size=16, max_num_patches=4))
    expected = network.get_image_features(**pixels("siglip2")).pooler_output
    assert_close(ImageEncoder("siglip2", False, False).embed(photos()), expected)


def test_vit_mae_sees_every_patch():
    network = saved("mae", transformers.ViTMAEConfig(**VISION), transformers.ViTImageProcessor(**SQUARE))
    network.config.mask_ratio = 0.0
    encoder = ImageEncoder("mae", False, False)
    assert_close(encoder.embed(photos()), network(**pixels("mae")).last_hidden_state.mean(1))
    assert np.array_equal(encoder.embed(photos()), encoder.embed(photos()))


def test_a_timm_model_has_its_own_size_normalisation_and_pooling():
    network = timm.create_model("test_resnet").eval()
    timm.models.save_for_hf(network, "timm", safe_serialization=True)
    config, encoder = timm.data.resolve_model_data_config(network), ImageEncoder("timm", False, False)
    normalise = timm.data.create_transform(**config | {"crop_pct": 1})
    batch = torch.stack([normalise(photo / 255) for photo in photos(encoder.size)])
    expected = network.forward_head(network.forward_features(batch), pre_logits=True)
    assert encoder.size == config["input_size"][1] != 224
    assert_close(encoder.embed(photos(encoder.size)), expected)


def test_a_model_that_cannot_serve_is_refused():
    bert("bert")
    saved("vit", transformers.ViTConfig(**VISION), transformers.ViTImageProcessor(**SQUARE))
    bert("shallow")
    transformers.BertConfig(**TEXT | {"num_hidden_layers": 2}).save_pretrained("shallow")
    for kind, folder, reason in (
        (ImageEncoder, "bert", "not a vision model"),
        (TextEncoder, "vit", "not a text model"),
        (TextEncoder, "shallow", "has no weights for encoder.layer.1"),
    ):
        with pytest.raises(UserError, match=reason):
            kind(folder, False, False)


def test_code_in_a_models_folder_is_not_run():
    first_token_bert("model")
    Path("model/custom.py").write_text("open('ran', 'w').close()\nclass Pooling: pass\n")
    modules = json.loads(Path("model/modules.json").read_text())
    modules[1]["type"] = "custom.Pooling"
    Path("model/modules.json").write_text(json.dumps(modules))
    with pytest.raises(UserError, match="Cannot load"):
        TextEncoder("model", False, False)
    assert not Path("ran").exists()


def test_a_stored_encoder_is_known_by_its_weights_in_any_order_and_under_any_names(monkeypatch):
    vit = transformers.ViTConfig(**VISION), transformers.ViTImageProcessor(**SQUARE)
    saved("vit", *vit)
    record, plain = ImageEncoder("vit", False, False).record, transformers.ViTModel.state_dict

    def renamed(network, *args, **options):
        weights = plain(network, *args, **options)
        return weights if network.training else {f"new.{key}": weights[key] for key in reversed(weights)}

    with monkeypatch.context() as patch:
        patch.setattr(transformers.ViTModel, "state_dict", renamed)
        assert load_encoder("image", record).record == record
    saved("vit", *vit)
    with pytest.raises(UserError, match="other weights"):
        load_encoder("image", record)


def test_a_named_model_is_pinned_to_its_commit():
    record = TextEncoder(ENGLISH["text_encoder"], False, False).record
    assert len(record["revision"]) == 40 and load_encoder("text", record).record == record
    with pytest.raises(UserError, match="Cannot load"):
        load_encoder("text", record | {"revision": "0" * 40})


def test_a_run_of_version_0_2_keeps_its_way_of_embedding():
    def stored(modality, folder, network):
        weights = b"".join(weight.numpy().tobytes() for weight in network.state_dict().values())
        encoder = load_encoder(modality, {"name": folder, "weights": hashlib.sha256(weights).hexdigest()})
        encoder.use_gpu = encoder.amp = False
        return encoder

    network = first_token_bert("e5-tiny")
    means = torch.cat([network(tokens(text)).last_hidden_state.mean(1) for text in TEXTS])
    assert_close(stored("text", "e5-tiny", network).embed(TEXTS), means)
    tower = clip("clip").vision_model
    assert_close(stored("image", "clip", tower).embed(photos()), tower(**pixels("clip")).pooler_output)
