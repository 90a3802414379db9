"""Which device to compute on, in which precision, and with what memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Have glibc keep freed memory for the next step.

    By default it hands large blocks back to the system, and faulting them in again can take half of a step's time.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3
    libc.mallopt(mmap_threshold, 32 << 20)
    libc.mallopt(trim_threshold, 1 << 30)
    try:
        yield
    finally:
        libc.mallopt(trim_threshold, 64 << 20)  # Where glibc's own tuning ends up.
