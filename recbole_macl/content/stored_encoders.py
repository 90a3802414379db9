"""The encoders of a stored data set, loaded again so that new items are embedded as its own were.

A record with no ``revision`` was written by version 0.2 or earlier. Those versions took the mean of any text model's
last layer with no prompt, took one tower of a model such as CLIP, and hashed the weights in the order of loading.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from recbole_macl.content.encoders import Encoder, ImageEncoder, TextEncoder
from recbole_macl.content.pretrained import MAX_TOKENS, Checkpoint, Pretrained, batches_by_length
from recbole_macl.errors import UserError


def load_encoder(modality: str, record: dict[str, Any]) -> Encoder:
    """``record`` is what ``Pretrained.record`` gave when the data set was converted."""
    name, revision = record["name"], record.get("revision")
    encoder: Encoder
    if "revision" in record:
        encoder = (TextEncoder if modality == "text" else ImageEncoder)(
            f"{name}@{revision}" if revision else name, use_gpu=True, amp=True
        )
        weights = encoder.weights_hash
    else:
        encoder = (_MeanOfTokens if modality == "text" else _VisionTower)(name, use_gpu=True, amp=True)
        digest = hashlib.sha256()
        for weight in encoder.network.state_dict().values():
            digest.update(weight.contiguous().numpy())
        weights = digest.hexdigest()
    if weights != record["weights"]:
        raise UserError(
            f"{name} has other weights than when the data set was converted, so it cannot embed new items. "
            "Restore that model, or convert and train again."
        )
    return encoder


class _MeanOfTokens(TextEncoder):
    def __init__(self, name: str, use_gpu: bool, amp: bool) -> None:
        checkpoint = Checkpoint.find(name)
        network = checkpoint.network("AutoModel")
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        Pretrained.__init__(self, checkpoint, getattr(network, "text_model", network), use_gpu, amp)
        self.tokenizer = checkpoint.load("AutoTokenizer")

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        network = self.ready()
        longest = min(MAX_TOKENS, getattr(network.config, "max_position_embeddings", MAX_TOKENS))
        tokens = self.tokenizer(list(texts), truncation=True, max_length=longest)["input_ids"]
        vectors: dict[int, np.ndarray] = {}
        for rows, batch in batches_by_length(tokens, self.device):
            means = network(input_ids=batch).last_hidden_state.float().mean(1)
            vectors.update(zip(rows, means.cpu().numpy(), strict=True))
        return np.stack([vectors[row] for row in range(len(texts))])


class _VisionTower(ImageEncoder):
    def _network(self, checkpoint: Checkpoint) -> Any:
        network = super()._network(checkpoint)
        return getattr(network, "vision_model", network)
