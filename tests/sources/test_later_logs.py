"""A later log is read with the run's recipe, and ``recommend`` writes over nothing but its own files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import lists_in, read

from recbole_macl import Recommender, UserError, convert, recommend, train
from recbole_macl.sources.logs import read_later_log, read_log

# Each of ten shoppers comes twice, a day apart, and the last thing that each does is to send an item back.
ROWS = [
    (f"u{user}", str(1001 + (user + 5 * day + step) % 10), f"{13 + day}/01/2024 10:{user}{step}", 1 if step < 3 else -1)
    for user in range(6)
    for day in range(2)
    for step in range(4)
]
LOG = pd.DataFrame(ROWS[::-1], columns=["who", "what", "when", "n"])
FLAGS = {"user_col": "who", "item_col": "what", "session_gap": "1h", "keep": "n>0"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    named = {"data_path": tmp_path_factory.mktemp("data"), "dataset": "shop", "show_progress": False}
    convert(**named, events=LOG, min_item_count=1, **FLAGS)
    return train(**named, model="SKNN", output=named["data_path"] / "run").folder


@pytest.fixture(scope="module")
def recipe(run):
    return Recommender.load(run).recipe


def histories(source, recipe, **flags):
    log = read_log(source, flags, recipe, histories=True)
    return {
        name: [entry["id"] if isinstance(entry, dict) else entry for entry in items] for name, items in log.histories()
    }


def test_the_recipe_gives_the_columns_the_filters_the_dates_and_the_cuts(run, recipe):
    first = LOG[LOG["who"] == "u0"].replace({"when": {"^13": "01", "^14": "02"}}, regex=True)
    expected = {"u0#1": ["1001", "1002", "1003"], "u0": ["1006", "1007", "1008"]}
    assert histories(first, recipe) == expected
    assert histories(first, recipe, session_gap="none", keep="n<0") == {"u0": ["1004", "1009"]}
    recommend(run=run, sessions=first, output="top.csv", k=3)
    assert lists_in("top.csv") == {name: Recommender.load(run).recommend(items, 3) for name, items in expected.items()}


def test_a_later_log_gives_whole_sessions_with_their_times_and_types(recipe):
    later = pd.DataFrame(
        [
            ("a", "1001", "02/03/2024 10:00", 1, "view"),
            ("a", "new", "02/03/2024 10:01", 1, "view"),
            ("a", "new", "02/03/2024 10:02", 1, "Cart"),
            ("b", "1002", "01/03/2024 00:01", 1, "view"),
        ],
        columns=[*LOG.columns, "event_type"],
    )
    log = read_later_log(later, {"type_col": "event_type"}, recipe, known=())
    start = pd.Timestamp("2024-03-02 10:00").timestamp()
    assert dict(log.histories())["a"] == [
        {"id": "1001", "time": start, "type": "view"},
        {"id": "new", "time": start + 60, "type": "Cart"},
    ]
    numbered = log.numbered_as(["1002", "1001"], ["cart", "purchase"])
    assert numbered.ids.tolist() == ["b", "a"] and numbered.items.tolist() == [1, 2, 0]
    assert numbered.types.tolist() == [0, 0, 1] and np.array_equal(numbered.times[1:] / 1e6, [start, start + 60])
    assert read_later_log(later, {"repeats": "keep"}, recipe, known=()).sessions.lengths.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.txt", "1001 1002\n", {}),
        ("a.txt", "session_id\titem_id\ttime\n1\t1002\t9\n1\t1001\t8\n", {}),
        ("a.csv", 'session_id,history\n1,"[1001, 1002]"\n', {}),
        ("a.csv", "items\n1001 1002\n", {}),
        ("a.csv", "user_id,item_id,date\n1,1001,2024-01-01\n1,1002,2024-02-01\n", {}),
        ("a.csv", "s,i,n2\n1,1002,9\n1,1001,8\n", {"session_col": "s", "item_col": "i", "time_col": "n2"}),
        ("a.inter", "user_id:token\titem_id_list:token_seq\titem_id:token\n1\t1001 1002\t1003\n", {}),
    ],
)
def test_files_of_other_shapes_are_read_with_or_without_a_recipe(recipe, name, content, flags):
    Path(name).write_text(content)
    for stored in (recipe, {}):
        assert histories(name, stored, **flags) == {"1": ["1001", "1002"]}


def test_a_logs_times_and_types_reach_the_reranker_and_the_item_being_looked_at_is_never_listed():
    # What comes next follows the first item if that was put in the cart, and the second if not. Pages are reloaded.
    generator, count = np.random.default_rng(0), 750
    first, second = generator.permuted(np.tile(np.arange(10), (count, 1)), axis=1).T[:2]
    carted = generator.random(count) < 0.5
    items = np.column_stack([first, first, second, second, 10 + np.where(carted, first, second)])
    types = np.where(carted[:, None] & (np.arange(5) == 1), "cart", "view")
    times = 1_700_000_000 + generator.integers(1, 300, items.size).cumsum()
    log = pd.DataFrame({"session_id": np.arange(count).repeat(5), "item_id": items.ravel()})
    log = log.assign(time=times, event=types.ravel())
    convert(dataset="shop", events=log, split="2,2,1")
    run = train(dataset="shop", model="SKNN", rerank=True, exclude_seen=False, show_progress=False)
    recommender = Recommender.load(run.folder)
    assert {"seen_as_cart", "seen_lately"} <= set(recommender.snapshot.pipeline.reranking.reranker.names)
    assert run.metrics["test"]["mrr@20"] > 0.9  # Without the types it is 0.75 at best.

    recommend(run=run.folder, sessions=log[-750:][np.arange(750) % 5 < 4], output="top.csv")
    assert lists_in("top.csv") == lists_in(run.folder / "test_top.csv")
    assert all(str(item) not in top for item, top in zip(second[-150:], lists_in("top.csv").values(), strict=True))


def test_the_columns_of_a_log_with_no_header_are_remembered():
    LOG.to_csv("log.txt", index=False, header=False)
    convert(dataset="shop", events="log.txt", columns="who,what,when,n", min_item_count=1, **FLAGS)
    stored = read({"data_path": "atomic_data", "dataset": "shop"}).recipe
    assert histories("log.txt", stored)["u0"] == ["1006", "1007", "1008"]
    Path("lines.txt").write_text("1001,1002,1003,1004\n1005\n")
    assert histories("lines.txt", stored) == {"1": ["1001", "1002", "1003", "1004"], "2": ["1005"]}


def test_dropped_rows_are_told_and_notes_are_named_after_the_output(run, capsys):
    Path("a.csv").write_text("user_id,item_id\n1,1001\n,1002\n1,new\n")
    assert recommend(run=run, sessions="a.csv", output="top.csv").notes == Path("top.csv.notes.csv")
    assert "Dropped 1 rows without a user" in capsys.readouterr().err
    recommend(run=run, sessions=LOG, output="top.csv")
    assert not Path("top.csv.notes.csv").exists()


def test_only_an_earlier_output_is_replaced(run):
    Path("a.txt").write_text("new\n")
    for mine in ("log.csv", "top.csv.notes.csv"):
        Path(mine).write_text("mine")
    for output in ("log.csv", "top.csv", run / "test_top.csv", run / "model.safetensors", "top.json"):
        with pytest.raises(UserError, match=r"overwrite|ending \.csv"):
            recommend(run=run, sessions="a.txt", output=output)
    recommend(run=run, sessions=LOG, output="top.csv")
    assert Path("log.csv").read_text() == Path("top.csv.notes.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "content",
    ["1002\n1003\n", "stock,what\n1004,1002\n0,1003\n", "code;why\n1002.0;sold\n1003.0;sold\n", "1002,a\n1003,b"],
)
def test_a_file_of_exclusions_may_be_a_table(run, content):
    Path("out.csv").write_text(content)
    everything = recommend(run=run, session="1001")
    assert recommend(run=run, session="1001", exclude="@out.csv") == [
        i for i in everything if i not in ("1002", "1003")
    ]
