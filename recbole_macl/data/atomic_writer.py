"""A data set to RecBole atomic files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_macl.data.atomic_format import (
    EMBEDDER,
    FORMAT_VERSION,
    ITEM_COLUMNS,
    MANIFEST,
    NO_TYPE,
    PREVIEW,
    SPLITS,
    TIMES,
    TYPES,
    encode_id,
    encode_name,
    encode_text,
)
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import replacing_folder, write_json

_SESSIONS_AT_ONCE = 200_000
_ITEMS_AT_ONCE = 10_000


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but a converted data set, since writing replaces all of it."""
    if not folder.exists():
        return
    ours = {MANIFEST, EMBEDDER, ".cache", ".DS_Store", PREVIEW, f"{folder.name}.item", f"{folder.name}.itememb"}
    ours |= {f"{folder.name}.{split}.inter" for split in SPLITS}
    present = {path.name for path in folder.iterdir()}
    if foreign := sorted(present - ours if MANIFEST in present else present):
        raise UserError(
            f"{folder} holds {foreign[0]}, which convert did not write and would delete. "
            "Move it, or choose another --dataset or --data_path."
        )


def write_dataset(folder: Path, dataset: Dataset, preview: bytes | None = None) -> None:
    """Replace ``folder`` whole, or leave it as it was. The files take the folder's name."""
    check_replaceable(folder)
    catalogue, name = dataset.catalogue, folder.name
    encoded = [encode_id(item) for item in catalogue.ids]
    ids = pa.array(encoded, pa.string())
    types = pa.array([NO_TYPE, *map(encode_id, dataset.event_types)], pa.string())
    with replacing_folder(folder) as draft:
        for split in SPLITS:
            sessions = getattr(dataset, split)
            header = ["session_id:token", "item_id_list:token_seq", "item_id:token"]
            header += [f"{TIMES}:float_seq"] * (sessions.times is not None)
            header += [f"{TYPES}:token_seq"] * (sessions.types is not None)
            _write(draft / f"{name}.{split}.inter", header, _session_rows(sessions, ids, types))
        texts = catalogue.titles, catalogue.images, *(column.to_pylist() for column in catalogue.columns.values())
        rows = zip(encoded, *(map(encode_text, column) for column in texts), strict=True)
        header = [f"{encode_name(column)}:token" for column in (*ITEM_COLUMNS, *catalogue.columns)]
        _write(draft / f"{name}.item", header, map("\t".join, rows))
        if dataset.views:
            header = ["emb_item_id:token", *(f"{view}:float_seq" for view in dataset.views)]
            _write(draft / f"{name}.itememb", header, _view_rows(list(dataset.views.values()), ids))
        for file, content in ((EMBEDDER, dataset.embedder), (PREVIEW, preview)):
            if content:
                (draft / file).write_bytes(content)
        write_json(
            draft / MANIFEST, dataset.manifest | {"format_version": FORMAT_VERSION, "views": list(dataset.views)}
        )


def _write(path: Path, header: list[str], rows: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(header) + "\n")
        file.writelines(row + "\n" for row in rows)


def _session_rows(sessions: Sessions, ids: pa.Array, types: pa.Array) -> Iterator[str]:
    for start in range(0, len(sessions), _SESSIONS_AT_ONCE):
        part = sessions.take(np.arange(start, min(start + _SESSIONS_AT_ONCE, len(sessions))))
        history_items = np.delete(part.items, part.offsets[1:] - 1)
        histories = pa.ListArray.from_arrays(part.offsets - np.arange(len(part) + 1), ids.take(history_items - 1))
        names = pa.array([encode_id(name) for name in part.ids], pa.string())
        cells = [names, pc.binary_join(histories, " "), ids.take(part.targets - 1)]
        entries = [] if part.times is None else [pa.array(part.times).cast(pa.string())]
        entries += [] if part.types is None else [types.take(part.types)]
        cells += [pc.binary_join(pa.ListArray.from_arrays(part.offsets, column), " ") for column in entries]
        yield from pc.binary_join_element_wise(*cells, "\t").to_pylist()


def _view_rows(views: list[np.ndarray], ids: pa.Array) -> Iterator[str]:
    for start in range(0, len(ids), _ITEMS_AT_ONCE):
        cells = [ids[start : start + _ITEMS_AT_ONCE]]
        for view in views:
            part = view[start : start + _ITEMS_AT_ONCE].astype(np.float32)
            numbers = pa.array(part.ravel()).cast(pa.string())  # The shortest digits that read back exactly.
            cells.append(
                pc.binary_join(pa.ListArray.from_arrays(np.arange(len(part) + 1) * part.shape[1], numbers), " ")
            )
        yield from pc.binary_join_element_wise(*cells, "\t").to_pylist()
