"""What the front page needs of the catalogue: a search, and small photos."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_macl.content.photo_files import read_photo
from recbole_macl.content.photos import decode_photo, encode_photo
from recbole_macl.serving.snapshot import Snapshot
from recbole_macl.serving.web.messages import Found
from recbole_macl.sources.photos import photos_by_id

_PHOTO_SIDE, _MOST_WORDS = 320, 8


class Browser:
    def __init__(self, snapshot: Snapshot, images: Path | None) -> None:
        self._snapshot, self._catalogue = snapshot, snapshot.shelf.catalogue
        self._photos_by_id = photos_by_id(images) if images else {}

    @cached_property
    def _searched(self) -> pa.Array:
        texts = pa.array(self._catalogue.titles), pa.array(self._catalogue.ids)
        return pc.utf8_lower(pc.binary_join_element_wise(*texts, " "))

    def search(self, query: str, k: int) -> list[Found]:
        """The most popular items whose title or id holds all the words, after the one with this very id."""
        matches = np.ones(len(self._catalogue), bool)
        for word in pc.utf8_lower(pa.array(query.split()[:_MOST_WORDS], pa.string())).to_pylist():
            matches &= pc.match_substring(self._searched, word).to_numpy(zero_copy_only=False)
        ordered = self._snapshot.by_popularity
        numbers = self._snapshot.vocabulary.numbers([query.strip()]) + ordered[matches[ordered - 1]][:k].tolist()
        ids, titles = self._catalogue.ids, self._catalogue.titles
        return [{"id": ids[item - 1], "title": titles[item - 1]} for item in list(dict.fromkeys(numbers))[:k]]

    def photo(self, item: str) -> bytes | None:
        """As a small JPEG. It is always drawn anew, so no other kind of file can be had by naming it in a run."""
        if not (number := self._snapshot.vocabulary.number(item)):
            return None
        path = self._photos_by_id.get(item) or Path(self._catalogue.images[number - 1])
        if not path.is_file() or (pixels := decode_photo(read_photo(str(path)), _PHOTO_SIDE)) is None:
            return None
        return encode_photo(pixels, "JPEG")
