"""A process that clears up after a local Ray, even when the command that started it was killed.

Ray's services die with the command, but their agents would try for a minute to report that. This is run as a script,
with Ray's private temporary folder as its argument, and acts when the command writes to its input or dies.
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def belongs_to(process: psutil.Process, folder: str) -> bool:
    """An agent starts with the folder among its arguments. Then it renames itself, and keeps its log there."""
    arguments = process.cmdline()
    if arguments and arguments[0].startswith("ray::"):
        return any(Path(file.path).is_relative_to(Path(folder).resolve()) for file in process.open_files())
    return f"--temp-dir={folder}" in arguments


def sweep(folder: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if belongs_to(process, folder):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read(1)
    sweep(sys.argv[1])
