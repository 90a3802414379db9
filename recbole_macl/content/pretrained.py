"""What every pretrained network here shares: loading, identity, precision and batching."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError

from recbole_macl.errors import UserError
from recbole_macl.hardware import choose_device, has_bfloat16

MAX_TOKENS = 128
_TOKENS_AT_ONCE = 2048


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    """Yield ``transformers``, kept quiet, and turn a failure to load into advice."""
    import transformers  # Seconds to import.

    loggers = [logging.getLogger(library) for library in ("transformers", "sentence_transformers")]
    levels, bars = [logger.level for logger in loggers], transformers.logging.is_progress_bar_enabled()
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"Cannot load {name}: {reason} Give a Hugging Face name, or a folder with the model."
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        if bars:
            transformers.logging.enable_progress_bar()


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder, or its name on Hugging Face and one commit of it. No code of the model's is ever run."""

    name: str
    revision: str | None

    @classmethod
    def find(cls, name: str) -> Self:
        """``name`` may end in ``@`` and a commit, tag or branch."""
        if (folder := Path(name).expanduser()).exists():
            return cls(str(folder), None)
        name, _, revision = name.partition("@")
        with _loading(name) as transformers:
            config = transformers.utils.cached_file(name, "config.json", revision=revision or None)
        if config is None:
            raise UserError(f"{name} has no config.json, so it cannot serve. Choose another model.")
        return cls(name, Path(config).parent.name)  # The hub's cache has a folder for each commit.

    def load(self, kind: str, **options: Any) -> Any:
        """Load through ``transformers.<kind>``."""
        with _loading(self.name) as transformers:
            loader = getattr(transformers, kind)
            return loader.from_pretrained(self.name, revision=self.revision, trust_remote_code=False, **options)

    def network(self, kind: str) -> Any:
        """A network whose every weight comes from the checkpoint. transformers would fill gaps at random."""
        network, report = self.load(kind, dtype=torch.float32, output_loading_info=True)
        absent = sorted(report["missing_keys"])
        if needed := [key for key in absent if "pooler" not in key]:
            raise UserError(f"{self.name} has no weights for {needed[0]}, so it cannot serve. Choose another model.")
        for key in absent:
            network.get_parameter(key).data.zero_()
        return network

    def sentence_transformer(self) -> Any:
        from sentence_transformers import SentenceTransformer, util

        with _loading(self.name):
            model = SentenceTransformer(
                self.name, revision=self.revision, device="cpu", model_kwargs={"dtype": torch.float32}
            )
            is_plain = not util.is_sentence_transformer_model(self.name, revision=self.revision)
        if model.transformers_model is None:
            raise UserError(f"{self.name} is not a transformer. Give the vectors that it makes as --text_vectors.")
        if is_plain:  # Saved for some other task, so it may lack weights.
            self.network(type(model.transformers_model).__name__)
        return model


class Pretrained:
    """A frozen network. It settles on a device at first use, so that it can be sent to another machine before."""

    # What else than the weights decides the vectors. It is part of their key in the cache.
    conventions = ""

    def __init__(self, checkpoint: Checkpoint, network: Any, use_gpu: bool, amp: bool) -> None:
        self.name, self.revision, self.use_gpu, self.amp = checkpoint.name, checkpoint.revision, use_gpu, amp
        self.network = network.eval().requires_grad_(False)
        # Names, order and tables of positions change with the libraries' versions. A checkpoint may lack the pooler.
        state = network.state_dict()
        weights = (weight for key, weight in state.items() if weight.is_floating_point() and "pooler" not in key)
        digests = sorted(hashlib.sha256(weight.contiguous().numpy()).digest() for weight in weights)
        self.weights_hash = hashlib.sha256(b"".join(digests)).hexdigest()

    @property
    def record(self) -> dict[str, Any]:
        """What a data set keeps, to load this very network again."""
        name = str(Path(self.name).absolute()) if Path(self.name).exists() else self.name
        return {"name": name, "revision": self.revision, "weights": self.weights_hash}

    @property
    def device(self) -> torch.device:
        return choose_device(self.use_gpu)

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.amp and has_bfloat16(self.device) else torch.float32

    def ready(self) -> Any:
        return self.network.to(self.device, self.dtype)


def batches_by_length(
    tokens: Sequence[Sequence[int]], device: torch.device
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Rows of equal length and their tokens. Padding would cost time and let a text's neighbours change its result."""
    rows_of = defaultdict(list)
    for row, ids in enumerate(tokens):
        rows_of[len(ids)].append(row)
    for length, rows in rows_of.items():
        step = max(1, _TOKENS_AT_ONCE // max(1, length))
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            yield batch, torch.tensor([tokens[row] for row in batch], device=device)
