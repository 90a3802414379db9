"""Benchmarks in SR-GNN's pickles."""

import pickle
import random
from collections import Counter
from pathlib import Path

import pytest
from planted import as_ids, read

from recbole_macl import UserError, convert
from recbole_macl.settings.base import props
from recbole_macl.settings.train import TrainSettings
from recbole_macl.sources.release import git_blob_id
from recbole_macl.workflows.named_data import open_dataset

# With so few items, many a session equals a prefix of another.
DRAW = random.Random(0)
KNOWN, TEST = ([DRAW.choices([2, 5, 9], k=DRAW.randint(2, 6)) for _ in range(count)] for count in (59, 20))
KNOWN.insert(0, [2, 5] * 40)


def prefixes(sessions, shortest=2):
    return [session[:end] for session in sessions for end in range(len(session), shortest - 1, -1)]


def sessions_of(dataset, split):
    return [list(map(int, session)) for session in as_ids(dataset, split).values()]


def converted(format="srgnn", **files):
    Path("raw").mkdir(exist_ok=True)
    for name, rows in files.items():
        content = rows if name == "all_train_seq" else ([row[:-1] for row in rows], [row[-1] for row in rows])
        Path(f"raw/{name}.txt").write_bytes(pickle.dumps(content))
    convert(dataset="bench", events="raw", format=format, show_progress=False)
    return read({"data_path": "atomic_data", "dataset": "bench"})


@pytest.mark.parametrize(
    "given",
    [{"all_train_seq": [[5], *KNOWN]}, {"train": prefixes(KNOWN)}, {"train": prefixes(KNOWN), "format": "release"}],
)
def test_whole_sessions_come_back_in_order(given):
    dataset = converted(test=prefixes(TEST), **given)
    assert [sessions_of(dataset, split) for split in ("train", "valid", "test")] == [KNOWN[:54], KNOWN[54:], TEST]
    assert dataset.manifest["targets"] == "all" and dataset.catalogue.ids == ["2", "5", "9"]


def test_rows_in_any_order_give_the_same_sessions():
    dataset = converted(train=sorted(prefixes(KNOWN), key=len), test=prefixes(TEST)[::-1])
    assert sorted(sessions_of(dataset, "train") + sessions_of(dataset, "valid")) == sorted(KNOWN)
    assert sorted(sessions_of(dataset, "test")) == sorted(TEST)


@pytest.mark.parametrize("rows", [prefixes(TEST, shortest=3), TEST])
def test_test_rows_that_lack_some_prefixes_stay_as_they_are(rows):
    dataset = converted(train=prefixes(KNOWN, shortest=3), test=rows)
    assert sessions_of(dataset, "test") == rows and dataset.manifest["targets"] == "last"
    assert sessions_of(dataset, "train") + sessions_of(dataset, "valid") == [one for one in KNOWN if len(one) > 2]


@pytest.mark.parametrize("format", ["srgnn", "release"])
def test_a_row_a_session_loses_none(format):
    dataset = converted(format, train=KNOWN, test=TEST)
    assert sessions_of(dataset, "train") + sessions_of(dataset, "valid") == KNOWN


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"test": TEST}, "train.txt"),
        ({"all_train_seq": KNOWN[:9], "test": TEST}, "too few"),
        ({"all_train_seq": {"a": 1}, "test": TEST}, "empty"),
        ({"all_train_seq": KNOWN, "test": [[1.5, 2]]}, "whole numbers"),
        ({"all_train_seq": KNOWN, "test": [[0, 2]]}, "whole numbers"),
        ({"all_train_seq": KNOWN, "test": [[2]]}, "empty history"),
    ],
)
def test_bad_folders_are_refused(files, reason):
    with pytest.raises(UserError, match=reason):
        converted(**files)


@pytest.mark.parametrize(
    ("name", "counts"), [("diginetica", (719470, 60858, 43097)), ("tmall", (351268, 25898, 40727))]
)
def test_the_named_benchmarks_have_the_publishers_examples(public_data, name, counts):
    release = props(f"dataset/{name}")["release"]
    folder = public_data / "benchmarks" / release["folder"]
    assert {file: git_blob_id(folder / file) for file in release["files"]} == release["files"]
    dataset = open_dataset(TrainSettings.resolve({"dataset": name, "raw_path": folder.parent}))
    known, rows = dataset.sessions_up_to("valid"), prefixes(sessions_of(dataset, "test"))
    assert ((known.lengths - 1).sum(), len(rows), len(dataset.catalogue)) == counts
    histories, targets = pickle.loads((folder / "test.txt").read_bytes())
    assert Counter(map(tuple, rows)) == Counter((*past, last) for past, last in zip(histories, targets, strict=True))
    newest = pickle.loads((folder / "all_train_seq.txt").read_bytes())[-(len(known) // 10) :]
    assert sessions_of(dataset, "valid") == newest and dataset.manifest["targets"] == "all"
