"""Downloads that are bounded in size and time, retried, and kept off private networks."""

import ipaddress
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from recbole_macl.files import replacing

_ATTEMPTS = 3
_SILENCE_SECONDS = 15


class DownloadError(Exception):
    pass


def _public_addresses(host: str | None, port: int | None) -> list[str]:
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    for address in map(ipaddress.ip_address, addresses):
        if not (getattr(address, "ipv4_mapped", None) or address).is_global or address.is_multicast:
            raise DownloadError("a private address; --allow_private_urls permits it")
    return addresses


class _PublicConnection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Connect to the very address that was checked, since a second look-up may answer differently."""
        *others, last = _public_addresses(self.host, self.port)
        for address in others:
            try:
                return socket.create_connection((address, self.port), _SILENCE_SECONDS)
            except OSError:
                continue
        return socket.create_connection((last, self.port), _SILENCE_SECONDS)


class _PublicTLSConnection(_PublicConnection, HTTPSConnection):
    pass


class _PublicAdapter(HTTPAdapter):
    """Requests asks the adapter for a connection at every hop, so redirects are checked too."""

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        pool: Any = super().get_connection_with_tls_context(request, verify, proxies, cert)
        if requests.utils.select_proxy(request.url, proxies):  # The user's proxy makes the connection.
            _public_addresses(urlsplit(request.url).hostname, None)
        else:
            pool.ConnectionCls = _PublicTLSConnection if pool.scheme == "https" else _PublicConnection
        return pool


def new_session(allow_private: bool) -> requests.Session:
    session = requests.Session()
    session.max_redirects = 5
    # Requests reads a redirect's whole body, with no bound, unless it is closed first.
    session.hooks["response"].append(lambda response, **_: response.close() if response.is_redirect else None)
    if not allow_private:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _PublicAdapter())
    return session


def download(
    session: requests.Session,
    url: str,
    path: Path,
    max_bytes: int,
    max_seconds: float,
    advance: Callable[[int], None] = lambda size: None,
) -> None:
    """Write ``path`` whole, or raise DownloadError with the reason."""
    if not url.lower().startswith(("http://", "https://")):
        raise DownloadError("not an http or https address")
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            body = _fetch(session, url, max_bytes, time.monotonic() + max_seconds, advance)
            break
        except ValueError as error:
            raise DownloadError("a malformed address") from error
        except (OSError, urllib3.exceptions.HTTPError) as error:
            if attempt == _ATTEMPTS:
                raise DownloadError(f"{type(error).__name__} after {_ATTEMPTS} attempts") from error
            time.sleep(0.2 * attempt)
    with replacing(path) as draft:
        draft.write_bytes(body)


def _fetch(
    session: requests.Session, url: str, max_bytes: int, deadline: float, advance: Callable[[int], None]
) -> bytes:
    with session.get(url, stream=True, timeout=_SILENCE_SECONDS) as response:
        if 400 <= response.status_code < 500 and response.status_code not in (408, 429):
            raise DownloadError(f"HTTP {response.status_code}")
        response.raise_for_status()
        body = bytearray()
        while chunk := response.raw.read1(1 << 16, decode_content=True):
            body += chunk
            advance(len(chunk))
            if len(body) > max_bytes:
                raise DownloadError(f"larger than {max_bytes:,} bytes")
            if time.monotonic() > deadline:
                raise DownloadError("too slow")
        return bytes(body)
