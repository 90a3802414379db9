"""The meaning and range of every model option. ``props/model/<Name>.yaml`` says which ones a model takes."""

from typing import Annotated, Literal

from pydantic import Field

from recbole_macl.settings.base import Settings

Probability = Annotated[float, Field(ge=0, lt=1)]
Decay = Literal["same", "div", "quadratic", "log", "linear"]


class ModelOptions(Settings):
    hidden_size: int = Field(ge=1, le=4096, description="Width of item and session vectors.")
    embedding_size: int = Field(ge=1, le=4096, description="Width of item vectors, in the models that call it so.")
    n_layers: int = Field(ge=1, le=32, description="Number of layers.")
    n_heads: int = Field(ge=1, description="Number of attention heads.")
    inner_size: int = Field(ge=1, description="Width of the feed-forward layers.")
    hidden_dropout_prob: Probability = Field(description="Dropout on vectors.")
    attn_dropout_prob: Probability = Field(description="Dropout on attention weights.")
    dropout_prob: Probability = Field(description="Dropout, in the models that call it so.")
    loss_type: Literal["CE", "BPR"] = Field(description="Softmax cross-entropy, or one sampled negative an example.")
    temperature: float = Field(gt=0, description="Divides cosine scores.")
    step: int = Field(ge=1, description="Rounds of message passing in a session's graph.")

    encoder: Literal["attention", "sasrec"] = Field(description="Session encoder: the released code's or the paper's.")
    views: Literal["content", "id"] = Field(
        description="Contrast with text and photo views, or with ID views (MACL-com)."
    )
    item_weight: float = Field(ge=0, description="Weight of the item-level contrastive loss. 0 is MACL-item.")
    session_weight: float = Field(ge=0, description="Weight of the session-level contrastive loss. 0 is MACL-sess.")
    adaptive: bool = Field(description="Weigh each contrastive signal by an MLP. `false` is MACL-adp.")
    contrast_temperature: float = Field(gt=0, description="Temperature of the contrastive losses.")
    item_anchors: int = Field(ge=1, description="Items contrasted at each step.")
    item_negatives: int = Field(ge=1, description="Negatives of each item anchor (the paper's M).")
    content_scale: float = Field(gt=0, description="Length that every content vector is rescaled to.")
    id_dropout: Probability = Field(description="Share of items that go without their ID at a step, as new items must.")
    softmax: Literal["auto", "full", "sampled"] = Field(description="`auto` samples above 50,000 items.")
    softmax_samples: int = Field(ge=1, description="Items drawn at each step of a sampled softmax.")

    rerank: bool = Field(description="Mix in co-occurrence, repeats, popularity and likeness by a learned gate.")
    lookalikes: int = Field(ge=0, le=100, description="The gate's candidates by likeness of content, in each modality.")
    tail_boost: float = Field(ge=0, le=2, description="How far the gate favours items seen in under 12 sessions.")

    intents: int = Field(ge=1, description="Number of intent clusters.")
    intent_weight: float = Field(ge=0, description="Weight of the intent contrast.")
    divergence_weight: float = Field(ge=0, description="Weight of the divergence loss.")
    perturbation: float = Field(ge=0, description="Length of the adversarial perturbation.")
    experts: int = Field(ge=1, description="Number of experts in the text adaptor.")
    use_ids: bool = Field(description="Add ID embeddings to the text vectors.")

    neighbours: int = Field(ge=1, description="Most similar sessions kept (k).")
    recent_sessions: int = Field(ge=1, description="Most recent sessions considered (m).")
    similarity: Literal["cosine", "jaccard"] = Field(description="Similarity of two sessions.")
    position_decay: Decay = Field(description="How an item's weight in the similarity falls with its age.")
    match_decay: Decay = Field(description="How a neighbour's vote falls with the age of its latest shared item.")
    idf_weight: float = Field(ge=0, description="Boost of rare items.")
    last_item_weight: float = Field(ge=0, description="Factor on the score of the session's last item.")
    seen_weight: float = Field(ge=0, description="Factor on the scores of the session's other items.")
