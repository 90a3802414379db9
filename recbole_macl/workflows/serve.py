"""``serve``: a trained run behind HTTP."""

import gc
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.files import as_plain_data, scratch_folder
from recbole_macl.settings.server import ServeSettings
from recbole_macl.storage.run_folder import read_record

# Workers are new processes. They learn from this variable what to serve, and which folder they share.
_ORDERS = "RECBOLE_MACL_SERVE"
_REFUSAL = "refusal.txt"  # There a worker says why it cannot start.
# While a run loads in the background, a request waits at most this many seconds for its turn in the interpreter.
_TURN = 0.0002


def serve(**given: Any) -> None:
    """Answer requests until the process is stopped."""
    settings = ServeSettings.resolve(given)
    read_record(settings.run)

    import uvicorn

    with scratch_folder() as scratch:
        refusal = scratch / _REFUSAL
        variables = {_ORDERS: json.dumps([_as_given(settings), str(scratch)])}
        if settings.workers > 1:  # They add up their metrics through files.
            variables["PROMETHEUS_MULTIPROC_DIR"] = str(scratch)
        with _environment(variables):
            try:
                uvicorn.run(f"{__name__}:worker", factory=True, **_server_options(settings))
            except SystemExit:
                if not refusal.exists():
                    raise UserError(f"Cannot serve on {settings.host}:{settings.port}. See the line above.") from None
        if refusal.exists():
            raise UserError(refusal.read_text("utf-8"))


def _server_options(settings: ServeSettings) -> dict[str, Any]:
    return settings.model_dump(include={"host", "port", "workers"}) | {
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
        "ws": "none",
        # Longer than a load balancer's usual minute, so that it never sends on a connection that is being closed.
        "timeout_keep_alive": 75,
        # A connection stays with the worker that took it. Asking clients to connect anew evens out the load.
        "limit_connection_max_age": 2 if settings.workers > 1 else None,
        "timeout_graceful_shutdown": 10,
        "timeout_worker_healthcheck": 120,  # A worker that is loading a huge run is not dead.
    }


def worker() -> Any:
    """Make this process a worker, and give its app."""
    import torch
    from uvicorn.config import STARTUP_FAILURE

    from recbole_macl.serving.web.app import new_app

    torch.set_num_threads(1)
    sys.setswitchinterval(_TURN)
    gc.freeze()  # Or each full collection would stop the requests to walk through all of torch.
    given, scratch = json.loads(os.environ[_ORDERS])
    try:
        return new_app(ServeSettings.resolve(given), Path(scratch, "compiled"))
    except (UserError, OSError) as error:
        Path(scratch, _REFUSAL).write_text(str(error), "utf-8")
        sys.exit(STARTUP_FAILURE)


def _as_given(settings: ServeSettings) -> dict[str, Any]:
    exclude = f"@{settings.exclude}" if isinstance(settings.exclude, Path) else settings.exclude
    return as_plain_data(dict(settings) | {"exclude": exclude})


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
