"""On PYTHONPATH, this stops a Python process before it looks up or contacts anything but loopback, and logs it."""

import os
import sys
from pathlib import Path

LOG = Path(os.environ["LOOPBACK_GUARD_LOG"])
LOOK_UPS = "socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"
LOOPBACK = None, "localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1"


def log(line):
    with LOG.open("a") as file:
        print(line, file=file)


def guard(event, arguments):
    if event in LOOK_UPS:
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):  # Not a Unix socket's path.
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        log(f"refused {event} {host} in {sys.orig_argv[:3]}")
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(guard)
log(f"guarding {[Path(word).name for word in sys.orig_argv[1:4]]}")
