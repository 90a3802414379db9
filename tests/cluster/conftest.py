import os
import subprocess
import sys

import pytest
from planted import ROOT


@pytest.fixture
def guard(tmp_path, monkeypatch):
    """The log of the guard in every new Python. The home is empty, so that no file of the user's quiets Ray."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/loopback_guard"), prepend=os.pathsep)
    monkeypatch.setenv("LOOPBACK_GUARD_LOG", str(tmp_path / "guard.log"))
    monkeypatch.setenv("HOME", str(tmp_path))
    # The events are only announced here. No call is made.
    for event in ("'socket.connect', None, ('192.0.2.1', 80)", "'socket.getaddrinfo', 'host.invalid', 80, 0, 0, 0"):
        assert subprocess.run([sys.executable, "-c", f"import sys; sys.audit({event})"], capture_output=True).returncode
    assert (tmp_path / "guard.log").read_text().count("refused") == 2
    (tmp_path / "guard.log").unlink()
    return tmp_path / "guard.log"
