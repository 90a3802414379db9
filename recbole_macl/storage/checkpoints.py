"""Tensors and plain data in one safetensors file: no pickle, written whole, and checked when read."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from recbole_macl.errors import UserError

Tensors = dict[str, Tensor]


def as_tensor(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def as_bytes(tensor: Tensor) -> bytes:
    return tensor.numpy().tobytes()


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {
        name.removeprefix(f"{prefix}/"): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}/")
    }


def _checksum(tensors: Tensors) -> str:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, zlib.crc32(name.encode(), total))
    return str(total)


def write_checkpoint(path: Path, tensors: Mapping[str, Tensor], facts: Any) -> None:
    """``path`` should be a draft from ``replacing``."""
    plain, stored = {"facts": as_tensor(json.dumps(facts).encode())}, set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        address = tensor.untyped_storage().data_ptr()
        plain[name] = tensor.clone() if address in stored else tensor  # safetensors refuses shared memory.
        stored.add(address)
    try:
        save_file(plain, path, {"crc32": _checksum(plain)})
    except SafetensorError as error:
        raise OSError(f"Cannot write in {path.parent}: {error}") from error


def read_checkpoint(path: Path) -> tuple[Tensors, Any]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            if (file.metadata() or {}).get("crc32") != _checksum(tensors):
                raise ValueError("its checksum is wrong")
    except (OSError, SafetensorError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged: {error}. Copy it again, or train again.") from error
    return tensors, json.loads(as_bytes(tensors.pop("facts")))
