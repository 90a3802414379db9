"""The options of MACL and MACLPlus. This file imports no torch, so that ``--help`` is quick."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from recbole_macl.settings import options as shared
from recbole_macl.settings.base import Settings, as_list


class FusionOptions(Settings):
    """What both models have: fused item vectors, and the contrast."""

    hidden_size: shared.Width
    hidden_dropout_prob: shared.VectorDropout
    content_scale: float = Field(gt=0, description="Length that every content vector is rescaled to.")
    id_dropout: float = Field(
        ge=0, lt=1, description="Share of items that go without their ID at a step, as new items must."
    )
    views: Annotated[str, BeforeValidator(lambda names: ",".join(map(str, as_list(names) or [])))] = Field(
        min_length=1,
        description="Contrast with all text and photo views (`content`), with some by name, or with ID views (`id`).",
    )
    item_weight: float = Field(ge=0, description="Weight of the contrast between items.")
    session_weight: shared.ContrastWeight
    adaptive: bool = Field(description="Weigh each contrastive signal by an MLP. `false` is MACL-adp.")
    contrast_temperature: shared.ContrastTemperature
    item_anchors: int = Field(ge=1, description="Items contrasted at each step.")
    item_negatives: int = Field(ge=1, description="Negatives of each item anchor (the paper's M).")


class MACLOptions(FusionOptions):
    encoder: Literal["attention", "sasrec"] = Field(description="Session encoder: the released code's or the paper's.")
    n_heads: shared.Heads
    attn_dropout_prob: shared.AttentionDropout
    n_layers: shared.Layers
    inner_size: shared.InnerWidth


class MACLPlusOptions(FusionOptions):
    temperature: Annotated[PositiveFloat | None, BeforeValidator(lambda value: None if value == "auto" else value)] = (
        Field(description="Divides the cosines. `auto` is 0.12, and falls towards 0.07 beyond 50,000 sessions.")
    )
