"""A process that clears up after a local Ray, even when the command that started it was killed.

Ray's services die with the command, but their agents would try for a minute to report that. This is run as a script,
with Ray's private temporary folder as its argument, and acts when the command writes to its input or dies.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def sweep(folder: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if f"--temp-dir={folder}" in process.cmdline():
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read(1)
    sweep(sys.argv[1])
