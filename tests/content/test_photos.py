import io
import random
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from recbole_macl.content.photo_files import photo_problem, read_photo
from recbole_macl.content.photos import decode_photo
from recbole_macl.sources.photos import photos_by_id


def photo(colour, mode="RGB", kind="PNG", **how):
    picture = Image.new("RGB", (40, 60), colour)
    picture.paste("white", (0, 0, 20, 20))
    return saved(picture.convert(mode), kind, **how)


def saved(picture, kind="PNG", **how):
    picture.save(file := io.BytesIO(), kind, **how)
    return file.getvalue()


def same(content, expected):
    return (decode_photo(content, 60).float() - decode_photo(expected, 60)).abs().mean() < 3


def test_odd_photos_come_out_right():
    assert same(photo("red", "CMYK", "JPEG", quality=100), photo("red"))
    assert same(photo("grey", "L"), photo("grey")) and same(photo("red", "P"), photo("red"))
    assert same(photo("red", transparency=(255, 0, 0)), photo("white")) and not same(photo("blue"), photo("red"))
    Path("a.HEIC").write_bytes(photo("red", kind="HEIF", quality=95))
    assert same(photos_by_id(Path())["a"].read_bytes(), photo("red"))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_every_orientation_is_set_upright_as_pillow_would(kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        content = photo("red", kind=kind, exif=exif)
        assert same(content, saved(ImageOps.exif_transpose(Image.open(io.BytesIO(content)))))


def test_a_resolution_written_as_text_does_no_harm():
    exif = Image.Exif()
    exif[0x0112] = 6
    plain = photo("red", kind="JPEG", exif=exif)
    exif[0x010F] = "abc"
    odd = photo("red", kind="JPEG", exif=exif).replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")  # Make -> XResolution
    assert Image.open(io.BytesIO(odd)).getexif()[0x011A] == "abc" and same(odd, plain)


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "HEIF", "PNG"])
def test_damage_never_raises(kind):
    whole, draw = photo("red", kind=kind), random.Random(0)
    damaged = [bytes(draw.randrange(256) if draw.random() < 0.02 else byte for byte in whole) for _ in range(30)]
    decoded = [decode_photo(content, 32) for content in damaged]
    assert {None} <= {pixels if pixels is None else pixels.shape for pixels in decoded} <= {None, (3, 32, 32)}


def test_an_oversized_photo_is_told_by_its_header_or_its_bytes():
    Image.new("1", (8100, 8000)).save("wide.png")
    with Path("heavy.png").open("wb") as file:
        file.write(photo("red"))
        file.truncate(50_000_001)
    for name in ("wide.png", "heavy.png"):
        assert photo_problem(Path(name)) == "oversized photo" and decode_photo(read_photo(name), 32) is None
