"""Views of real text and photos, beside a plain loop with the same encoders. Give the hm-week folder."""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
import torch
from measure import seconds, show
from nlpaug.augmenter.word import ContextualWordEmbsAug, RandomWordAug
from nlpaug.model.lang_models import Bert
from PIL import Image
from torchvision.transforms import v2
from transformers import AutoModel, AutoTokenizer

from recbole_macl.content.augmentations import techniques_named
from recbole_macl.content.cache import VectorCache
from recbole_macl.content.encoders import Encoder, ImageEncoder, TextEncoder
from recbole_macl.content.encoding import Encoding
from recbole_macl.content.languages import ENGLISH
from recbole_macl.content.masked_edits import MaskedEditor
from recbole_macl.settings.convert import ConvertSettings

DEFAULTS = ConvertSettings.defaults() | ENGLISH


def ours(encoder: Encoder, sources: list[str]) -> float:
    """Seconds an item, for the original and all its views, with an empty cache."""
    techniques = [one for one in techniques_named(["all"]) if one.modality == encoder.modality]
    encoding = Encoding(encoder, techniques, 0, VectorCache())
    encoding.encode(sources[:16])
    return seconds(lambda: encoding.encode(sources[16:])) / len(sources[16:])


@torch.inference_mode()
def plain_text(texts: list[str]) -> float:
    # nlpaug calls a method that transformers 5 no longer has.
    Bert.token2id = lambda self, token: self.tokenizer.convert_tokens_to_ids(token)
    masked = [
        ContextualWordEmbsAug(DEFAULTS["mask_model"], model_type="bert", action=action, use_custom_api=False)
        for action in ("substitute", "insert")
    ]
    augmenters = RandomWordAug("swap"), RandomWordAug("delete"), *masked
    tokenizer, network = (kind.from_pretrained(DEFAULTS["text_encoder"]) for kind in (AutoTokenizer, AutoModel))

    def loop() -> None:
        for text in texts:
            for view in (text, *(augmenter.augment(text)[0] for augmenter in augmenters)):
                network(**tokenizer(view, truncation=True, max_length=128, return_tensors="pt"))

    return seconds(loop) / len(texts)


@torch.inference_mode()
def plain_photos(paths: list[str]) -> float:
    network = AutoModel.from_pretrained(DEFAULTS["image_encoder"])
    prepare = v2.Compose([v2.Resize((224, 224)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    changes = (
        v2.Identity(),
        v2.RandomHorizontalFlip(1),
        v2.RandomResizedCrop(224),
        v2.GaussianNoise(),
        v2.GaussianBlur(5),
    )

    def loop() -> None:
        for path in paths:
            photo = prepare(Image.open(path).convert("RGB"))
            for view in (*(change(photo) for change in changes), torch.max_pool2d(photo, 3, 1, 1)):
                network(view[None])

    return seconds(loop) / len(paths)


@torch.inference_mode()
def bare_forward(encoder: ImageEncoder) -> float:
    """Seconds for the six views of an item, in the encoder's own precision and layout."""
    network, pixels = encoder.ready(), torch.randn(16, 3, encoder.size, encoder.size)
    pixels = pixels.to(encoder.device, encoder.dtype, memory_format=torch.channels_last)
    network(pixels)
    return seconds(lambda: [network(pixels).pooler_output.cpu() for _ in range(40)]) / (40 * 16) * 6


def main(folder: Path) -> None:
    articles = pd.read_csv(folder / "articles.csv.gz", dtype=str).fillna("").sample(600, random_state=0)
    texts = articles[["prod_name", "colour_group_name", "product_type_name", "detail_desc"]].agg(". ".join, axis=1)
    editor = MaskedEditor(DEFAULTS["mask_model"], True, True)
    fast, slow = (
        ours(TextEncoder(DEFAULTS["text_encoder"], True, True, editor), list(texts)),
        plain_text(list(texts[:12])),
    )
    show(f"Text views: {fast * 1e3:.1f} ms an item against {slow * 1e3:.0f}, speed-up", slow / fast, least=10)
    paths = sorted(map(str, folder.glob("images/*.jpg")))[::20][:272]
    encoder = ImageEncoder(DEFAULTS["image_encoder"], True, True)
    fast, bare, slow = ours(encoder, paths), bare_forward(encoder), plain_photos(paths[:24])
    show(f"Image views in {encoder.dtype}: {fast * 1e3:.1f} ms an item against {slow * 1e3:.0f}, speed-up", slow / fast)
    show(f"Image views over the bare forward pass of {bare * 1e3:.1f} ms", fast / bare, most=1.25)
    photos = [encoder.decode(Path(path).read_bytes()) for path in paths[:48]]
    exact = ImageEncoder(DEFAULTS["image_encoder"], True, False)
    vectors = [torch.from_numpy(one.embed([p for p in photos if p is not None])) for one in (encoder, exact)]
    show("Lowest cosine to the float32 vector", torch.cosine_similarity(*vectors).min().item(), least=0.99)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RECBOLE_MACL_CACHE"] = cache
        main(Path(sys.argv[1]))
