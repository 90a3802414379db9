"""Requests a second over HTTP, through a swap of runs, with wrk on the same two cores. It needs wrk and Linux.

The file is not called http.py, since that would hide Python's own module from every script in this folder.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
from generated import made_run
from measure import ROOT, show

from recbole_macl.storage.checkpoints import read_checkpoint
from recbole_macl.storage.run_folder import MODEL, RUN

WORKERS = 2
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  at = at % math.max(1, #requests) + 1
  return requests[at] or wrk.format()
end
function done(summary, latency)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(90) / 1e3, latency:percentile(99) / 1e3, errors)
end
"""


def bodies(ids: list[str]) -> str:
    """Sessions of about 3 items, and up to 20, as in the paper's data."""
    generator = np.random.default_rng(0)
    lengths = generator.geometric(0.35, 5000).clip(max=20)
    sessions = ([ids[item] for item in generator.integers(len(ids), size=length)] for length in lengths)
    return "".join(json.dumps({"session": session, "k": 20}) + "\n" for session in sessions)


def load(address: str, folder: Path, seconds: int, connections: int, lines: str = "") -> list[float]:
    """The rate, p90 and p99 in milliseconds, and the errors. With no ``lines`` to post, the requests are GETs."""
    (folder / "script.lua").write_text(SCRIPT)
    (folder / "bodies.txt").write_text(lines)
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"--script={folder / 'script.lua'}"]
    printed = subprocess.check_output(["wrk", *options, address, "--", folder / "bodies.txt"], text=True)
    return list(map(float, printed.splitlines()[-1].split()))


def runs_loaded(address: str) -> int:
    """By all the workers together."""
    try:
        metrics = httpx.get(f"{address}/metrics", trust_env=False).text
    except httpx.TransportError:
        return 0
    return int(re.search(r'loads_total{outcome="done",what="run"} (\d+)', metrics)[1])


def measure(run: Path, folder: Path, seconds: int, connections: int) -> None:
    (folder / "next").mkdir()
    for name in (RUN, MODEL):
        shutil.copy(run / name, folder / "next")
    (folder / "current").symlink_to(run.resolve())
    (folder / "new link").symlink_to(folder / "next")
    ids = read_checkpoint(run / MODEL)[1]["ids"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, lines = f"http://127.0.0.1:{port}", bodies(ids)
    flags = [f"--run={folder / 'current'}", f"--port={port}", f"--workers={WORKERS}"]
    with subprocess.Popen([sys.executable, ROOT / "run_recbole_macl.py", "serve", *flags]) as server:
        try:
            while runs_loaded(address) < WORKERS:
                if server.poll() is not None:
                    raise SystemExit("The server did not start.")
                time.sleep(1)
            load(f"{address}/recommend", folder, 3, connections, lines)
            empty = load(f"{address}/health", folder, max(3, seconds // 6), connections)
            steady = load(f"{address}/recommend", folder, max(3, seconds // 3), connections, lines)
            threading.Timer(seconds / 10, (folder / "new link").replace, [folder / "current"]).start()
            rate, p90, p99, errors = load(f"{address}/recommend", folder, seconds, connections, lines)
            swapped = runs_loaded(address) - WORKERS
        finally:
            server.terminate()
    show("An empty endpoint", empty[0], "requests/s")
    show(f"{len(ids):,} items, with no swap", steady[0], f"requests/s, p90 {steady[1]:.1f} ms")
    show(f"{len(ids):,} items, through a swap", rate, "requests/s", least=2000 if len(ids) < 500_000 else 1000)
    show("p90", p90, "ms", most=7)
    show("p99", p99, "ms")
    show("Errors", errors + steady[3], most=0)
    show("Workers that had swapped by the end", swapped, least=WORKERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="A run's folder. By default one is trained on a made-up shop.")
    parser.add_argument("--items", type=int, default=10_000, help="The made-up shop's.")
    parser.add_argument("--seconds", type=int, default=100, help="Of the load through the swap.")
    parser.add_argument("--connections", type=int, default=8)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:WORKERS])
    with tempfile.TemporaryDirectory() as name:
        run = arguments.run or made_run(Path(name), arguments.items)
        measure(run, Path(name), arguments.seconds, arguments.connections)


if __name__ == "__main__":
    main()
