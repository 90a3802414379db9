import json
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import ROOT, as_ids, read, ring, snapshot, write

from recbole_macl import UserError, convert
from recbole_macl.data.atomic_format import decode, encode_id, encode_text
from recbole_macl.data.batches import Examples
from recbole_macl.data.cutting import in_pieces
from recbole_macl.data.dataset import Catalogue, Dataset
from recbole_macl.data.events import Events
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.files import scratch_folder

sessions = st.lists(st.lists(st.integers(1, 50), min_size=2, max_size=20), min_size=1, max_size=6)
SHOP = {"data_path": "atomic_data", "dataset": "shop"}


@given(st.text())
def test_encoding_is_undone_and_leaves_nothing_that_recbole_damages(text):
    assert decode(encode_id(text)) == decode(encode_text(text)) == text
    assert len(encode_id(text).split()) <= 1 and not set('"\t\n') & set(encode_text(text))


@given(sessions, st.booleans(), st.integers(1, 8))
def test_examples_are_the_newest_items_before_each_target(rows, prefixes, limit):
    examples = Examples(Sessions.from_lists(rows), prefixes, limit)
    batch = examples.batch(np.arange(len(examples)))
    made = [([i for i in row if i], t) for row, t in zip(batch["item_id_list"].tolist(), batch["item_id"], strict=True)]
    ends = [(row, end) for row in rows for end in range(1 if prefixes else len(row) - 1, len(row))]
    assert made == [(row[:end][-limit:], row[end]) for row, end in ends]


@given(sessions, st.integers(2, 8))
def test_pieces_keep_every_step_once(rows, longest):
    pieces = in_pieces(Sessions.from_lists(rows), longest)
    steps = [step for piece in np.split(pieces.items, pieces.offsets[1:-1]) for step in pairwise(piece)]
    assert steps == [step for row in rows for step in pairwise(row)]
    assert 2 <= pieces.lengths.min() <= pieces.lengths.max() <= longest


@pytest.mark.parametrize("gap", ["day", "90min"])
def test_the_protocol_against_a_loop(gap):
    generator = np.random.default_rng(0)
    hours = generator.integers(24 * 5, size=2000)
    log = pd.DataFrame({"user": generator.integers(30, size=2000), "item": generator.integers(400, size=2000)})
    manifest = convert(
        **SHOP, events=log.assign(time=1699920000 + 3600 * hours), session_gap=gap, repeats="keep"
    ).manifest
    counts, cut, latest = Counter(log["item"]), [], {}
    for row in sorted(range(2000), key=hours.__getitem__):
        user, hour = log["user"][row], hours[row]
        before = hours[latest[user][-1]] if user in latest else -99
        if hour // 24 != before // 24 if gap == "day" else hour - before > 1:
            cut.append(latest.__setitem__(user, []) or latest[user])
        latest[user].append(row)
    cut = [[row for row in rows if counts[log["item"][row]] >= 5] for rows in cut]
    cut = sorted((rows for rows in cut if len(rows) > 1), key=lambda rows: (hours[rows[-1]], rows[0]))
    expected = [[str(log["item"][row]) for row in rows] for rows in cut]
    splits = [list(as_ids(read(SHOP), split).values()) for split in ("train", "valid", "test")]
    first, second = len(cut) * 7 // 10, len(cut) * 9 // 10
    assert splits == [expected[:first], expected[first:second], expected[second:]]
    assert sum(manifest["dropped"].values()) + manifest["interactions"] == 2000


def test_a_split_by_date_keeps_sessions_whole():
    rows = [(day, item, f"2024-01-{day + late:02}") for day in range(1, 11) for item, late in (("a", 0), ("b", 1))]
    convert(**SHOP, events=pd.DataFrame(rows, columns=["session", "item", "date"]), split_dates="2024-01-05,2024-01-10")
    assert [list(as_ids(read(SHOP), split)) for split in ("train", "test")] == [["1", "2", "3"], ["9", "10"]]


def test_files_give_back_the_data_set(shop):
    stored, original = read(shop), ring()
    assert stored.catalogue == original.catalogue and as_ids(stored, "valid") == as_ids(original, "valid")
    assert all((stored.views[view] == matrix).all() for view, matrix in original.views.items())


def test_edited_vectors_are_read_again_and_do_not_change_the_catalogue(tmp_path):
    named, path = write(tmp_path / "shop", ring()), Path("shop/shop.itememb")
    before = read(named)
    path.write_text(path.read_text().replace("\n007\t", "\nstranger\t"))
    after = read(named)
    assert before.views["text"][0].any() and not after.views["text"][0].any()
    assert after.catalogue == before.catalogue and after.fingerprint != before.fingerprint


def test_a_newer_format_and_too_large_a_size_are_refused(tmp_path):
    named = write(tmp_path / "shop", ring())
    Path("shop/manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="Upgrade"):
        read(named)
    with pytest.raises(UserError, match="limit is 5,000,000"):
        check_size("shop", 5_000_001, 1)


def test_a_folder_with_someone_elses_file_is_not_replaced(tmp_path):
    write(tmp_path / "shop", ring())
    Path("shop/notes.txt").write_text("mine")
    with pytest.raises(UserError, match=r"notes\.txt"):
        write(tmp_path / "shop", ring(seed=1))


def test_a_failed_or_killed_replacement_leaves_the_old_data_set(tmp_path, monkeypatch):
    named = write(tmp_path / "shop", ring())
    before = snapshot("shop")
    monkeypatch.setattr("recbole_macl.data.atomic_writer.write_json", lambda *_: Path("/dev/full").write_text("x"))
    with pytest.raises(OSError):
        write(tmp_path / "shop", ring(seed=1))
    Path("shop").rename(".shop.old")  # Where a kill between the two renames leaves it.
    read(named)
    assert snapshot("shop") == before


def test_writers_and_readers_at_once_see_only_whole_data_sets(tmp_path):
    versions = ring(), ring(seed=1)
    whole = {read(write(tmp_path / "shop", version)).fingerprint for version in versions}
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda turn: read(write(tmp_path / "shop", versions[turn % 2])).fingerprint, range(12))
        assert set(seen) <= whole


@pytest.mark.parametrize("cut", [lambda text: text[: text.rindex("\n", 0, -1) + 1], lambda text: text[:-2]])
def test_a_cut_off_file_is_refused(cut):
    convert(**SHOP, events=pd.DataFrame({"session": np.arange(40) // 2, "item": ["1", "12"] * 20}))
    path = Path("atomic_data/shop/shop.train.inter")
    path.write_text(cut(path.read_text()))
    with pytest.raises(UserError, match=r"train\.inter is cut off.*14 whole rows"):
        read(SHOP)


def test_stored_data_sets_open_with_the_times_types_and_recipe_that_their_version_kept():
    shutil.copytree(ROOT / "tests/stored", "stored")
    old, new = (read({"data_path": f"stored/{name}", "dataset": "shop"}) for name in ("version-1", "data-2"))
    assert (old.test.times, old.test.types, old.recipe, old.collapses_repeats) == (None, None, {}, False)
    assert as_ids(new, "test") == {"s18": ["002", "003", "004"], "s19": ["003", "004", "005"]}
    assert np.datetime64(int(new.test.times[-1]), "us") == np.datetime64("2024-03-20T09:02")
    assert [new.event_types[kind - 1] for kind in new.test.types[:3]] == ["view", "view", "add to cart"]
    assert new.collapses_repeats and new.recipe["time_col"] == "seen_at"


def test_a_linked_folder_stays_a_link(tmp_path):
    Path("elsewhere").mkdir()
    Path("shop").symlink_to("elsewhere")
    for seed in (0, 1):
        named = write(tmp_path / "shop", ring(seed=seed))
    assert Path("shop").is_symlink() and Path("elsewhere/shop.item").exists()
    assert as_ids(read(named), "test") == as_ids(ring(seed=1), "test")


def test_the_scratch_of_a_killed_command_is_removed_and_that_of_a_live_one_is_not():
    killed = "from recbole_macl.files import *\nwith scratch_folder() as f: print(f, flush=True); os._exit(0)"
    left = Path(subprocess.check_output([sys.executable, "-c", killed], cwd=ROOT, text=True).strip())
    assert left.is_dir()
    with scratch_folder() as live, scratch_folder():
        assert live.is_dir() and not left.exists()
    assert not any(left.parent.iterdir())


def test_a_cache_that_cannot_be_written_stops_nothing(shop, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("RECBOLE_MACL_CACHE", "file/cache")
    assert (read(shop).views["text"] == ring().views["text"]).all()
    with scratch_folder() as folder:
        assert folder.is_dir()


@pytest.mark.parametrize("count", [50, 100_000])
def test_few_and_many_events_are_sorted_with_ties_in_the_files_order(count):
    who, time = np.random.default_rng(0).integers(-2, 3, (2, count))
    events = Events({"row": np.arange(count), "who": who, "time": time})
    events.sort("who", "time", "finer")
    assert events["row"].tolist() == np.argsort(who * 10 + time, kind="stable").tolist()


def test_one_split_earlier_a_leave_one_out_data_set_holds_out_its_last_training_items():
    train = Sessions.from_lists([[1, 2, 3, 4], [5, 6], [7, 8, 9]])
    earlier = Dataset(Catalogue([], [], []), train, train, train, manifest={"leave_one_out": True}).earlier()
    assert (earlier.train.items.tolist(), earlier.train.lengths.tolist()) == ([1, 2, 3, 7, 8], [3, 2])
    assert earlier.valid.targets.tolist() == [4, 9]
