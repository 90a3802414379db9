"""Meanings and ranges that several models' options share. Each model's own class is in ``options.py`` beside it."""

from typing import Annotated

from pydantic import Field

Width = Annotated[int, Field(ge=1, le=4096, description="Width of item and session vectors.")]
Layers = Annotated[int, Field(ge=1, le=32, description="Number of layers.")]
Heads = Annotated[int, Field(ge=1, description="Number of attention heads.")]
InnerWidth = Annotated[int, Field(ge=1, description="Width of the feed-forward layers.")]
VectorDropout = Annotated[float, Field(ge=0, lt=1, description="Dropout on vectors.")]
AttentionDropout = Annotated[float, Field(ge=0, lt=1, description="Dropout on attention weights.")]
Temperature = Annotated[float, Field(gt=0, description="Divides cosine scores.")]
ContrastTemperature = Annotated[float, Field(gt=0, description="Temperature of the contrastive losses.")]
ContrastWeight = Annotated[float, Field(ge=0, description="Weight of the contrast between sessions.")]
GraphSteps = Annotated[int, Field(ge=1, description="Rounds of message passing in a session's graph.")]
