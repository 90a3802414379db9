"""Downloads that are bounded in size and time, retried, and kept off private networks."""

import ipaddress
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from recbole_macl.files import replacing

_ATTEMPTS, _ATTEMPTS_WHEN_LIMITED = 3, 6
_PAUSE_WHEN_LIMITED = 2.0  # Seconds, where the host does not say.
_SILENCE_SECONDS = 15


class DownloadError(Exception):
    pass


class _PassingError(DownloadError):
    """A failure that another attempt may mend. ``pause`` is the seconds to wait, where the host limits requests."""

    def __init__(self, reason: str, pause: float | None = None) -> None:
        super().__init__(reason)
        self.pause = pause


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
            with suppress(socket.gaierror):  # On some networks only the proxy can look names up.
                _public_addresses(urlsplit(request.url).hostname, None)
        else:
            pool.ConnectionCls = _PublicTLSConnection if pool.scheme == "https" else _PublicConnection
        return pool


class _AnonymousSession(requests.Session):
    """Takes proxies and certificates from the environment, but never the passwords in ~/.netrc."""

    def prepare_request(self, request: Any) -> Any:
        request.auth = lambda prepared: prepared.prepare_auth(None) or prepared  # Only what the address itself holds.
        return super().prepare_request(request)

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):
            prepared_request.headers.pop("Authorization", None)


def new_session(allow_private: bool) -> requests.Session:
    session = _AnonymousSession()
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
    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingError),
        wait=_pause,
        stop=tenacity.stop_any(_tried_enough, tenacity.stop_before_delay(2 * max_seconds)),  # type: ignore[arg-type]
        reraise=True,
    )
    body = attempts(_fetch, session, url, max_bytes, max_seconds, advance)
    with replacing(path) as draft:
        draft.write_bytes(body)


def _pause(state: Any) -> float:
    """As long as the host asks, and longer after each failure."""
    return max(state.outcome.exception().pause or 0, 0.1 * 2**state.attempt_number)


def _tried_enough(state: Any) -> bool:
    return state.attempt_number >= (_ATTEMPTS if state.outcome.exception().pause is None else _ATTEMPTS_WHEN_LIMITED)


def _fetch(
    session: requests.Session, url: str, max_bytes: int, max_seconds: float, advance: Callable[[int], None]
) -> bytes:
    deadline, body = time.monotonic() + max_seconds, bytearray()
    try:
        with session.get(url, stream=True, timeout=_SILENCE_SECONDS) as response:
            _check_status(response)
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                body += chunk
                advance(len(chunk))
                if len(body) > max_bytes:
                    raise DownloadError(f"larger than {max_bytes:,} bytes")
                if time.monotonic() > deadline:
                    raise DownloadError("too slow")
    except ValueError as error:
        raise DownloadError("a malformed address") from error
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise _PassingError(type(error).__name__) from error
    return bytes(body)


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status in (408, 429) or status >= 500:
        pause = _PAUSE_WHEN_LIMITED if status == 429 else None
        with suppress(KeyError, urllib3.exceptions.InvalidHeader):
            pause = urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
        raise _PassingError(f"HTTP {status}", pause)
    if status >= 400:
        raise DownloadError(f"HTTP {status}")
