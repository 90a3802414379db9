"""Encode every view of every item once, through the cache."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from recbole_macl.content import MAX_CHARACTERS
from recbole_macl.content.augmentations import Technique, techniques_named
from recbole_macl.content.cache import VectorCache
from recbole_macl.content.encoders import Encoder
from recbole_macl.content.photo_files import read_photo
from recbole_macl.content.photos import encode_photo
from recbole_macl.progress import progress_bar
from recbole_macl.randomness import derive_seed

# Raise it when a built-in technique or the preparation of an input changes, so that cached vectors are not reused.
_RECIPE = 2

# Calls a function on one shared value and each of many jobs, here or on a cluster, and yields the results in order.
Spread = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]
# A source, and the name of the technique and the seed of each view wanted of it. The original's technique is "".
Request = tuple[bytes, dict[str, int]]


def encode_chunk(encoder: Encoder, requests: list[Request]) -> list[dict[str, np.ndarray]]:
    """The vectors that each request asks for, or none if its source is broken. Each source is decoded once."""
    decoded: list[Any] = [encoder.decode(source) for source, _ in requests]
    results: list[dict[str, np.ndarray]] = [{} for _ in requests]
    for name in dict.fromkeys(name for _, seeds in requests for name in seeds):
        if rows := [row for row, (_, seeds) in enumerate(requests) if name in seeds and decoded[row] is not None]:
            inputs = [decoded[row] for row in rows]
            if name:
                inputs = encoder.augment(techniques_named([name])[0], inputs, [requests[row][1][name] for row in rows])
            for row, vector in zip(rows, encoder.embed(inputs), strict=True):
                results[row][name] = vector
    return results


def run_here(function: Callable[[Any, Any], Any], shared: Any, jobs: Iterable[Any]) -> Iterator[Any]:
    return (function(shared, job) for job in jobs)


def source_bytes(modality: str, source: str) -> bytes:
    """The start of a text, with plain white space, or the content of a photo's file. Empty if there is none."""
    if modality == "text":
        return " ".join(source.split())[:MAX_CHARACTERS].encode(errors="replace")
    return read_photo(source)


def view_seed(seed: int, technique: str, digest: bytes) -> int:
    return derive_seed(seed, technique, digest)


class Encoding:
    """The vectors of one modality. Memory holds only their keys, so that a large catalogue fits."""

    def __init__(self, encoder: Encoder, techniques: Sequence[Technique], seed: int, cache: VectorCache) -> None:
        self.encoder, self.techniques, self.seed, self.cache = encoder, techniques, seed, cache
        self.views = [encoder.modality, *(technique.view for technique in techniques)]
        self.keys: dict[str, dict[int, bytes]] = {view: {} for view in self.views}
        self._identity = f"{_RECIPE} {encoder.weights_hash} {encoder.dtype} {encoder.conventions}"

    def encode(self, sources: Sequence[str], spread: Spread = run_here, show: bool = False) -> None:
        """``sources`` are texts or the paths of photos, with ``""`` for an item that has none."""
        # Texts of like length share a chunk, and so fill the batches of equal length.
        rows = sorted((row for row, source in enumerate(sources) if source), key=lambda row: len(sources[row]))
        waiting: deque[tuple[int, list[dict[str, bytes]]]] = deque()

        def jobs() -> Iterator[list[Request]]:
            for start in range(0, len(rows), self.encoder.chunk_size):
                chunk = rows[start : start + self.encoder.chunk_size]
                requests, keys = self._plan({row: source_bytes(self.encoder.modality, sources[row]) for row in chunk})
                waiting.append((len(chunk), keys))
                yield requests

        with progress_bar(f"Encoding {self.encoder.modality} views", len(rows), show) as advance:
            for results in spread(encode_chunk, self.encoder, jobs()):
                count, keys = waiting.popleft()
                pairs = zip(keys, results, strict=True)
                self.cache.put((key[name], vector) for key, vectors in pairs for name, vector in vectors.items())
                advance(count)

    def vectors(self, view: str, rows: Iterable[int]) -> tuple[list[int], np.ndarray]:
        """Those of ``rows`` that have the view, and their vectors."""
        keys = self.keys[view]
        found = {row: vector for row in rows if row in keys and (vector := self.cache.get(keys[row])) is not None}
        return list(found), np.array(list(found.values()), np.float32)

    def _plan(self, sources: dict[int, bytes]) -> tuple[list[Request], list[dict[str, bytes]]]:
        """Note the key of each view, and return a request for those that the cache lacks, with their keys."""
        missing: dict[bytes, dict[str, tuple[int, bytes]]] = {}

        def want(
            row: int, view: str, source: bytes, digest: bytes, name: str = "", seed: int = 0, by: str = ""
        ) -> None:
            key = hashlib.sha256(f"{self._identity} {name} {seed} {by}".encode() + digest).digest()[:20]
            self.keys[view][row] = key
            if key not in self.cache:
                missing.setdefault(source, {})[name] = seed, key

        for row, source in sources.items():
            if not source:
                continue
            digest = hashlib.sha256(source).digest()
            want(row, self.encoder.modality, source, digest)
            for technique in self.techniques:
                seed = view_seed(self.seed, technique.name, digest)
                if technique.built_in:
                    editor = None if technique.change else getattr(self.encoder, "editor", None)
                    want(
                        row, technique.view, source, digest, technique.name, seed, editor.weights_hash if editor else ""
                    )
                elif (decoded := self.encoder.decode(source)) is not None:
                    # A user's code may have changed since last time, so its result is what the cache goes by.
                    changed = technique.apply([decoded], [seed])[0]
                    result = changed.encode() if isinstance(changed, str) else encode_photo(changed)
                    want(row, technique.view, result, hashlib.sha256(result).digest())
        requests = [(source, {name: seed for name, (seed, _) in views.items()}) for source, views in missing.items()]
        return requests, [{name: key for name, (_, key) in views.items()} for views in missing.values()]
