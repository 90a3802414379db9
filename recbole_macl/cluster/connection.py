"""Start Ray on loopback, or join a cluster, for the length of a command."""

import logging
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from recbole_macl.cluster import sweeper
from recbole_macl.errors import UserError

# A node that finds a TPU asks Google's metadata address for its type. Nothing here runs on one.
NODE_OPTIONS: dict[str, Any] = {"include_dashboard": False, "resources": {"TPU": 0}}


@contextmanager
def without_dashboard_process() -> Iterator[None]:
    """Even with no dashboard, a head node starts its process, which asks cloud metadata addresses where it runs.

    It does so before it checks whether usage reports are off, and has no other job here. Ray has no switch for it.
    """
    with patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """A Ray that the caller has started is used, and left running. Import Ray only inside this block."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AIR_NEW_OUTPUT": "0",
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_SIGINT_HANDLER": "1",
        "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
        "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    }
    on_loopback = address is None or _reach(address)
    if on_loopback:  # Otherwise Ray's services listen on the machine's network address.
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with ExitStack() as stack:
        how: dict[str, Any] = {"address": address}
        if address is None:
            environment["PYTHONPATH"] = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
            how = {"address": "local", "_temp_dir": stack.enter_context(_swept_folder())} | NODE_OPTIONS
        stack.enter_context(patch.dict(os.environ, environment))
        import ray
        from ray._private import ray_constants

        if on_loopback:  # Ray reads the variable on import, which the caller may have done already.
            stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        try:
            with without_dashboard_process():
                ray.init(logging_level=logging.ERROR, log_to_driver=False, **how)
        except ConnectionError as error:
            raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from error
        except Exception as error:  # Ray raises a plain Exception when one of its processes does not come up.
            raise UserError(f"Ray could not start: {error}") from error
        yield


@contextmanager
def _swept_folder() -> Iterator[str]:
    """A temporary folder for Ray. It goes, with every process that was given it, however this command ends."""
    folder = tempfile.mkdtemp(prefix="ray")  # Not in the run's folder: the paths of Ray's sockets must be short.
    command = sys.executable, "-P", sweeper.__file__, folder
    process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)  # Out of Ctrl-C's reach.
    try:
        yield folder
    finally:
        process.communicate(b"\n")


def _reach(address: str) -> bool:
    """Whether the address is on loopback. Ray would retry a dead one for minutes, so it is tried first."""
    if address == "auto":
        return False
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        with socket.create_connection((parts.hostname, parts.port or 6379), timeout=10) as connection:
            return connection.getpeername()[0].startswith(("127.", "::1"))
    except (OSError, ValueError) as error:
        raise UserError(f"No Ray cluster answers at --ray_address={address}: {error}") from error
