"""What the writer and the reader of atomic files agree on."""

import re
from urllib.parse import unquote

FORMAT_VERSION = 2
SPLITS = ("train", "valid", "test")
MODALITIES = ("image", "text")
MANIFEST = "manifest.json"
# Optional columns of an .inter file, with an entry for each item of the history and one for the target.
TIMES, TYPES, NO_TYPE = "time_list", "event_type_list", "NULL"
# The first columns of an .item file. Any that follow are the user's own.
ITEM_COLUMNS = ("item_id", "title", "image_path")
PREVIEW = "preview.png"
# The encoders' names and the PCA of each modality. A run keeps a copy, to embed new items.
EMBEDDER = "embedder.safetensors"

# RecBole reads these as missing values, or as its padding.
_RESERVED = frozenset(
    {"#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"}
    | {"<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null", "[PAD]"}
)
_UNSAFE_IN_ID = re.compile(r'[%"\s\x00-\x1f\ufeff]')
_UNSAFE_IN_TEXT = re.compile(r'[%"\x00-\x1f\ufeff]|[^\S ]|^ | $')


def _escape(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode())


def _encode(text: str, unsafe: re.Pattern[str]) -> str:
    if text in _RESERVED:
        return _escape(text[0]) + text[1:]
    return unsafe.sub(lambda match: _escape(match[0]), text)


def encode_id(text: str) -> str:
    """Percent-encode what RecBole's reader would damage. A plain id stays as it is."""
    return text if text.isdigit() else _encode(text, _UNSAFE_IN_ID)


def encode_text(text: str) -> str:
    """As ``encode_id``, but spaces between words stay."""
    return _encode(text, _UNSAFE_IN_TEXT)


def encode_name(text: str) -> str:
    """A column's name, which a colon would end."""
    return encode_text(text).replace(":", _escape(":"))


decode = unquote


def modality_of(view: str) -> str:
    """``image`` and ``text`` are the originals, and ``<modality>_<technique>`` their augmented views."""
    return view.partition("_")[0]
