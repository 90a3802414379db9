"""A log, however it was saved, gives the same data set or a message that names the cause."""

import gzip
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from planted import ODD_IDS, as_ids, read, snapshot

from recbole_macl import UserError, convert

START = datetime(2024, 3, 5, 9, 30, tzinfo=UTC)
# Each session's rows are written newest first, ten seconds apart.
LOG = pd.DataFrame(
    [
        (f"s{session}", ODD_IDS[(session + step) % 10], START + timedelta(days=session, seconds=10 * step))
        for session in range(20)
        for step in (2, 1, 0)
    ],
    columns=["session_id", "item_id", "timestamp"],
)
EXPECTED = {f"s{session}": [ODD_IDS[(session + step) % 10] for step in range(3)] for session in range(20)}
CSV = LOG.to_csv(index=False)


def converted(events, **given):
    convert(**{"dataset": "shop", "events": events, "min_item_count": 1, "show_progress": False} | given)
    dataset = read({"data_path": "atomic_data", "dataset": "shop"})
    return as_ids(dataset, "train") | as_ids(dataset, "valid") | as_ids(dataset, "test")


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def timed(spell):
    return LOG.assign(timestamp=LOG["timestamp"].map(spell)).to_csv(index=False)


FILES = {
    "plain.csv": CSV,
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "tabs.tsv": LOG.to_csv(index=False, sep="\t"),
    "semicolons.csv": LOG.to_csv(index=False, sep=";"),
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "shouted.csv": LOG.set_axis(["Session ID", "ITEM_ID", " TimeStamp"], axis=1).to_csv(index=False),
    "titled.csv": "Clicks of March\n\n" + CSV,
    "padded title.csv": "Clicks of March,,\n,,\n" + CSV,
    "gaps.csv": CSV.replace("\ns7", "\n\n,,\ns7") + "\n\n",
    "mixed.csv": CSV.replace("\ns7", "\r\n  \ns7"),
    "spaced.csv": re.sub(r'("[^"]*")|,', lambda match: match[1] or ", ", CSV),
    "lines.jsonl": LOG.to_json(orient="records", lines=True, date_format="iso"),
    "columns.parquet": LOG.to_parquet(),
    "other name.csv": CSV.replace("timestamp", "clicked"),
    "odd [name]'s.csv": CSV,
    "seconds.csv": timed(lambda time: int(time.timestamp())),
    "milliseconds.csv": timed(lambda time: int(time.timestamp()) * 1000),
    "day first.csv": timed(lambda time: time.strftime("%d.%m.%Y %H:%M:%S")),
    "month first.csv": timed(lambda time: time.strftime("%m/%d/%Y %I:%M:%S %p")),
    "named.csv": timed(lambda time: time.strftime("%d %b %Y %H:%M:%S")),
    "zones.csv": timed(lambda time: time.tz_convert("Asia/Tokyo" if time.second else "UTC").isoformat()),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_sessions(name):
    assert converted(saved(name, FILES[name])) == EXPECTED


def test_a_data_frame_gives_the_same_sessions():
    assert converted(LOG) == EXPECTED


def test_with_no_times_the_files_order_counts():
    assert converted(LOG.drop(columns="timestamp")) == {name: items[::-1] for name, items in EXPECTED.items()}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", timed(lambda time: f"0{time.day % 9 + 1}/03/2024"), "ambiguous.*--time_format"),
        ("a.csv", CSV.replace("2024-03-07 09:30:00+00:00", "soon"), "row 9.*'soon'"),
        ("a.csv", CSV.replace("item_id", "thing"), "--item_col.*session_id, thing, timestamp"),
        ("a.csv", "session_id,item_id\n", "no events"),
        ("a.csv", "session_id,item_id\n1,a\n2,b\n", "No session is left"),
        ("a.csv", "session_id,item_id\n1,a\n1,b\n", "would be empty"),
        ("a.csv", "", "is empty"),
        ("a.csv", CSV.replace("商品", "é").encode("latin-1"), "UTF-8"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-40], "cut-off"),
        ("a.xlsx", b"PK", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_input_is_named_and_loses_nothing(name, content, message):
    converted(LOG)
    before = snapshot("atomic_data")
    with pytest.raises(UserError, match=message):
        converted(saved(name, content))
    assert snapshot("atomic_data") == before


def test_a_column_name_is_not_sql():
    name = 'x"; DROP TABLE raw; --'
    assert converted(LOG.rename(columns={"item_id": name}), item_col=name) == EXPECTED


def test_recboles_flat_files_are_read():
    rows = "".join(f"{user}\t{item}\t{1700000000 + item}\n" for user in range(10) for item in (30, 20, 10))
    sessions = converted(saved("a.inter", "user_id:token\titem_id:token\ttimestamp:float\n" + rows))
    assert list(sessions.values()) == [["10", "20", "30"]] * 10


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(min_size=1, max_size=6).filter(lambda text: text.strip()), min_size=2, max_size=6, unique=True))
def test_any_id_comes_back_exactly(ids):
    log = pd.DataFrame([(f"{ids[0]}{n}", item) for n in range(10) for item in ids], columns=["session_id", "item_id"])
    assert converted(log) == {f"{ids[0]}{n}": ids for n in range(10)}
