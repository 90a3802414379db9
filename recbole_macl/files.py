"""Writing that a kill, a full disk or a second command cannot leave half done."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from recbole_macl.errors import UserError


def cache_folder() -> Path:
    """Where downloads and encoded vectors are kept."""
    return Path(os.environ.get("RECBOLE_MACL_CACHE") or user_cache_path("recbole-macl"))


def can_write(folder: Path) -> bool:
    """Make the folder if it is not there, and say whether files can be made in it."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for the length of the block. Those that killed commands left behind are removed."""
    root = cache_folder().absolute() / "scratch"
    if not can_write(root):
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)
        return
    # A folder is made only while its lock is held, so one whose lock is free has no owner.
    for left in root.glob("*/"):
        with suppress(Timeout, OSError), _owning(left):
            pass
    with _owning(root / uuid.uuid4().hex) as folder:
        folder.mkdir(mode=0o700)
        yield folder


@contextmanager
def _owning(folder: Path) -> Iterator[Path]:
    """Hold the folder's lock, and remove both afterwards."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which becomes ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_yaml(path: Path, values: dict[str, Any]) -> None:
    write_text(path, yaml.safe_dump(values, sort_keys=False, allow_unicode=True))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged: {error}") from error


def as_plain_data(value: Any) -> Any:
    """What JSON would give back, with paths as text."""
    return json.loads(json.dumps(value, default=str))


def never_a_formula(text: str) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def fingerprint(value: Any) -> str:
    """A short name for some plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other commands from replacing ``folder``, and undo a replacement that was killed half way."""
    folder = folder.resolve()
    if not os.access(folder.parent, os.W_OK):  # Nobody replaces a folder on a read-only disk.
        yield
        return
    with FileLock(_beside(folder, "lock"), is_singleton=True):
        old = _beside(folder, "old")
        if old.exists() and not folder.exists():
            old.rename(folder)
        yield


@contextmanager
def occupying(folder: Path) -> Iterator[None]:
    """Make ``folder`` and be the only command that writes in it. Drafts that a killed one left are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another command is working in {folder}.") from None
    try:
        for draft in folder.glob(".draft-*"):
            draft.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes ``folder`` only if the block succeeds."""
    folder = folder.resolve()  # A link stays a link, and what it points to is replaced.
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft, old = _beside(folder, "draft"), _beside(folder, "old")
    with holding(folder):
        for left_over in (draft, old):
            shutil.rmtree(left_over, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            for file in draft.iterdir():
                if file.is_file():
                    _flush(file)
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _beside(folder: Path, suffix: str) -> Path:
    return folder.absolute().with_name(f".{folder.name}.{suffix}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
