"""A photo's bytes as the square of pixels that an encoder sees."""

import io

import numpy as np
import torch
from PIL import ExifTags, Image
from torchvision.transforms.v2 import functional

from recbole_macl.content.photo_files import open_photo

# What sets a photo upright, by its EXIF orientation. Pillow's exif_transpose fails on a file with odd tags.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode_photo(content: bytes, size: int) -> torch.Tensor | None:
    """[3, size, size] uint8, upright and on white, or None if the file is broken or oversized."""
    try:
        with open_photo(io.BytesIO(content), size) as photo:
            photo.load()
            turn = _TURNS.get(photo.getexif().get(ExifTags.Base.Orientation, 1))
            return as_square(photo if turn is None else photo.transpose(turn), size)
    except Exception:  # Pillow's readers raise errors of every kind on a damaged file.
        return None


def as_square(photo: Image.Image, size: int) -> torch.Tensor:
    """Fit the whole photo into a square. The usual centre crop would cut the ends off a tall product."""
    if photo.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    photo = photo.convert("RGB")
    width, height = (max(1, round(side * size / max(photo.size))) for side in photo.size)
    square = Image.new("RGB", (size, size), "white")
    square.paste(photo.resize((width, height), Image.Resampling.BILINEAR), ((size - width) // 2, (size - height) // 2))
    return functional.pil_to_tensor(square)


def encode_photo(pixels: torch.Tensor, file_format: str = "BMP") -> bytes:
    """The inverse of ``decode_photo``, by default without loss."""
    file = io.BytesIO()
    functional.to_pil_image(pixels).save(file, file_format)
    return file.getvalue()
