"""The same twenty sessions, as shops and publishers save them, give the same data set or name the cause."""

import bz2
import io
import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from planted import as_ids, read

from recbole_macl import UserError, convert
from recbole_macl.cli.main import main
from recbole_macl.sources.logs import read_log

SHOP = {"data_path": "atomic_data", "dataset": "shop"}
EXPECTED = [[str(70 + (3 * visit + step * step) % 11) for step in range(4)] for visit in range(20)]
STEP, VISIT = np.tile(np.arange(4), 20), np.repeat(np.arange(20), 4)
WHEN = pd.Series(pd.Timestamp("2023-11-06 08:15:07") + pd.to_timedelta(VISIT * 86400 + STEP * 71, "s"))
SECONDS = (WHEN - pd.Timestamp(0)) // pd.Timedelta("1s")
LOG = pd.DataFrame({"session_id": VISIT + 300, "item_id": np.ravel(EXPECTED), "time": WHEN})
UNTIMED, USERS = LOG.drop(columns="time"), LOG.assign(session_id=VISIT % 3).rename(columns={"session_id": "user_id"})
DAYS = UNTIMED.assign(day=WHEN.dt.strftime("%Y-%m-%d"))
VISITS = list(LOG.assign(time=SECONDS).groupby("session_id"))
GAP = {"session_gap": "30min"}


def shuffled(log):
    return log.sample(frac=1, random_state=0)


def plus(log, *others):
    return pd.concat([log, *others])


def later(log, seconds, **changes):
    return log.assign(time=log["time"] + pd.Timedelta(seconds=seconds), **changes)


def lines(records):
    return "\n".join(map(json.dumps, records))


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def workbook(log):
    log.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def prefixes(longest):
    rows = [
        (user, " ".join(items[:end][-longest:]), items[end]) for user, items in enumerate(EXPECTED) for end in (1, 2, 3)
    ]
    return "user_id:token\titem_id_list:token_seq\titem_id:token\n" + "".join(
        "{}\t{}\t{}\n".format(*row) for row in rows
    )


def saved(files):
    """``files`` is a table, or the content of each file by name. Several files are given as their folder."""
    files = files if isinstance(files, dict) else {"log.csv": files}
    for name, content in files.items():
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (path := Path("logs", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path if len(files) == 1 else "logs"


def converted(files, **given):
    facts = convert(**SHOP | {"events": saved(files), "min_item_count": 1} | given).manifest
    assert facts["log"]["rows"] == facts["interactions"] + sum(facts["dropped"].values())
    return read(SHOP)


def sessions_of(dataset):
    return [items for split in ("train", "valid", "test") for items in as_ids(dataset, split).values()]


CSV = LOG.to_csv(index=False)
ENDS = LOG[STEP == 3]
CRAWLER = pd.DataFrame(
    {"item_id": 70 + np.arange(400) % 11, "time": pd.date_range("2023-11-09", periods=400, freq="s")}
)
TYPED = plus(
    LOG.assign(action="view"),
    later(ENDS, 5, action="add_to_cart"),
    later(ENDS, 7, action="view"),
    later(LOG[STEP == 0], 900, action="RemoveFromCart"),
    later(LOG[STEP == 1], 950, action="refund"),
)
KINDS = {
    "newest first, any name": (LOG[::-1].rename(columns={"time": "seen"}), {}),
    "newest first, tied": (LOG.assign(time=WHEN.mask(STEP == 2, WHEN.shift()))[::-1], {}),
    "newest day first": (DAYS[::-1], {"file_order": "newest_first"}),
    "day and microseconds": (shuffled(UNTIMED.assign(date=WHEN.dt.strftime("%Y%m%d"), at=SECONDS * 10**6)), {}),
    "day and hour": (shuffled(DAYS.assign(clock=WHEN.dt.strftime("%I:%M:%S %p"))), {}),
    "day and counter": (shuffled(DAYS.assign(n=STEP * 700)), {"time_col": "day,n"}),
    "only the day named": (shuffled(DAYS.assign(timeframe=STEP * 700)), {"time_col": "day"}),
    "steps alone": (UNTIMED.assign(n=STEP).iloc[VISIT * 4 + (STEP + 2) % 4], {"time_col": "n"}),
    "steps alone, newest first": (UNTIMED.assign(n=STEP)[::-1], {"time_col": "n"}),
    "a sign-up date": (shuffled(LOG.rename(columns={"time": "seen"}).assign(joined="2020-01-02 10:11:12")), {}),
    "a unit that changes": (USERS.assign(time=SECONDS * np.where(VISIT * STEP % 5, 1, 1000)), GAP),
    "numbered by user": (LOG.assign(session_id=VISIT // 3, user_id=VISIT % 3), {}),
    "a blank user": (LOG.assign(session_id=VISIT // 2, user_id=None, user_pseudo_id=VISIT % 2), {}),
    "logging in": (LOG.assign(user_id=np.where(STEP < 2, "", "u7")), {}),
    "logging in from a guest id": (LOG.assign(user_id=np.where(STEP < 2, VISIT + 900, 7)), {}),
    "one change of user, in days": (
        shuffled(DAYS.assign(timeframe=STEP, user_id=np.where((VISIT == 3) & (STEP > 1), 99, VISIT))),
        {},
    ),
    "placeholders": (plus(USERS, later(USERS, 1, user_id="(not set)"), later(USERS, 2, item_id="NULL")), GAP),
    "guests": (
        plus(USERS.assign(user_id=VISIT % 5 + 1), later(USERS, 1, user_id=0), later(USERS, 2, user_id=" Guest")),
        GAP,
    ),
    "own placeholders": (plus(LOG, later(LOG, 1, item_id="0")), {"missing": "0,?"}),
    "types": (shuffled(TYPED), {}),
    "filters": (
        plus(LOG.assign(n=2), later(LOG, 500, n=-1), later(ENDS, 1, n=1, item_id="FEE")),
        {"keep": "n>0,time>=2023-11-01", "drop": "item_id=FEE,TAX"},
    ),
    "a crawler": (plus(LOG, CRAWLER.assign(session_id=1)), {}),
    "a slow crawler": (
        plus(LOG, CRAWLER.assign(session_id=1, time=pd.date_range(WHEN[0], periods=400, freq="9s"))),
        {},
    ),
    "days in three overlapping files": ({"a.csv": DAYS[:42], "b.csv": DAYS[21:63], "c.csv": DAYS[38:]}, {}),
    "parts that each have another column": ({"part-0": LOG[:41].assign(a=1), "part-1": LOG[41:].assign(b=1)}, {}),
    "one list of records": ({"a.json": json.dumps({"data": LOG.assign(time=SECONDS).to_dict("records")})}, {}),
    "arrows": (pd.DataFrame({"session": range(20), "items": map(" > ".join, EXPECTED)}), {}),
    "overlap in one file": (CSV + LOG[50:].to_csv(index=False), {}),
    "overlapping days": (plus(DAYS[:60], DAYS[40:]), {}),
    "overlapping files": ({"a.csv": LOG[:50], "b.tsv": LOG.iloc[30:, ::-1].to_csv(sep="\t")}, {"repeats": "keep"}),
    "a glob": ({"a.csv": LOG[:41], "b.csv": LOG[41:], "items.csv": "sku,title\n"}, {"events": "logs/?.csv"}),
    "a list": ({"a.csv": LOG[:41], "b.csv": LOG[41:]}, {"events": "[logs/a.csv, logs/b.csv]"}),
    "partitions": ({f"session_id={key}/0.parquet": rows[["item_id", "time"]].to_parquet() for key, rows in VISITS}, {}),
    "no header": (
        {"log.dat": LOG.to_csv(index=False, header=False).replace(",", "::")},
        {"columns": "session,item,when", "separator": "::"},
    ),
    "nested events": (
        {"log.jsonl": lines({"session": key, "hits": rows[::-1].to_dict("records")} for key, rows in VISITS)},
        {"item_col": "hits.item_id", "time_col": "hits.time"},
    ),
    "nested items and parameters": (
        {
            "log.jsonl": lines(
                {"ts": time, "params": [{"key": "session_id", "value": {"int": key}}], "items": [{"item_id": item}]}
                for key, item, time in shuffled(LOG.assign(time=SECONDS)).itertuples(index=False)
            )
        },
        {},
    ),
    "sparse keys": (
        {
            "a.jsonl": lines(
                {"sid": key, "items": items, f"k{key}": {"a": 1, "A": 2}} for key, items in enumerate(EXPECTED)
            )
        },
        {},
    ),
    "a row a session": (pd.DataFrame({"session": range(20), "basket": map(str, EXPECTED)}), {"item_col": "basket"}),
    "history and target": (
        pd.DataFrame([(" ".join(items[:3]), items[3]) for items in EXPECTED], columns=["seen", "next"]),
        {"item_col": "seen,next"},
    ),
    "prefixes": ({"a.train.inter": prefixes(50)}, {}),
    "prefixes cut short": ({"a.train.inter": prefixes(2)}, {}),
    "a quote among tabs": ({"a.tsv": CSV.replace("\n", ',"Hi\n').replace(',"Hi', ",song", 1).replace(",", "\t")}, {}),
    "floats": (LOG.assign(item_id=LOG["item_id"] + np.where(VISIT % 2, ".0", "")), {}),
    "zip": ({"a.zip": zipped(one=LOG[:9].to_csv(), two=LOG[9:].to_csv())}, {}),
    "excel": ({"a.xlsx": workbook(LOG.astype({"item_id": int}))}, {}),
    "bz2": ({"a.csv.bz2": bz2.compress(CSV.encode())}, {}),
    "zstd": ({"a.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True)}, {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_log_gives_the_same_sessions(kind):
    files, flags = KINDS[kind]
    flags = {"events": saved(files)} | flags
    log = read_log(flags.pop("events"), flags).by_end()
    assert log.facts["rows"] == len(log.sessions.items) + sum(log.dropped.values())
    sessions = np.split(log.item_ids[log.sessions.items - 1], log.sessions.offsets[1:-1])
    assert [items.tolist() for items in sessions] == EXPECTED


NOTED = LOG.assign(note="x").to_csv(index=False)
REFUSED = {
    "--file_order=newest_first": (DAYS[::-1], {}),
    "--time_col=day,offset": (shuffled(DAYS.assign(offset=STEP)), {}),
    "--time_col=day,hit": (shuffled(DAYS.assign(hit=STEP)), {}),
    "--time_col=viewed": (shuffled(UNTIMED.assign(viewed=SECONDS / 86400 + 25569)), {}),
    "cannot read the time 'le 06": (UNTIMED.assign(vu=WHEN.dt.strftime("le %d-XI-%Y vers %H:%M:%S")), {}),
    "--time_col=sent or --time_col=got": (UNTIMED.assign(sent=WHEN, got=WHEN.to_numpy()[::-1]), {}),
    "--columns": (LOG.to_csv(index=False, header=False), {}),
    "Line: 6": (CSV.replace("\n301,", "\n301,more,", 1), {}),
    "quote that opens 'open'": (NOTED.replace(",x", ',"open', 1).removesuffix("\n") + '"\n', {}),
    "different columns": ({"log.csv": LOG, "items.csv": "item_id,title\n70,Cup\n"}, {}),
    "lost digits": (CSV.replace(",70,", ",4.00638E+12,"), {}),
    "cannot compare the value x": (NOTED, {"keep": "note>0"}),
    "no column 1; DROP TABLE raw": (LOG, {"keep": ["1; DROP TABLE raw=1"]}),
    "row past the limit": (NOTED.replace(",x", "," + "long " * 2_000_000, 1), {}),
    "nested too deeply": ({"a.jsonl": '{"a":' * 5000 + "1" + "}" * 5000}, {}),
    "2,000 columns": (",".join(f"c{at}" for at in range(2001)), {}),
    "size of 2000000 bytes": (NOTED.replace(",x", "," + "long " * 500_000, 1), {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_could_give_other_sessions_is_refused(message):
    files, flags = REFUSED[message]
    with pytest.raises(UserError, match=message):
        converted(files, **flags)


def test_an_archive_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("recbole_macl.sources.unpacking._SMALL", 1000)
    for name, content in (("a.zip", zipped(a="0,0\n" * 10**5)), ("a.csv.bz2", bz2.compress(b"0,0\n" * 10**5))):
        with pytest.raises(UserError, match="200 times its size"):
            converted({name: content})


@cache
def typed_fingerprint():
    return converted(TYPED).fingerprint


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(len(TYPED))), st.sets(st.integers(1, len(TYPED) - 1), max_size=3))
def test_shuffling_rows_and_splitting_them_over_files_changes_nothing(order, cuts):
    files = {f"{at}.csv": TYPED.iloc[rows] for at, rows in enumerate(np.split(order, sorted(cuts)))}
    assert converted(files, events=[f"logs/{name}" for name in files]).fingerprint == typed_fingerprint()


def test_events_keep_their_time_and_their_strongest_type():
    dataset = converted(TYPED, max_session_length=3)
    assert dataset.collapses_repeats and dataset.recipe["type_col"] == "action"
    assert [dataset.event_types[kind - 1] for kind in dataset.test.types] == (["view"] * 3 + ["add_to_cart"]) * 2
    assert dataset.test.times.tolist() == (SECONDS[72:] * 10**6).tolist()
    assert dataset.train.times[:5].tolist() == (SECONDS[[0, 1, 1, 2, 3]] * 10**6).tolist()
    assert converted(UNTIMED.assign(time=np.arange(80))).test.times is None


def test_repeats_can_be_kept_and_types_chosen():
    for flags in ({"repeats": "keep"}, {"preset": "paper"}):
        assert sessions_of(converted(TYPED, **flags)) == [items + items[-1:] * 2 for items in EXPECTED]
    assert sessions_of(converted(TYPED, keep={"action": ["RemoveFromCart", "refund"]})) == [i[:2] for i in EXPECTED]


def test_a_rare_item_between_two_of_a_kind_leaves_no_repeat():
    log = plus(LOG, later(ENDS, 1, item_id=np.arange(20)), later(ENDS, 2))
    assert sessions_of(converted(log, min_item_count=2)) == EXPECTED


def test_leave_one_out_takes_each_user_whole():
    dataset = converted(USERS, split="leave_one_out", repeats="keep")
    whole = {str(user): np.ravel(EXPECTED[user::3]).tolist() for user in range(3)}
    for split, end in (("train", -2), ("valid", -1), ("test", None)):
        assert as_ids(dataset, split) == {user: items[:end] for user, items in whole.items()}


def test_a_data_sets_own_files_are_a_log():
    first = converted(TYPED)
    assert converted(TYPED, events="atomic_data/shop").fingerprint == first.fingerprint


def test_json_ids_are_not_respelt():
    names = [f"{visit:08X}-AAAA-4BBB-8CCC-DDDDEEEEFFFF" for visit in range(20)]
    log = LOG.assign(session_id=np.repeat(names, 4), time=SECONDS).to_json(orient="records", lines=True)
    assert list(as_ids(converted({"a.jsonl": log}), "test")) == names[18:]


def test_convert_prints_its_recipe_and_accounts_for_every_row(capsys):
    TYPED.to_csv("log.csv", index=False)
    assert main(["convert", "--dataset=shop", "--events=log.csv", "--drop=action=gift", "--drop=item_id=1"]) == 0
    printed = capsys.readouterr().out
    for part in (
        "Read 160 rows from log.csv, 2023-11-06T08:15:07 to 2023-11-25T08:18:47 UTC",
        "--session_col=session_id --user_col=none --time_col=time --type_col=action",
        "--drop=action=gift,item_id=1",
        "Types: 100 view, 20 RemoveFromCart, 20 add_to_cart, 20 refund",
        "Dropped 20 rows of the type refund",
        "Dropped 40 repeats",
        "Kept 80 events",
        f"Session 319: {' '.join(EXPECTED[19])}",
    ):
        assert part in printed
