"""JSON, and nested records as columns with dotted names."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recbole_macl.sources.sql import Database, file_argument, literal, quoted

_MOST_KEYS = 1000  # An object with more is keyed by data, and stays text.


def scan(db: Database, copy: Path) -> str:
    """A query in which every value is text. Left to guess, DuckDB respells UUIDs and dates and folds sparse keys."""
    source = f"{file_argument(copy)}, format = 'auto'"
    shape: Any = {}
    shapes = f"SELECT DISTINCT json_structure(json) FROM read_json_objects({source}) LIMIT 50000"
    for (found,) in sorted(db.execute(shapes).fetchall(), key=lambda row: (-len(row[0]), row[0])):
        if found.startswith("{"):
            shape = _merged(shape, json.loads(found))
    if not _fields(shape):  # A list of ids a line.
        return f"SELECT json::VARCHAR[] AS items FROM read_json_objects({file_argument(copy)}, format = 'nd')"
    columns = ", ".join(f"{literal(key)}: {literal(kind)}" for key, kind in _fields(shape).items())
    return f"FROM read_json({source}, records = true, columns = {{{columns}}})"


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key, "NULL"), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [_merged(old[0], new[0])]
    return new if old == "NULL" else old if new == "NULL" else "VARCHAR"


def _fields(shape: dict[str, Any]) -> dict[str, str]:
    """Of keys that differ only in case, DuckDB takes one."""
    first = {key.lower(): key for key in reversed(shape) if key}
    return {key: _type(value) for key, value in shape.items() if first.get(key.lower()) == key}


def _type(shape: Any) -> str:
    if isinstance(shape, list):
        return f"{_type(shape[0])}[]"
    if isinstance(shape, dict) and 0 < len(fields := _fields(shape)) <= _MOST_KEYS:
        return f"STRUCT({', '.join(f'{quoted(key)} {kind}' for key, kind in fields.items())})"
    return "VARCHAR"


def flattened(db: Database, query: str) -> list[tuple[str, str]]:
    """The name and the SQL of each column. A field of a list of records is a list."""
    relation = db.sql(query)
    columns = zip(relation.columns, relation.types, strict=True)
    return [leaf for name, kind in columns for leaf in _leaves(db, query, name, quoted(name), kind)]


def _leaves(db: Database, query: str, name: str, cell: str, kind: Any) -> Iterator[tuple[str, str]]:
    if kind.id == "struct":
        for field, inner in kind.children:
            yield from _leaves(db, query, f"{name}.{field}", f"struct_extract({cell}, {literal(field)})", inner)
    elif kind.id == "list" and (record := kind.children[0][1]).id == "struct":
        each = f"each{name.count('.')}"
        leaves = dict(_leaves(db, "", name, each, record))
        if query and {field for field, _ in record.children} == {"key", "value"}:  # As in GA4's event_params.
            del leaves[f"{name}.key"]
            value = f"coalesce({', '.join(f'{leaf}::VARCHAR' for leaf in leaves.values())})"
            keys = f"SELECT DISTINCT unnest([pair.key FOR pair IN {cell}]) FROM ({query} LIMIT 10000) ORDER BY 1"
            for (key,) in db.execute(f"{keys} LIMIT {_MOST_KEYS}").fetchall():
                yield f"{name}.{key}", f"[{value} FOR {each} IN {cell} IF {each}.key = {literal(key)}][1]"
        else:
            yield from ((leaf, f"list_transform({cell}, lambda {each}: {sql})") for leaf, sql in leaves.items())
    else:
        yield name, cell
