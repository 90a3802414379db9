"""What turns an item's raw vectors into views: one PCA a modality, and the names of the encoders before it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


@dataclass(frozen=True)
class Projection:
    mean: np.ndarray  # [raw width]
    components: np.ndarray  # [width, raw width]

    @classmethod
    def fit(cls, vectors: np.ndarray, width: int) -> Self:
        from sklearn.decomposition import PCA

        # This solver draws nothing at random. n centred rows span at most n - 1 directions.
        pca = PCA(min(width, len(vectors) - 1, vectors.shape[1]), svd_solver="covariance_eigh")
        pca.fit(_unit(vectors.astype(np.float64)))
        return cls(pca.mean_.astype(np.float32), np.ascontiguousarray(pca.components_, np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (_unit(vectors) - self.mean) @ self.components.T


@dataclass
class Embedder:
    projections: dict[str, Projection] = field(default_factory=dict)
    # Modality -> name, revision and weights' hash. A modality made of ready-made vectors has none.
    encoders: dict[str, dict[str, Any]] = field(default_factory=dict)
    # How the catalogue was read, so that a file of new items is read alike.
    reading: dict[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        tensors = {
            f"{name}.{part}": array for name, pca in self.projections.items() for part, array in vars(pca).items()
        }
        facts = json.dumps({"encoders": self.encoders, "reading": self.reading}).encode()
        return save(tensors | {"facts": np.frombuffer(facts, np.uint8)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        tensors = load(content)
        facts = json.loads(tensors.pop("facts").tobytes())
        names = sorted({key.partition(".")[0] for key in tensors})
        return cls(
            {name: Projection(tensors[f"{name}.mean"], tensors[f"{name}.components"]) for name in names}, **facts
        )
