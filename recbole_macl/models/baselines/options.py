"""The options of each baseline, as ``<Class>Options``. This file imports no torch, so that ``--help`` is quick."""

from typing import Literal

from pydantic import Field

from recbole_macl.settings import options as shared
from recbole_macl.settings.base import Settings

Decay = Literal["same", "div", "quadratic", "log", "linear"]


class PopOptions(Settings):
    pass


class NeighbourOptions(Settings):
    neighbours: int = Field(ge=1, description="Most similar sessions kept (k).")
    recent_sessions: int = Field(ge=1, description="Most recent sessions considered (m).")
    last_item_weight: float = Field(ge=0, description="Factor on the score of the session's last item.")
    seen_weight: float = Field(ge=0, description="Factor on the scores of the session's other items.")


class SKNNOptions(NeighbourOptions):
    similarity: Literal["cosine", "jaccard"] = Field(description="Similarity of two sessions.")


class VSKNNOptions(NeighbourOptions):
    position_decay: Decay = Field(description="How an item's weight in the similarity falls with its age.")
    match_decay: Decay = Field(description="How a neighbour's vote falls with the age of its latest shared item.")
    idf_weight: float = Field(ge=0, description="Boost of rare items.")


class AttentionOptions(Settings):
    hidden_size: shared.Width
    n_layers: shared.Layers
    n_heads: shared.Heads
    hidden_dropout_prob: shared.VectorDropout
    attn_dropout_prob: shared.AttentionDropout


class TransformerOptions(AttentionOptions):
    inner_size: shared.InnerWidth


class CL4SRecOptions(TransformerOptions):
    session_weight: shared.ContrastWeight
    contrast_temperature: shared.ContrastTemperature


class DuoRecOptions(CL4SRecOptions):
    pass


class ICLRecOptions(CL4SRecOptions):
    intents: int = Field(ge=1, description="Number of intent clusters.")
    intent_weight: float = Field(ge=0, description="Weight of the intent contrast.")


class UniSRecOptions(TransformerOptions):
    experts: int = Field(ge=1, description="Number of experts in the text adaptor.")
    temperature: shared.Temperature
    use_ids: bool = Field(description="Add ID embeddings to the text vectors.")


class DGNNOptions(AttentionOptions):
    step: shared.GraphSteps


class COTRECOptions(Settings):
    hidden_size: shared.Width
    n_layers: shared.Layers
    temperature: shared.Temperature
    session_weight: shared.ContrastWeight
    contrast_temperature: shared.ContrastTemperature
    divergence_weight: float = Field(ge=0, description="Weight of the divergence loss.")
    perturbation: float = Field(ge=0, description="Length of the adversarial perturbation.")


class RecBoleOptions(TransformerOptions):
    """Keys that RecBole's models and users' classes commonly have. Each takes those that are among its defaults."""

    embedding_size: shared.Width
    dropout_prob: shared.VectorDropout
    loss_type: Literal["CE", "BPR"] = Field(description="Softmax cross-entropy, or one sampled negative an example.")
    temperature: shared.Temperature
    step: shared.GraphSteps
