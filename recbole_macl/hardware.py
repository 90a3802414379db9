"""Which device to compute on, and in which precision."""

import torch

from recbole_macl.errors import UserError

_MOST_SCORES = 1 << 26
# Larger blocks cost a CPU more in fresh memory than they save, and fewer rows would starve its matrix product.
_SCORES_ON_CPU, _ROWS_ON_CPU = 6 << 20, 64


def choose_device(use_gpu: bool = True, gpu_id: int | None = None) -> torch.device:
    """CUDA if there is one. ``gpu_id`` counts among the devices that CUDA_VISIBLE_DEVICES leaves."""
    if not (use_gpu and torch.cuda.is_available()):
        return torch.device("cpu")
    if (gpu_id or 0) >= torch.cuda.device_count():
        raise UserError(f"gpu_id={gpu_id}, but only {torch.cuda.device_count()} CUDA devices are visible.")
    return torch.device("cuda", gpu_id or 0)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 natively. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def rows_at_once(items: int, device: torch.device) -> int:
    """For how many rows to score a catalogue of this size in one go."""
    most = max(1, _MOST_SCORES // items)
    return most if device.type == "cuda" else min(most, max(_ROWS_ON_CPU, _SCORES_ON_CPU // items))
