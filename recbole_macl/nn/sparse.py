"""Sessions as sparse matrices, and selection in their rows without a loop."""

import numpy as np
from scipy.sparse import csr_array

from recbole_macl.data.sessions import Sessions


def item_counts(sessions: Sessions, items: int) -> csr_array:
    """[S, N], how often each session holds each item."""
    ones = np.ones(len(sessions.items), np.float32)
    return csr_array((ones, (sessions.owners, sessions.items)), (len(sessions), items))


def transitions(sessions: Sessions, items: int, gap: int = 1) -> csr_array:
    """[N, N], how often the column's item comes so many steps after the row's."""
    owners = sessions.owners
    steps = np.flatnonzero(owners[gap:] == owners[:-gap])
    return csr_array((np.ones(len(steps)), (sessions.items[steps], sessions.items[steps + gap])), (items, items))


def days_old(sessions: Sessions) -> np.ndarray:
    """[S], from each session's end to the end of the newest. Zeros where there are no times."""
    if sessions.times is None:
        return np.zeros(len(sessions))
    ends = sessions.times[sessions.offsets[1:] - 1]
    return (ends.max() - ends) / np.timedelta64(1, "D").astype("timedelta64[us]").astype(float)


def row_numbers(matrix: csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def places_in_rows(matrix: csr_array) -> np.ndarray:
    """The place of each stored value within its row."""
    return np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))


def _leading(matrix: csr_array, count: int, order: np.ndarray | None = None) -> csr_array:
    kept = places_in_rows(matrix) < count
    kept = kept if order is None else order[kept]
    offsets = np.concatenate([[0], np.diff(matrix.indptr).clip(max=count).cumsum()])
    return csr_array((matrix.data[kept], matrix.indices[kept], offsets), matrix.shape)


def first_in_rows(matrix: csr_array, count: int) -> csr_array:
    """Keep each row's ``count`` lowest columns."""
    matrix.sort_indices()
    return _leading(matrix, count)


def largest_in_rows(matrix: csr_array, count: int, by: np.ndarray | None = None) -> csr_array:
    """Keep each row's ``count`` largest values, largest first and ties in their order. None may be negative."""
    # The bits of a float that is not negative sort as the float does, so row and value fit into one key.
    bits = (matrix.data if by is None else by).astype(np.float32).view(np.int32)
    return _leading(matrix, count, np.argsort((row_numbers(matrix) << 32) - bits, kind="stable"))
