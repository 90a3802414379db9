import numpy as np
import pytest
from planted import families, write

from recbole_macl import Recommender, train
from recbole_macl.serving import compiled


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = write(tmp_path_factory.mktemp("data") / "shop", families(count=3000, sessions=2500))
    return train(**data, model="MACLPlus", epochs=1, hidden_size=16, output=tmp_path_factory.mktemp("run")).folder


def requests():
    generator = np.random.default_rng(0)
    sessions = [[f"i{first + step}" for step in range(1 + first % 4)] for first in generator.integers(1, 2990, 60)]
    for number, session in enumerate([*sessions, [f"i{item}" for item in range(1, 70)]]):
        yield session, {"exclude_seen": number % 3 == 0, "exclude": [f"i{int(session[0][1:]) + 5}"] * (number % 2)}


def test_a_compiled_recommender_gives_the_same_lists(run, monkeypatch, tmp_path):
    (tmp_path / "earlier").mkdir()
    Recommender.load(run).compile(run, tmp_path / "shared")
    assert not (tmp_path / "earlier").exists()
    monkeypatch.setattr(compiled, "_write_files", None)  # A second worker takes what the first has made.
    plain, fast = Recommender.load(run), Recommender.load(run).compile(shared=tmp_path / "shared")
    for one in (plain, fast):
        one.set_out_of_stock([f"i{item}" for item in range(1, 3000, 7)])
    assert fast.recommend(["i2"], 100) == plain.recommend(["i2"], 100)
    assert fast.recommend([]) == plain.recommend([])
    monkeypatch.setattr(fast.model, "full_sort_predict", None)
    for session, filters in requests():
        expected, found = plain.recommend(session, 9, **filters), fast.recommend(session, 9, **filters)
        assert found == expected
        assert found.scores == pytest.approx(expected.scores, abs=1e-3)


def test_an_index_keeps_the_top_20_and_every_filter(run, monkeypatch):
    monkeypatch.setattr(compiled, "FEWEST_INDEXED", 1000)
    plain, fast = Recommender.load(run), Recommender.load(run).compile()
    assert fast.snapshot.compiled.index.nprobe < fast.snapshot.compiled.index.nlist
    few = [f"i{item}" for item in range(1, 3000, 100)]
    assert fast.recommend(["i2"], candidates=few) == plain.recommend(["i2"], candidates=few)
    gone = {f"i{item}" for item in range(1, 3000, 7)}
    for one in (plain, fast):
        one.set_out_of_stock(gone)
    monkeypatch.setattr(fast.model, "full_sort_predict", None)
    kept = []
    for session, filters in requests():
        found = set(fast.recommend(session, **filters))
        kept.append(len(found & set(plain.recommend(session, **filters))) / 20)
        assert not found & {*gone, *filters["exclude"], *session * filters["exclude_seen"]}
    assert np.mean(kept) >= 0.98
