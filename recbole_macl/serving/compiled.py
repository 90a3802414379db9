"""One session at a time through ONNX Runtime, which spares a request the cost of some 500 calls into torch."""

import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from filelock import FileLock

from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import replacing_folder
from recbole_macl.models.scorer import Ability, ProductScorer
from recbole_macl.ranking.lists import Filters, Lists, examples_for
from recbole_macl.ranking.pipeline import SCORER_PLACES, Pipeline
from recbole_macl.serving import approximate, onnx_export
from recbole_macl.storage.stored_model import load_model

FEWEST_INDEXED = 100_000
_TOP, _SESSION, _INDEX = "top.onnx", "session.onnx", "items.faiss"
_NICENESS = 5  # On a busy core it gets a quarter of the time.
_CPU = torch.device("cpu")


class Compiled:
    """A pipeline's graph and, for a large catalogue, an index of its items."""

    def __init__(self, pipeline: Pipeline, folder: Path) -> None:
        self.pipeline, self.top, self.index = pipeline, _opened(folder / _TOP), None
        self._nothing_blocked = np.zeros(pipeline.scorer.n_items, bool)
        if (folder / _INDEX).exists():
            import faiss

            self.session, self.index = _opened(folder / _SESSION), faiss.read_index(str(folder / _INDEX))

    @classmethod
    def of(
        cls, pipeline: Pipeline, counts: np.ndarray, run: Path | None = None, shared: Path | None = None
    ) -> Self | None:
        """None for a model that cannot be exported, or is on a GPU.

        Given the ``run`` that the pipeline was loaded from, another process does the tracing. It takes seconds of pure
        Python, for which it would hold up this one's requests.

        Of several processes that name the same ``shared`` folder, only the first does the work. It removes the
        folders beside that one, which hold earlier runs.
        """
        if Ability.EXPORT not in pipeline.scorer.abilities or pipeline.scorer.device != _CPU:
            return None
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = shared or Path(scratch, "files")
            with FileLock(folder.with_name("lock")):
                if not folder.exists():
                    for earlier in folder.parent.glob("*/"):
                        shutil.rmtree(earlier, ignore_errors=True)
                    with replacing_folder(folder) as draft:
                        if run is None:
                            _write_files(pipeline, counts, draft)
                        else:
                            _write_files_elsewhere(run, counts, draft)
                return cls(pipeline, folder)

    def lists(self, session: Sessions, k: int, filters: Filters) -> Lists | None:
        """As ``rank`` for one session. None for a request that needs more candidates than the graph or index has."""
        if max(k, filters.at_least) > SCORER_PLACES:
            return None
        history, _, gaps, types = examples_for(self.pipeline.scorer, session).history_arrays(np.arange(1))
        own = filters.by_session.items if filters.by_session else [0]
        inputs = {
            "history": history,
            "gaps": gaps,
            "types": types,
            "exclude": np.concatenate([session.items if filters.seen else [0], own])[None],
            "exclude_seen": np.array(False),
            "blocked": self._nothing_blocked if filters.everywhere is None else filters.everywhere.numpy(),
        }
        if self.index is not None:
            (vector,) = self.session.run(None, {"history": inputs["history"]})
            found = np.union1d(self.index.search(vector, approximate.FOUND)[1].clip(0), inputs["history"])
            if (~inputs["blocked"][found]).sum() - inputs["exclude"].size < approximate.FOUND // 2:
                return None
            inputs["found"] = found[None]
        items, scores = self.top.run(None, inputs)
        return Lists(items[:, :k], scores[:, :k])


def _opened(path: Path) -> Any:
    """On one thread, which is the fastest for one session and leaves the process safe to fork."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some builds would report their use to their maker.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _write_files(pipeline: Pipeline, counts: np.ndarray, folder: Path) -> None:
    scorer, index = pipeline.scorer, None
    if Ability.INDEX in scorer.abilities and scorer.n_items >= FEWEST_INDEXED:
        import faiss

        assert isinstance(scorer, ProductScorer)
        if (index := approximate.build_index(scorer, counts)) is not None:
            faiss.write_index(index, str(folder / _INDEX))
            onnx_export.write_session_vector(scorer, folder / _SESSION)
    onnx_export.write_single(pipeline, SCORER_PLACES, index is not None, folder / _TOP)


def _write_files_elsewhere(run: Path, counts: np.ndarray, folder: Path) -> None:
    """In a process that gives way to those that answer requests."""
    yielding = partial(os.nice, _NICENESS) if hasattr(os, "nice") else None
    with ProcessPoolExecutor(1, get_context("spawn"), yielding) as other:
        if not np.array_equal(other.submit(_write_files_of_run, run, folder).result(), counts):
            raise UserError(f"{run} is not the run that was loaded, or has changed since.")


def _write_files_of_run(run: Path, folder: Path) -> np.ndarray:
    """It returns the run's counts, by which the caller knows the run."""
    stored = load_model(run, _CPU)
    _write_files(stored.pipeline, stored.counts, folder)
    return stored.counts
