"""Ready-made item vectors."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from recbole_macl.errors import UserError
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.ids import without_decimals
from recbole_macl.sources.own_tables import item_column
from recbole_macl.sources.sql import Database
from recbole_macl.sources.tables import Table, open_table
from recbole_macl.sources.unpacking import existing, reading


def read_vectors(db: Database, modality: str, settings: ItemSettings) -> tuple[pd.Index, np.ndarray]:
    """The ids and their vectors, from a mapping, an .npz file with ``ids`` and ``vectors``, or a table."""
    source, flag = getattr(settings, f"{modality}_vectors"), f"--{modality}_vectors"
    try:
        if isinstance(source, Mapping):
            ids, vectors = list(source), list(source.values())
        elif isinstance(source, str | Path) and Path(source).suffix in (".npz", ".npy"):
            with existing(source).open("rb") as file, np.load(file) as arrays:
                ids, vectors = arrays["ids"].tolist(), arrays["vectors"]
        else:
            ids, vectors = _from_table(db, source, settings)
        matrix = np.asarray(vectors, dtype=np.float32)
        if matrix.ndim != 2 or len(matrix) != len(ids) or not matrix.size:
            raise ValueError(f"{len(ids)} ids have numbers of shape {matrix.shape}")
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
        raise UserError(
            f"{flag} needs an id and equally many numbers for each item: a table, or an .npz file with the arrays "
            f"`ids` and `vectors`. Is it whole? ({error})"
        ) from error
    index = pd.Index(without_decimals(pd.Series([str(item) for item in ids])))
    for faulty, fault in ((index.duplicated(), "appears twice"), (~np.isfinite(matrix).all(1), "has a NaN or a gap")):
        if faulty.any():
            raise UserError(f"{flag}: item {index[faulty][0]} {fault}.")
    return index, matrix


def _from_table(db: Database, source: Any, settings: ItemSettings) -> tuple[list[str], Any]:
    table = open_table(db, source, settings.encoding)
    item = item_column(table, settings)
    others = [name for name in table.named_columns if name != item]
    if len(others) == 1:  # A list, or numbers with spaces or commas between them.
        numbers = rf"regexp_extract_all({table.text(others[0])}, '[^\s,\[\]]+')"
    else:
        numbers = f"[{', '.join(_number(table, name) for name in others)}]"
    with reading(table.label):
        rows = db.execute(
            f"SELECT {table.text(item)} AS id, {numbers}::FLOAT[] AS numbers FROM {table.view} "
            f"WHERE {table.text(item)} IS NOT NULL"
        ).fetchnumpy()
    return list(rows["id"]), [np.ma.filled(row, np.nan) for row in rows["numbers"]]


def _number(table: Table, name: str) -> str:
    """SQL for a cell that holds one number, perhaps with a decimal comma."""
    cell = table.cell(name)
    return f"replace({cell}, ',', '.')::FLOAT" if table.types[name] == "VARCHAR" else cell
