"""Encoders of text and photos (Eq. 3, 4 and 12)."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from recbole_macl.content.augmentations import Technique
from recbole_macl.content.googlenet import is_googlenet, load_googlenet
from recbole_macl.content.languages import spell_out
from recbole_macl.content.masked_edits import MaskedEditor
from recbole_macl.content.photos import decode_photo
from recbole_macl.content.pretrained import MAX_TOKENS, Checkpoint, Pretrained, batches_by_length
from recbole_macl.errors import UserError

_PHOTOS_AT_ONCE = 16


class TextEncoder(Pretrained):
    """A text's first MAX_TOKENS tokens, prompted and pooled as the model was trained, by sentence-transformers."""

    modality = "text"
    chunk_size = 2048

    def __init__(self, name: str, use_gpu: bool, amp: bool, editor: MaskedEditor | None = None) -> None:
        checkpoint = Checkpoint.find(name)
        network = checkpoint.sentence_transformer()
        if not network.supports("text"):
            raise UserError(f"{name} is not a text model. Check --text_encoder and --image_encoder.")
        super().__init__(checkpoint, network, use_gpu, amp)
        self.tokenizer, self.editor = network.tokenizer, editor
        network.max_seq_length = min(MAX_TOKENS, network.max_seq_length)
        prompts = (network.prompts.get(kind) for kind in (network.default_prompt_name, "document", "passage"))
        # E5's files do not name the prefix that it needs.
        self.prompt = next(filter(None, prompts), "query: " if re.search(r"\be5\b", Path(name).name) else "")
        self.conventions = f"{self.prompt} {network.max_seq_length} {[module.get_config_dict() for module in network]}"

    def decode(self, source: bytes) -> str:
        return source.decode()

    def augment(self, technique: Technique, texts: Sequence[str], seeds: Sequence[int]) -> list[str]:
        if technique.change:
            return technique.apply(texts, seeds)
        assert self.editor is not None
        return self.editor.edit(texts, seeds, insert=technique.name == "insertion")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]"""
        network, texts = self.ready(), [spell_out(text, self.tokenizer) for text in texts]
        tokens = self.tokenizer(texts, truncation=True, max_length=network.max_seq_length)["input_ids"]
        vectors: dict[int, np.ndarray] = {}
        for rows, _ in batches_by_length(tokens, self.device):
            batch = [texts[row] for row in rows]
            found = network.encode(batch, prompt=self.prompt, batch_size=len(rows), show_progress_bar=False)
            vectors.update(zip(rows, found, strict=True))
        return np.stack([vectors[row] for row in range(len(texts))])


class ImageEncoder(Pretrained):
    """The pooled output of a vision model, or the mean of its last layer where it has no trained pooling.

    The model's own preprocessing gives the size and the normalisation. Its centre crop is left out.
    """

    modality = "image"
    chunk_size = 32  # So many files are in memory at once.

    def __init__(self, name: str, use_gpu: bool, amp: bool) -> None:
        self.size, mean, deviation = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        if is_googlenet(name):
            checkpoint, network = Checkpoint(name, None), load_googlenet(name)
        else:
            checkpoint = Checkpoint.find(name)
            network = self._network(checkpoint)
            self.processor = checkpoint.load("AutoImageProcessor")
            facts = self.processor.to_dict()
            facts |= facts.get("data_config", {})  # A timm model's.
            mean = facts.get("image_mean") or facts.get("mean") or (0, 0, 0)
            deviation = facts.get("image_std") or facts.get("std") or (1, 1, 1)
            self.size = _side(facts)
        super().__init__(checkpoint, network, use_gpu, amp)
        self.conventions = f"{self.size} {mean} {deviation}"
        self.scale = 1 / (255 * torch.tensor(deviation).view(3, 1, 1))
        self.shift = -255 * torch.tensor(mean).view(3, 1, 1) * self.scale
        self.network.to(memory_format=torch.channels_last)

    def _network(self, checkpoint: Checkpoint) -> Any:
        network = checkpoint.network("AutoModel")
        if getattr(network, "vision_model", network).main_input_name != "pixel_values":
            raise UserError(f"{checkpoint.name} is not a vision model. Check --text_encoder and --image_encoder.")
        if network.config.model_type == "vit_mae":  # It would hide most patches at random, as in its pretraining.
            network.config.mask_ratio = 0.0
        return network

    def decode(self, source: bytes) -> torch.Tensor | None:
        return decode_photo(source, self.size)

    def augment(self, technique: Technique, photos: Sequence[torch.Tensor], seeds: Sequence[int]) -> list[torch.Tensor]:
        return technique.apply(photos, seeds)

    @torch.inference_mode()
    def embed(self, photos: Sequence[torch.Tensor]) -> np.ndarray:
        """[photos, width], from photos of [3, size, size] uint8."""
        network = self.ready()
        features = getattr(network, "get_image_features", network)  # Of a model with two towers, such as CLIP.
        batches = torch.stack(list(photos)).split(_PHOTOS_AT_ONCE)
        return torch.cat([_pooled(self._run(features, batch.to(self.device))).cpu() for batch in batches]).numpy()

    def _run(self, features: Any, photos: torch.Tensor) -> Any:
        kind = self.network.config.model_type if hasattr(self.network, "config") else ""
        if kind.startswith("siglip2"):  # It takes a list of patches.
            return features(**self.processor(images=photos, return_tensors="pt").to(self.device, self.dtype))
        pixels = photos.float().mul_(self.scale.to(self.device)).add_(self.shift.to(self.device))
        pixels = pixels.to(self.dtype, memory_format=torch.channels_last)
        if kind == "vit_mae":  # It sorts the patches by this noise.
            order = torch.arange(self.network.embeddings.patch_embeddings.num_patches, device=self.device)
            return features(pixels, noise=order.expand(len(pixels), -1))
        return features(pixels)


Encoder = TextEncoder | ImageEncoder


def _side(processor: dict[str, Any]) -> int:
    """The side of the square that an image processor makes."""
    if sides := processor.get("crop_size") or processor.get("size"):
        return sides.get("height") or sides["shortest_edge"]
    if "input_size" in processor:
        return processor["input_size"][1]
    return processor["patch_size"] * math.isqrt(processor["max_num_patches"])


def _pooled(output: Any) -> torch.Tensor:
    if torch.is_tensor(output):
        return output.float()
    pooled = output.get("pooler_output")
    if pooled is not None and pooled.any():  # A pooler that had no weights gives zeros.
        return pooled.float().flatten(1)
    hidden = output.last_hidden_state.float()
    return hidden.mean(1) if hidden.ndim == 3 else hidden.mean((2, 3))
