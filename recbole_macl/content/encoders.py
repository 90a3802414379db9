"""Encoders of text and photos (Eq. 3, 4 and 12)."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision

from recbole_macl.content.augmentations import Technique, techniques_named
from recbole_macl.content.masked_edits import MaskedEditor
from recbole_macl.content.photos import decode_photo
from recbole_macl.content.pretrained import MAX_TOKENS, Pretrained, batches_by_length, from_hub, load_network
from recbole_macl.errors import UserError
from recbole_macl.files import cache_folder

_PHOTOS_AT_ONCE = 16


class TextEncoder(Pretrained):
    """The mean of the last layer over a text's first MAX_TOKENS tokens."""

    modality = "text"
    chunk_size = 2048

    def __init__(self, name: str, use_gpu: bool, amp: bool, editor: MaskedEditor | None = None) -> None:
        network = load_network("AutoModel", name)
        if network.config.is_encoder_decoder:
            network = network.get_encoder()
        super().__init__(name, _tower(network, "text_model", "input_ids", name), use_gpu, amp)
        self.tokenizer, self.editor = from_hub("AutoTokenizer", name), editor
        self.max_tokens = min(MAX_TOKENS, getattr(self.network.config, "max_position_embeddings", MAX_TOKENS))

    def decode(self, source: bytes) -> str:
        return source.decode()

    def augment(self, technique: Technique, texts: Sequence[str], seeds: Sequence[int]) -> list[str]:
        if technique.change:
            return technique.apply(texts, seeds)
        assert self.editor is not None
        return self.editor.edit(texts, seeds, insert=technique.name == "insertion")

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        network = self.ready()
        tokens = self.tokenizer(list(texts), truncation=True, max_length=self.max_tokens)["input_ids"]
        vectors: dict[int, np.ndarray] = {}
        for rows, batch in batches_by_length(tokens, self.device):
            vectors.update(
                zip(rows, network(input_ids=batch).last_hidden_state.float().mean(1).cpu().numpy(), strict=True)
            )
        return np.stack([vectors[row] for row in range(len(texts))])


class ImageEncoder(Pretrained):
    """The pooled output of a vision model, or the mean of its last layer where it has no trained pooling."""

    modality = "image"
    chunk_size = 128

    def __init__(self, name: str, use_gpu: bool, amp: bool) -> None:
        self.size, mean, deviation = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        if name.lower() == "googlenet" or name.endswith((".pth", ".pt")):
            network = _googlenet(name)
        else:
            network = _tower(load_network("AutoModel", name), "vision_model", "pixel_values", name)
            processor = from_hub("AutoImageProcessor", name).to_dict()
            processor |= processor.get("data_config", {})  # A timm model's.
            mean = processor.get("image_mean") or processor.get("mean") or (0, 0, 0)
            deviation = processor.get("image_std") or processor.get("std") or (1, 1, 1)
            sides = processor.get("crop_size") or processor.get("size") or {"height": processor["input_size"][1]}
            self.size = sides.get("height") or sides["shortest_edge"]
        super().__init__(name, network, use_gpu, amp)
        self.scale = 1 / (255 * torch.tensor(deviation).view(3, 1, 1))
        self.shift = -255 * torch.tensor(mean).view(3, 1, 1) * self.scale
        self.network.to(memory_format=torch.channels_last)

    def decode(self, source: bytes) -> torch.Tensor | None:
        return decode_photo(source, self.size)

    def augment(self, technique: Technique, photos: Sequence[torch.Tensor], seeds: Sequence[int]) -> list[torch.Tensor]:
        return technique.apply(photos, seeds)

    @torch.inference_mode()
    def embed(self, photos: Sequence[torch.Tensor]) -> np.ndarray:
        network, device = self.ready(), self.device
        vectors = []
        for start in range(0, len(photos), _PHOTOS_AT_ONCE):
            pixels = torch.stack(list(photos[start : start + _PHOTOS_AT_ONCE])).to(device).float()
            pixels = pixels.mul_(self.scale.to(device)).add_(self.shift.to(device))
            vectors.append(_pooled(network(pixels.to(self.dtype, memory_format=torch.channels_last))).cpu())
        return torch.cat(vectors).numpy()


Encoder = TextEncoder | ImageEncoder
# A source, and the name of the technique and the seed of each view wanted of it. The original's technique is "".
Request = tuple[bytes, dict[str, int]]


def encode_chunk(encoder: Encoder, requests: list[Request]) -> list[dict[str, np.ndarray]]:
    """The vectors that each request asks for, or none if its source is broken. Each source is decoded once."""
    decoded: list[Any] = [encoder.decode(source) for source, _ in requests]
    results: list[dict[str, np.ndarray]] = [{} for _ in requests]
    for name in dict.fromkeys(name for _, seeds in requests for name in seeds):
        if rows := [row for row, (_, seeds) in enumerate(requests) if name in seeds and decoded[row] is not None]:
            inputs = [decoded[row] for row in rows]
            if name:
                inputs = encoder.augment(techniques_named([name])[0], inputs, [requests[row][1][name] for row in rows])
            for row, vector in zip(rows, encoder.embed(inputs), strict=True):
                results[row][name] = vector
    return results


def _tower(network: Any, tower: str, takes: str, name: str) -> Any:
    """The half of a two-tower model such as CLIP that reads this modality, or else the whole model."""
    network = getattr(network, tower, network)
    if getattr(network, "main_input_name", takes) != takes:
        raise UserError(f"{name} is not a {tower.replace('_', ' ')}. Check --text_encoder and --image_encoder.")
    return network


def _pooled(output: Any) -> torch.Tensor:
    if torch.is_tensor(output):
        return output.float()
    pooled = output.get("pooler_output")
    if pooled is not None and pooled.any():  # A pooler that had no weights gives zeros.
        return pooled.float().flatten(1)
    hidden = output.last_hidden_state.float()
    return hidden.mean(1) if hidden.ndim == 3 else hidden.mean((2, 3))


def _googlenet(name: str) -> torch.nn.Module:
    url = torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.url
    # The published weights have the auxiliary heads, and expect the network to transform its input.
    network = torchvision.models.GoogLeNet(aux_logits=True, transform_input=True, init_weights=False)
    try:
        if name.lower() == "googlenet":
            folder = str(cache_folder() / "encoders")
            weights = torch.hub.load_state_dict_from_url(url, folder, "cpu", check_hash=True, weights_only=True)
        else:
            weights = torch.load(Path(name).expanduser(), map_location="cpu", weights_only=True)
        network.load_state_dict(weights)
    except (OSError, RuntimeError, EOFError, TypeError, pickle.UnpicklingError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"Cannot load GoogLeNet ({reason}). Fetch {url} and give the file as --image_encoder."
        ) from error
    network.fc = torch.nn.Identity()
    return network
