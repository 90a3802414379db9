"""Published data sets: fetching their files, and the sessions and content matrices of the paper's authors."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recbole_macl.content.cache import writable_cache
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.errors import UserError
from recbole_macl.files import cache_folder
from recbole_macl.progress import note, progress_bar
from recbole_macl.sources.download import DownloadError, download, new_session
from recbole_macl.sources.srgnn import lists_prefixes, read_rows, read_srgnn, split_sessions, srgnn_files

_VIEW_FILES = {
    "image": "imgMatrixpca.npy",
    "image_cropping": "imgMatrixCroppca.npy",
    "image_noise": "imgMatrixGaussianNoisepca.npy",
    "text": "textMatrixpca.npy",
    "text_substitution": "textMatrixBertsubpca.npy",
    "text_swap": "textMatrixSwapwordpca.npy",
}


def git_blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _is_intact(path: Path, blob_id: str) -> bool:
    return path.is_file() and git_blob_id(path) == blob_id


def fetch_release(release: dict[str, Any], show: bool) -> Path:
    """Download and verify every file of a named data set. The folder is returned only when it is complete."""
    folder = cache_folder() / "release" / release["folder"]
    if not all(_is_intact(folder / name, blob_id) for name, blob_id in release["files"].items()):
        folder = writable_cache(f"release/{release['folder']}")
    with new_session(allow_private=True) as session:  # The address is ours, not from a user's table.
        for name, blob_id in release["files"].items():
            path, url = folder / name, f"{release['url']}/{release['folder']}/{name}"
            if _is_intact(path, blob_id):
                continue
            note(f"Downloading {url}", show)
            try:
                with progress_bar(name, None, show) as advance:
                    download(session, url, path, max_bytes=100_000_000, max_seconds=600, advance=advance)
                if not _is_intact(path, blob_id):
                    path.unlink()
                    raise DownloadError("its checksum is wrong")
            except DownloadError as error:
                raise UserError(
                    f"Could not download {url}: {error}. Fetch {', '.join(release['files'])} from that folder into "
                    f"{folder}, or into a folder of your own that you give as --raw_path."
                ) from error
    return folder


def find_release(raw_path: Path, name: str) -> Path:
    for folder in (raw_path / name, raw_path / name.lower(), raw_path / "datasets" / name, raw_path):
        if (folder / "test.txt").is_file():
            return folder
    raise UserError(f"Found no test.txt in {raw_path / name} or in {raw_path}. Check raw_path and RECBOLE_MACL_RAW.")


def release_files(folder: Path) -> list[Path]:
    paths = {folder / "train.txt", *srgnn_files(folder), *(folder / "pca" / name for name in _VIEW_FILES.values())}
    return sorted(path for path in paths if path.is_file())


def read_release(folder: Path) -> Dataset:
    """The release has a row a session and no validation set, so that is the last 2/9 of ``train.txt``: 7:2:1 in all."""
    known, test = read_rows(folder / "train.txt"), read_rows(folder / "test.txt")
    count = max(map(max, known + test))
    if lists_prefixes(known):  # SR-GNN's files have the same names. Training would expand their prefixes again.
        dataset = read_srgnn(folder)
    else:
        check_size(folder.name, count, 0)
        dataset = split_sessions(folder, known, test, len(known) * 2 // 9, list(range(1, count + 1)), targets="last")
    rows = [int(item) - 1 for item in dataset.catalogue.ids]
    views = {
        view: _read_matrix(path, count)[rows]
        for view, name in _VIEW_FILES.items()
        if (path := folder / "pca" / name).exists()
    }
    lacking = {view.partition("_")[0] for view in views or ["text"]} - set(views)
    if (folder / "pca").exists() and lacking:
        raise UserError(
            f"{folder / 'pca'} lacks {_VIEW_FILES[lacking.pop()]}. Add it, or remove the folder to do without."
        )
    return replace(dataset, views=views)


def _read_matrix(path: Path, count: int) -> np.ndarray:
    try:
        matrix = np.load(path).astype(np.float32)
    except (OSError, EOFError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    if matrix.ndim != 2 or len(matrix) != count or not np.isfinite(matrix).all():
        raise UserError(
            f"{path} must have a row of finite numbers for each of {count} items; its shape is {matrix.shape}."
        )
    return matrix
