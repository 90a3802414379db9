"""Read a flat atomic data set in place, with RecBole's filters and its leave-one-out split."""

from pathlib import Path

import numpy as np
import pandas as pd

from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import fingerprint, sha256
from recbole_macl.settings.flat_data import FlatData, intervals_in

Tables = dict[str, pd.DataFrame]  # By the file's suffix: inter, and maybe user and item.


def read_flat_dataset(folder: Path, how: FlatData) -> Dataset:
    """A user is one session. Its last item is the test's target, and the one before it validation's."""
    user, item, time = how.USER_ID_FIELD, how.ITEM_ID_FIELD, how.TIME_FIELD
    needed = {"inter": [user, item, time], "user": [user], "item": [item]}
    paths = {
        kind: path
        for kind in needed
        if (path := folder / f"{folder.name}.{kind}").exists() and kind in ("inter", *(how.load_col or needed))
    }
    tables = {kind: _read(path, how, needed[kind]) for kind, path in paths.items()}
    tables["inter"][time] = _numbers(tables["inter"][time], f"{time} of {paths['inter']}")
    if tables["inter"][time].isna().any():
        raise UserError(f"{paths['inter']} has events with no {time}, so their order is unknown.")
    events, unsold = _filtered(tables, how)
    ids = sorted({*events[item], *unsold})
    check_size(folder.name, len(ids), len(events))
    # Users are ordered by their last event, since the neighbour models prefer later sessions.
    users = pd.Index(events[user].drop_duplicates(keep="last"))
    owners = users.get_indexer(events[user])
    items = pd.Index(ids).get_indexer(events[item])[np.argsort(owners, kind="stable")] + 1
    whole = Sessions.from_lengths(users.to_numpy(object), items, np.bincount(owners, minlength=len(users)))
    # As in RecBole, a short sequence gives its first target to training, the next to the test, and then to validation.
    lengths = whole.lengths
    train, valid, test = (
        _beginnings(whole, kept, lengths >= least)
        for kept, least in (((lengths - 2).clip(2), 2), (lengths - 1, 4), (lengths, 3))
    )
    if not len(valid):
        raise UserError(f"No user of {paths['inter']} has four events after filtering, so none can be validated on.")
    stamp = fingerprint([[sha256(path) for path in paths.values()], how.model_dump()])
    catalogue = Catalogue(ids, [""] * len(ids), [""] * len(ids))
    return Dataset(catalogue, train, valid, test, manifest={"leave_one_out": True}, fingerprint=stamp)


def _read(path: Path, how: FlatData, needed: list[str]) -> pd.DataFrame:
    """The columns that are used, as text, without the rows that lack an id."""
    wanted = {*needed, *(how.val_interval or ())}
    try:
        table = pd.read_csv(
            path,
            sep=how.field_separator,
            engine="c" if len(how.field_separator) == 1 else "python",
            encoding=how.encoding or "utf-8-sig",
            usecols=lambda heading: heading.partition(":")[0] in wanted,
            index_col=False,
            dtype=str,
            keep_default_na=False,
            na_values=[""],
        ).rename(columns=lambda heading: heading.partition(":")[0])
    except (OSError, ValueError, LookupError) as error:
        raise UserError(f"Cannot read {path}: {str(error)[:300]}") from error
    if lacking := [name for name in needed if name not in table]:
        raise UserError(
            f"{path} has no column {' or '.join(lacking)}. "
            "Set USER_ID_FIELD, ITEM_ID_FIELD, TIME_FIELD and field_separator as for RecBole, or use convert."
        )
    return table.dropna(subset=needed[:2])


def _numbers(cells: pd.Series, what: str) -> pd.Series:
    """Whole numbers stay exact, where RecBole's float32 would reorder events that are seconds apart."""
    try:
        return pd.to_numeric(cells)
    except ValueError as error:
        raise UserError(f"The {what} must hold numbers: {error}") from error


def _within(values: pd.Series, intervals: str) -> pd.Series:
    inside = pd.Series(False, values.index)
    for left, low, high, right in intervals_in(intervals):
        inside |= (values >= low if left == "[" else values > low) & (values <= high if right == "]" else values < high)
    return inside


def _filtered(tables: Tables, how: FlatData) -> tuple[pd.DataFrame, list[str]]:
    """RecBole's filters, in its order. Returns the events in time order, and the .item file's items that stay."""
    fields = {"user": how.USER_ID_FIELD, "item": how.ITEM_ID_FIELD}
    tables = tables | {"inter": tables["inter"].sort_values(how.TIME_FIELD, kind="stable")}
    if how.rm_dup_inter:
        tables["inter"] = tables["inter"].drop_duplicates(list(fields.values()), keep=how.rm_dup_inter)
    for name, allowed in (how.val_interval or {}).items():
        holders = [kind for kind, table in tables.items() if name in table]
        if not holders:
            raise UserError(f"val_interval names {name}, which none of the files in load_col has.")
        for kind in holders:
            cells = tables[kind][name]
            kept = _within(_numbers(cells, name), allowed) if isinstance(allowed, str) else cells.isin(allowed)
            tables[kind] = tables[kind][kept]
    events = tables["inter"]
    for kind in fields.keys() & tables.keys() if how.filter_inter_by_user_or_item else ():
        events = events[events[fields[kind]].isin(tables[kind][fields[kind]])]
    bounds = {fields["user"]: how.user_inter_num_interval, fields["item"]: how.item_inter_num_interval}
    while True:  # Dropping users makes items rarer, and the reverse, until none is left to drop.
        kept = pd.Series(True, events.index)
        for name, intervals in bounds.items():
            if intervals:
                kept &= _within(events.groupby(name)[name].transform("size"), intervals)
        if kept.all():
            break
        events = events[kept]
    takes_unsold = "item" in tables and _within(pd.Series([0]), how.item_inter_num_interval or "[0,inf)").all()
    return events, tables["item"][fields["item"]].tolist() if takes_unsold else []


def _beginnings(sessions: Sessions, lengths: np.ndarray, chosen: np.ndarray) -> Sessions:
    """The first so many items of the chosen sessions."""
    places = np.arange(len(sessions.items)) - sessions.offsets[sessions.owners]
    return sessions.only(places < lengths[sessions.owners]).take(chosen)
