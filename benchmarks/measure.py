"""Timing, peak memory and the rows that the benchmarks print."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parent.parent


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(*arguments: object, status: int = 0) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a new Python process."""
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet if status else None)
    _, code, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(code) != status:
        raise SystemExit(f"Failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def command(verb: str, **given: object) -> tuple[float, float]:
    flags = (f"--{key}={value}" for key, value in given.items())
    return process(ROOT / "run_recbole_macl.py", verb, *flags, *["--show_progress=false"] * (verb != "export"))


def show(name: str, value: float, unit: str = "", least: float | None = None, most: float | None = None) -> None:
    met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least}" if least is not None else f"at most {most}" if most is not None else ""
    verdict = f" (target {target}: {'met' if met else 'MISSED'})" if target else ""
    print(f"{name}: {value:,.3f} {unit}".rstrip() + verdict, flush=True)
