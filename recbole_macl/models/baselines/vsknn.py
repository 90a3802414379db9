"""Nearest neighbours that favour a session's latest items."""

import numpy as np
from scipy.sparse import csr_array

from recbole_macl.models.baselines.options import VSKNNOptions
from recbole_macl.models.baselines.sknn import SKNN
from recbole_macl.nn.sparse import largest_in_rows, row_numbers


def _decay(kind: str, age: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """``age`` is 0 for the last item. ``linear`` stops at 0, where the released code turns negative."""
    return {
        "same": lambda: np.ones(len(age)),
        "div": lambda: ratio,
        "quadratic": lambda: ratio**2,
        "log": lambda: 1 / np.log10(age + 1.7),
        "linear": lambda: (1 - 0.1 * age).clip(0),
    }[kind]()


class VSKNN(SKNN):
    """V-SKNN. Later items weigh more in the similarity, and a neighbour that shares only early items votes less."""

    options: VSKNNOptions  # type: ignore[assignment]

    def votes(self, places: csr_array, lengths: np.ndarray) -> csr_array:
        length = lengths[row_numbers(places)]
        age = length - places.data
        weights = (
            _decay(self.options.position_decay, age, places.data / length) / np.diff(places.indptr)[row_numbers(places)]
        )
        pattern = places.indices, places.indptr
        similarity = self.overlaps(csr_array((weights, *pattern), places.shape))
        shared = largest_in_rows(similarity, self.options.neighbours)
        if shared.nnz:
            # A sum of 2^-age has the age of the latest shared item as its leading bit.
            by_age = csr_array((2.0**-age, *pattern), places.shape) @ self.sessions_of
            by_age.sort_indices()
            distance = 2 - np.frexp(by_age[row_numbers(shared), shared.indices])[1]
            shared.data = shared.data * _decay(self.options.match_decay, distance, 1 / distance)
        votes = shared @ self.sets
        votes.data *= 1 + self.options.idf_weight * np.log(self.sets.shape[0] / self.frequency[votes.indices])
        return votes
