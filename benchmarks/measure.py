"""Timing, peak memory and the rows that the benchmarks print."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parent.parent
# A process inherits its parent's peak memory, so the parent must be a small one.
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(code, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(*arguments: object, status: int = 0) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a new Python process."""
    line = [sys.executable, "-S", "-c", _WATCH, sys.executable, *map(str, arguments)]
    report = subprocess.run(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if status else None, check=True)
    code, elapsed, kibibytes = map(float, report.stdout.split())
    if code != status:
        raise SystemExit(f"Failed: {arguments}")
    return elapsed, kibibytes * 1024 / 1e9


def command(verb: str, **given: object) -> tuple[float, float]:
    flags = (f"--{key}={value}" for key, value in given.items())
    return process(ROOT / "run_recbole_macl.py", verb, *flags, *["--show_progress=false"] * (verb != "export"))


def show(name: str, value: float, unit: str = "", least: float | None = None, most: float | None = None) -> None:
    met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least}" if least is not None else f"at most {most}" if most is not None else ""
    verdict = f" (target {target}: {'met' if met else 'MISSED'})" if target else ""
    print(f"{name}: {value:,.3f} {unit}".rstrip() + verdict, flush=True)
