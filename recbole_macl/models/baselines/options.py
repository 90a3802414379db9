"""The options of each baseline, as ``<Class>Options``. This file imports no torch, so that ``--help`` is quick."""

from typing import Annotated, Literal

from pydantic import Field

from recbole_macl.settings import options as shared
from recbole_macl.settings.base import Settings

Decay = Literal["same", "div", "quadratic", "log", "linear"]
RarityBoost = Annotated[float, Field(ge=0, description="Boost of rare items.")]
HistoryDecay = Annotated[float, Field(ge=0.1, description="Steps back over which a history item's weight falls by e.")]
TimeDecay = Annotated[float, Field(gt=0, description="Days over which a training session's weight falls by e.")]


class PopOptions(Settings):
    pass


class RepeatOptions(Settings):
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
    idf_weight: RarityBoost


class VSTANOptions(NeighbourOptions):
    history_decay: HistoryDecay
    time_decay: TimeDecay
    neighbour_decay: float = Field(gt=0, description="Steps from a neighbour's shared item that cut a vote by e.")
    shared_item_decay: float = Field(gt=0, description="Steps back to the shared item that cut a whole vote by e.")
    idf_weight: RarityBoost


class SLISTOptions(Settings):
    similarity_share: float = Field(ge=0, le=1, description="Weight of sharing a session, against following (alpha).")
    ridge: float = Field(gt=0, description="Penalty on the squared weights (lambda).")
    follower_decay: float = Field(gt=0, description="Steps ahead over which a follower's weight falls by e.")
    history_decay: HistoryDecay
    time_decay: TimeDecay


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


class BSARecOptions(TransformerOptions):
    filter_share: float = Field(ge=0, le=1, description="Weight of the frequency filter, against attention (alpha).")
    low_frequencies: int = Field(ge=1, description="How many frequencies count as low (c).")


class AlphaFuseOptions(TransformerOptions):
    id_share: float = Field(gt=0, le=1, description="Share of the text's components, the weakest, that the ID moves.")
    temperature: shared.Temperature


class MiaSRecOptions(TransformerOptions):
    item_dropout: float = Field(ge=0, lt=1, description="Dropout on item vectors, in the history and as candidates.")
    best_intent_share: float = Field(ge=0, le=1, description="Weight of the best intent, against their mean (beta).")
    temperature: shared.Temperature


class GCEGNNOptions(Settings):
    hidden_size: shared.Width
    hops: int = Field(ge=1, le=2, description="Rounds of message passing in the graph of all sessions.")
    neighbour_dropout: float = Field(ge=0, lt=1, description="Dropout within each of those rounds.")
    global_dropout: float = Field(ge=0, lt=1, description="Dropout on what the graph of all sessions gives.")
    local_dropout: float = Field(ge=0, lt=1, description="Dropout on what the session's own graph gives.")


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
