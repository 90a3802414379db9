"""Which device to compute on, and in which precision."""

import torch

from recbole_macl.errors import UserError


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
