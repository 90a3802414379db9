"""Find each item's photo: in a folder by its id, at a path, or at an address."""

import hashlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recbole_macl.content.cache import writable_cache
from recbole_macl.content.photo_files import SUFFIXES, photo_problem
from recbole_macl.errors import UserError
from recbole_macl.files import cache_folder
from recbole_macl.progress import progress_bar
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.download import DownloadError, download, new_session
from recbole_macl.sources.own_tables import photo_root

MAX_BYTES = 20_000_000
MAX_SECONDS = 60
_THREADS = 16


def locate_photos(
    ids: list[str], places: list[str], settings: ItemSettings, show: bool
) -> tuple[list[str], Counter[str]]:
    """A local file for each item, or ``""``, and the number of items for each reason that there is none."""
    by_id = photos_by_id(settings.images) if settings.images else {}
    root = photo_root(settings).absolute()
    # A photo that is at hand is not downloaded.
    addresses = {place for item, place in zip(ids, places, strict=True) if "://" in place and item not in by_id}
    fetched = _download_all(sorted(addresses), settings.allow_private_urls, show)
    paths, problems = [], Counter[str]()
    for item, place in zip(ids, places, strict=True):
        local = place and "://" not in place and (root / place).is_file()
        found = root / place if local else by_id.get(item) or fetched.get(place, "no photo")
        if isinstance(found, str):
            problems[found] += 1
        paths.append("" if isinstance(found, str) else str(found))
    return paths, problems


def photos_by_id(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise UserError(f"--images={folder} is not a folder.")
    files = sorted(folder.absolute().rglob("*"), reverse=True)
    return {path.stem: path for path in files if path.suffix.lower() in SUFFIXES}


def _download_all(addresses: list[str], allow_private: bool, show: bool) -> dict[str, Path | str]:
    if not addresses:
        return {}
    # Kept apart, so that what one command was allowed to fetch does not reach another through the cache.
    kind = "private-photos" if allow_private else "photos"
    cached, writable, local = cache_folder().absolute() / kind, writable_cache(kind), threading.local()

    def fetch(address: str) -> Path | str:
        name = hashlib.sha256(address.encode()).hexdigest()
        for folder in (cached, writable):
            if photo_problem(path := folder / name[:2] / name) != "broken photo":
                return path
        if not hasattr(local, "session"):
            local.session = new_session(allow_private)
        try:
            download(local.session, address, path, MAX_BYTES, MAX_SECONDS)
        except DownloadError as error:
            return f"download failed ({error})"
        if photo_problem(path) == "broken photo":  # Such as a page that asks to log in. The next command tries again.
            path.unlink(missing_ok=True)
            return "download failed (not a photo)"
        return path

    results = {}
    with ThreadPoolExecutor(_THREADS) as pool, progress_bar("Downloading photos", len(addresses), show) as advance:
        for address, result in zip(addresses, pool.map(fetch, addresses), strict=True):
            results[address] = result
            advance(1)
    return results
