"""What every pretrained network here shares: loading, identity, precision and batching."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from recbole_macl.errors import UserError
from recbole_macl.hardware import choose_device, has_bfloat16

MAX_TOKENS = 128
_TOKENS_AT_ONCE = 2048


def from_hub(kind: str, name: str, **options: Any) -> Any:
    """Load through ``transformers.<kind>``, quietly, and without running code from the model's folder."""
    import transformers

    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError) as error:
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"Cannot load {name}: {reason} Give a Hugging Face name, or a folder with the model."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_network(kind: str, name: str) -> Any:
    """A network whose every weight comes from its checkpoint. transformers would fill gaps at random."""
    network, report = from_hub(kind, name, dtype=torch.float32, output_loading_info=True)
    absent = sorted(report["missing_keys"])
    if needed := [key for key in absent if "pooler" not in key]:
        raise UserError(f"{name} has no weights for {needed[0]}, so it cannot serve here. Choose another model.")
    for key in absent:
        network.get_parameter(key).data.zero_()
    return network


class Pretrained:
    """A frozen network. It settles on a device at first use, so that it can be sent to another machine before."""

    def __init__(self, name: str, network: Any, use_gpu: bool, amp: bool) -> None:
        self.name, self.network, self.use_gpu, self.amp = name, network.eval().requires_grad_(False), use_gpu, amp
        digest = hashlib.sha256()
        for weight in network.state_dict().values():
            digest.update(weight.contiguous().numpy().tobytes())
        self.weights_hash = digest.hexdigest()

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
        step = max(1, _TOKENS_AT_ONCE // length)
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            yield batch, torch.tensor([tokens[row] for row in batch], device=device)
