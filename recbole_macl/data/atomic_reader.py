"""RecBole atomic files to a data set."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recbole_macl.data.atomic_format import (
    EMBEDDER,
    FORMAT_VERSION,
    ITEM_COLUMNS,
    MANIFEST,
    MODALITIES,
    SPLITS,
    TIMES,
    TYPES,
    decode,
    encode_id,
    modality_of,
)
from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import cache_folder, can_write, holding, read_json, replacing_folder, sha256, write_json

Columns = dict[str, pa.Array]


def read_dataset(folder: Path) -> Dataset:
    """The manifest, ``.item`` and ``.itememb`` are optional, so files made by hand load too."""
    with holding(folder):
        manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}
        if manifest.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise UserError(
                f"{folder} has format version {manifest['format_version']}. Upgrade recbole-macl to read it."
            )
        paths = [folder / f"{folder.name}.{split}.inter" for split in SPLITS]
        splits = [_read_whole(path, "session_id", "item_id_list", "item_id") for path in paths]
        item_path, views_path = folder / f"{folder.name}.item", folder / f"{folder.name}.itememb"
        items = _read_whole(item_path, "item_id") if item_path.exists() else {"item_id": _items_in(splits)}
        ids = items["item_id"]
        if len(pc.unique(ids)) < len(ids):
            raise UserError(f"{item_path} lists an item twice.")
        if "splits" in manifest:
            for split, path, columns in zip(SPLITS, paths, splits, strict=True):
                _check_whole(path, len(columns["item_id"]), manifest["splits"][split])
            if item_path.exists():
                _check_whole(item_path, len(ids), manifest.get("items", 0))
        train, valid, test = (
            _sessions(path, columns, ids, manifest) for path, columns in zip(paths, splits, strict=True)
        )
        check_size(folder.name, len(ids), len(train.items) + len(valid.items) + len(test.items))
        catalogue = _catalogue(items)
        hashes = [sha256(path) for path in (*paths, item_path) if path.exists()]
        views: dict[str, np.ndarray] = {}
        if views_path.exists() or manifest.get("views"):
            views, views_hash = _cached_views(views_path, ids)
            hashes.append(views_hash)
        embedder = (folder / EMBEDDER).read_bytes() if (folder / EMBEDDER).exists() else None
    fingerprint = hashlib.sha256(f"{hashes} {bool(manifest.get('leave_one_out'))}".encode()).hexdigest()
    return Dataset(catalogue, train, valid, test, views, manifest, embedder, fingerprint)


@contextmanager
def _open(path: Path, *needed: str) -> Iterator[Iterator[Columns]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            names = [cell.partition(":")[0] for cell in file.readline().rstrip("\n").split("\t")]
        if lacking := [name for name in needed if name not in names]:
            raise UserError(f"{path} has no column {lacking[0]}. Use convert, whose --item_col names your own.")
        reading = csv.ReadOptions(column_names=names, skip_rows=1, block_size=1 << 23)
        parsing = csv.ParseOptions(delimiter="\t", quote_char=False)
        with csv.open_csv(
            path, reading, parsing, csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        ) as rows:
            yield (dict(zip(names, batch.columns, strict=True)) for batch in rows)
    except (OSError, UnicodeError, pa.ArrowInvalid) as error:
        raise UserError(f"Cannot read {path}: {str(error)[:300]}") from error


def _read_whole(path: Path, *needed: str) -> Columns:
    with _open(path, *needed) as reader:
        batches = list(reader)
    if not batches:
        raise UserError(f"{path} has no rows.")
    return {name: pa.concat_arrays([batch[name] for batch in batches]) for name in batches[0]}


def _check_whole(path: Path, rows: int, written: int) -> None:
    with path.open("rb") as file:
        file.seek(-1, 2)
        if rows < written or (rows == written and file.read() != b"\n"):
            raise UserError(
                f"{path} is cut off: it ends in row {rows:,}, and convert wrote {written:,} whole rows. Copy or "
                f"convert the data set again. If you removed rows on purpose, remove `splits` from its {MANIFEST}."
            )


def _words(cells: pa.Array) -> pa.ListArray:
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(cells))


def _decoded(cells: pa.Array | None, count: int) -> list[str]:
    return [""] * count if cells is None else list(map(decode, cells.to_pylist()))


def _catalogue(items: Columns) -> Catalogue:
    count = len(items["item_id"])
    ids, titles, images = (_decoded(items.get(name), count) for name in ITEM_COLUMNS)
    own = {decode(name): pa.array(_decoded(items[name], count)) for name in items if name not in ITEM_COLUMNS}
    return Catalogue(ids, titles, images, own)


def _items_in(splits: list[Columns]) -> pa.Array:
    tokens = [part for columns in splits for part in (_words(columns["item_id_list"]).flatten(), columns["item_id"])]
    ids = pc.unique(pa.concat_arrays(tokens)).sort()
    return ids.filter(pc.not_equal(ids, ""))


def _sessions(path: Path, columns: Columns, ids: pa.Array, manifest: dict[str, Any]) -> Sessions:
    words = _words(pc.binary_join_element_wise(columns["item_id_list"], columns["item_id"], " "))
    lengths = pc.list_value_length(words).to_numpy()
    if (lacking := (lengths < 2) | (pc.binary_length(columns["item_id"]).to_numpy() == 0)).any():
        raise UserError(f"{path}, data row {lacking.argmax() + 1}: a session needs a history and a target.")
    rows = pc.index_in(words.flatten(), ids)
    if rows.null_count:
        raise UserError(f"{path} has the item {words.flatten().filter(rows.is_null())[0]}, which the .item file lacks.")
    times = types = None
    if manifest.get("format_version", 1) >= 2:  # Files made by hand may mean something else by these columns.
        if TIMES in columns:
            try:
                times = _entries(path, columns, TIMES, lengths).cast(pa.int64()).to_numpy()
            except pa.ArrowInvalid as error:
                raise UserError(f"{path}: {TIMES} must hold whole microseconds. {error}") from error
        if TYPES in columns:
            names = pa.array(map(encode_id, manifest.get("event_types", [])), pa.string())
            places = pc.index_in(_entries(path, columns, TYPES, lengths), names).fill_null(-1)
            types = (places.to_numpy() + 1).astype(np.uint8)
    session_ids = _decoded(columns["session_id"], len(lengths))
    return Sessions.from_lengths(session_ids, rows.to_numpy() + 1, lengths, times, types)


def _entries(path: Path, columns: Columns, name: str, lengths: np.ndarray) -> pa.Array:
    words = _words(columns[name])
    if (odd := pc.list_value_length(words).to_numpy() != lengths).any():
        raise UserError(f"{path}, data row {odd.argmax() + 1}: {name} needs an entry for each item and the target.")
    return words.flatten()


def _cached_views(path: Path, ids: pa.Array) -> tuple[dict[str, np.ndarray], str]:
    """The views, mapped from a binary copy that is made again whenever the file or the catalogue changes."""
    if not path.exists():
        raise UserError(f"{path} is missing, though the manifest lists views. Convert the data set again.")
    facts = path.stat()
    catalogue_hash = hashlib.sha256("\n".join(ids.to_pylist()).encode()).hexdigest()
    stamp = [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, catalogue_hash]
    copy = cache_folder() / "views" / hashlib.sha256(bytes(path.resolve())).hexdigest()[:24]
    if not can_write(copy.parent):
        return _parse_views(path, ids), sha256(path)
    with holding(copy):
        if not (copy / "index.json").exists() or read_json(copy / "index.json")["stamp"] != stamp:
            with replacing_folder(copy) as draft:
                views = _parse_views(path, ids)
                for number, matrix in enumerate(views.values()):
                    np.save(draft / f"{number}.npy", matrix)
                write_json(draft / "index.json", {"stamp": stamp, "views": list(views), "sha256": sha256(path)})
        index = read_json(copy / "index.json")
        return {view: np.load(copy / f"{at}.npy", mmap_mode="c") for at, view in enumerate(index["views"])}, index[
            "sha256"
        ]


def _parse_views(path: Path, ids: pa.Array) -> dict[str, np.ndarray]:
    """An item with no row lacks the views. A row for an item outside the catalogue is ignored."""
    row_of = {item: row for row, item in enumerate(ids.to_pylist())}
    views: dict[str, np.ndarray] = {}
    seen = np.zeros(len(ids), np.int64)
    with _open(path, "emb_item_id") as reader:
        for batch in reader:
            names = batch.pop("emb_item_id").to_pylist()
            rows = np.array([row_of.get(name, -1) for name in names])
            np.add.at(seen, rows[rows >= 0], 1)
            for view, cells in batch.items():
                words = _words(cells)
                widths = pc.list_value_length(words).to_numpy()
                if view not in views:
                    views[view] = np.zeros((len(ids), widths[0]), np.float32)
                if (odd := widths != views[view].shape[1]).any():
                    raise UserError(
                        f"{path}: the {view} of item {names[odd.argmax()]} differs in width from the first."
                    )
                numbers = words.flatten().cast(pa.float32()).to_numpy().reshape(len(rows), -1)
                if (odd := ~np.isfinite(numbers).all(1)).any():
                    raise UserError(f"{path}: the {view} of item {names[odd.argmax()]} is not finite.")
                views[view][rows[rows >= 0]] = numbers[rows >= 0]
    if seen.max() != 1:
        raise UserError(
            f"{path} lists item {ids[seen.argmax()]} twice." if seen.any() else f"{path} has no catalogue item."
        )
    for view in views:
        if modality_of(view) not in MODALITIES or modality_of(view) not in views:
            raise UserError(f"{path}: the column {view} must be image or text, or <one of those present>_<technique>.")
    return views
