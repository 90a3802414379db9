"""The settings of ``convert`` that turn text and photos into views."""

from typing import Literal

from pydantic import Field

from recbole_macl.settings.base import Settings, Several


class ContentSettings(Settings):
    props_file = "content"

    modalities: Several[Literal["image", "text", "none"]] = Field(description="Which content to encode.")
    text_encoder: str = Field(description="A Hugging Face text model, by name or folder. `auto` suits the language.")
    image_encoder: str = Field(description="A Hugging Face vision model, `googlenet`, or a .pth file of GoogLeNet.")
    mask_model: str = Field(description="The masked language model of Substitution and Insertion, or `auto`.")
    augmentations: Several[str] = Field(
        description="Techniques to make views with: names, `registered`, `all` or `none`."
    )
    plugins: Several[str] = Field(description="Modules or .py files to import first, which register augmentations.")
    content_size: int = Field(ge=1, le=4096, description="Width of a view after PCA.")
    enable_amp: bool = Field(description="Run the encoders in bfloat16 where the processor has it.")
    preview: bool = Field(description="Also write preview.png: a few items under each technique.")
    ray_address: str | None = Field(description="Encode on this existing Ray cluster.")
