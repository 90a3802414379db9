"""Which photo files are opened, and up to what size. Nothing here needs torch."""

import io
from pathlib import Path

from PIL import Image
from pillow_heif import register_heif_opener

MAX_FILE_BYTES = 50_000_000
MAX_PIXELS, MAX_SIDE = 64_000_000, 65_535
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".heic", ".heif", ".gif", ".bmp", ".tif", ".tiff"}
# Pillow knows more, but some of those run another program or decode before their size can be checked.
_FORMATS = "JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF", "JPEG2000", "PPM"

register_heif_opener()


def read_photo(path: str) -> bytes:
    """The content of the file. Empty if it has gone or is too large."""
    try:
        return Path(path).read_bytes() if Path(path).stat().st_size <= MAX_FILE_BYTES else b""
    except OSError:
        return b""


def open_photo(file: Path | io.BytesIO, size: int) -> Image.Image:
    """Read only the header, and refuse a photo that would fill the memory on its way to ``size`` pixels a side."""
    photo = Image.open(file, formats=_FORMATS)
    photo.draft(None, (size, size))  # A large JPEG decodes much faster at a fraction of its size.
    if photo.width * photo.height > MAX_PIXELS or max(photo.size) > MAX_SIDE:
        photo.close()
        raise Image.DecompressionBombError
    return photo


def photo_problem(path: Path) -> str | None:
    """Why the file is of no use, as far as its size and header tell."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            return "oversized photo"
        open_photo(path, 1).close()
    except Image.DecompressionBombError:
        return "oversized photo"
    except Exception:  # Pillow's readers raise errors of every kind on a damaged file.
        return "broken photo"
    return None
