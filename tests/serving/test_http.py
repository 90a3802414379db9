"""The server's contract, asked in this process."""

import io
import json
import shutil
from pathlib import Path

import pytest
import store
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from recbole_macl import Recommender
from recbole_macl.cli.main import main
from recbole_macl.serving.web.app import new_app
from recbole_macl.serving.web.live_run import LiveRun
from recbole_macl.serving.web.meters import Meters
from recbole_macl.settings.server import ServeSettings


def client_of(**given):
    return TestClient(new_app(ServeSettings.resolve(given | {"compile": False})), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client(store_run):
    with client_of(run=store_run, exclude="56") as opened:
        yield opened


def test_an_answer_is_pythons(client, store_run):
    recommender = Recommender.load(store_run)
    session = ["55", "nothing", {"id": 71, "type": "cart", "time": "2024-03-06T10:00:00Z"}]
    expected = recommender.recommend(session, 5, exclude=["56", "72"], where="price>3", explain=True)
    asked = {"session": session, "k": 5, "exclude": [72], "candidates": None, "exclude_seen": None, "where": "price>3"}
    items = [
        {"id": item, "score": pytest.approx(score, abs=1e-4), "title": title}
        for item, score, title in zip(expected, expected.scores, expected.titles, strict=True)
    ]
    assert client.post("/recommend", json=asked).json() == {"items": items, "unknown": ["nothing"], "popular": False}
    explained = client.post("/recommend", json=asked | {"explain": True}).json()["items"]
    assert [item["reason"] for item in explained] == [reason._asdict() for reason in expected.reasons]
    assert client.post("/recommend", content='{"session": []}').json()["popular"]

    alike = client.post("/similar", json={"item": "55", "by": "text", "where": {"category": ["shoes", "hats"]}}).json()
    assert [item["id"] for item in alike["items"]] == recommender.similar(
        "55", exclude=["56"], where="category=shoes,hats", by="text"
    )


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"session": "55"}, "session"),
        ({"session": ["55"] * 1001}, "session"),
        ({"session": ["55", ["7"]]}, "session.1"),
        ({"session": [{"item": "55"}]}, "session.0.id"),
        ({"session": [{"id": "55", "time": "soon"}]}, "session"),
        ({"k": 0}, "k"),
        ({"k": 10**9}, "k"),
        ({"k": True}, "k"),
        ({"exclude": "55"}, "exclude"),
        ({"candidates": ["1"] * 20_001}, "candidates"),
        ({"exclude_seen": "perhaps"}, "exclude_seen"),
        ({"where": "colour=red"}, "where"),
        ({"where": ["category=\0"]}, "where.0"),
        ({"limit": 5}, "limit"),
    ],
)
def test_a_bad_request_is_told_its_field(client, change, field):
    answer = client.post("/recommend", json={"session": ["55"]} | change)
    assert answer.status_code == 422 and answer.json()["detail"].startswith(f"{field}: ") and len(answer.text) < 400


def test_other_mistakes_are_answered_too(client):
    huge = json.dumps({"session": ["55" * 600_000]}).encode()
    for status, field, answer in (
        (413, "body", client.post("/recommend", content=huge)),
        (413, "body", client.post("/recommend", content=iter([huge[:9], huge[9:]]))),
        (422, "body", client.post("/recommend", content=b"\xff{")),
        (422, "body", client.post("/recommend", content="[" * 100_000)),
        (422, "session", client.post("/recommend", json={})),
        (422, "item", client.post("/similar", json={"item": "nothing"})),
        (422, "k", client.get("/items?k=0")),
        (404, "item", client.get("/photo?item=../items.csv")),
        (404, "item", client.get("/photo?item=1")),
    ):
        assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (status, field)


WORDS = st.sampled_from(["55", "id", "time", "price", "price<5", "price>2024-01-01", "title=", "category"]) | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)


@given(st.sampled_from(["k", "exclude", "candidates", "where", "session"]), VALUES, VALUES)
def test_no_request_breaks_the_server(client, field, value, time):
    for asked in ({"session": ["55"], field: value}, {"session": [{"id": "55", "time": time}, "57"]}):
        assert client.post("/recommend", content=json.dumps(asked)).status_code in (200, 422)


def test_search_photos_and_the_description(client):
    assert {item["id"] for item in client.get("/items", params={"q": "KIND39 thing"}).json()} == {
        str(item) for item in range(390, 400)
    }
    assert client.get("/items?q=0&k=1").json() == [{"id": "0", "title": store.MARKUP}]
    photo = Image.open(io.BytesIO(client.get("/photo?item=0").content))
    assert photo.getpixel((160, 160)) == pytest.approx((255, 0, 0), abs=3)
    described = client.get("/openapi.json").json()
    assert described["components"]["schemas"]["ForSession"]["required"] == ["session"]
    assert "Answer" in json.dumps(described["paths"]["/recommend"]["post"]["responses"]["200"])
    assert client.get("/docs").status_code == 404


def test_metrics_count_requests_by_path_and_status(popular_run):
    client = client_of(run=popular_run)
    for asked in ({"session": ["a", "b"]}, {"session": ["1"]}, {}):
        client.post("/recommend", json=asked)
    client.get("/made-up")
    assert {
        'recbole_macl_request_seconds_count{path="/recommend",status="200"} 2.0',
        'recbole_macl_request_seconds_count{path="/recommend",status="422"} 1.0',
        'recbole_macl_request_seconds_count{path="other",status="404"} 1.0',
        "recbole_macl_unknown_ids_total 2.0",
        "recbole_macl_popular_lists_total 1.0",
    } < set(client.get("/metrics").text.splitlines())


def test_a_token_guards_all_that_tells_of_the_shop(popular_run, client, monkeypatch):
    monkeypatch.setenv("RECBOLE_MACL_TOKEN", "secret")
    guarded = client_of(run=popular_run)
    paths = [*client.get("/openapi.json").json()["paths"], "/openapi.json", "/"]
    for sent in ("", "Bearer ", "Bearer secre", "Basic secret"):
        answered = [path for path in paths if guarded.get(path, headers={"Authorization": sent}).status_code != 401]
        assert answered == ["/health", "/"]
    headers = {"Authorization": "Bearer secret", "Host": "shop.example"}
    assert guarded.post("/recommend", json={"session": []}, headers=headers).status_code == 200
    hosts = "localhost:8000", "[::1]:8000", "shop.example", "localhost.example"
    assert [client.get("/items", headers={"Host": host}).status_code for host in hosts] == [200, 200, 403, 403]


@pytest.mark.parametrize("flags", [["--host=0.0.0.0"], ["--host=::", "--token= "], ["--host=0.0.0.0", "--token"]])
def test_another_address_needs_a_token(flags, capsys):
    assert main(["serve", "--run=absent", *flags]) == 2
    assert "--token" in capsys.readouterr().err


def test_what_cannot_be_read_leaves_the_old_in_use(store_run, popular_run):
    shutil.copytree(popular_run, "live")
    Path("gone.txt").write_text("1\n2\n")
    live = LiveRun(ServeSettings.resolve({"run": "live", "exclude": "@gone.txt", "compile": False}), Meters(1))

    def in_use():
        for what in ["run", "out_of_stock"] * 2:
            live.refresh(what)
        recommender = live.served.recommender
        return (
            recommender.settings.model,
            sorted(recommender.recommend([], candidates=["1", "2", "3"])),
            [*live.problems],
        )

    Path("gone.txt").write_text("")
    live.refresh("out_of_stock")  # It may be half written.
    assert live.out_of_stock == ["1", "2"]
    Path("gone.txt").unlink()
    Path("live/model.safetensors").write_bytes((store_run / "model.safetensors").read_bytes()[:-9])
    assert in_use() == ("Pop", ["3"], ["run", "out_of_stock"])
    shutil.copytree(store_run, "live", dirs_exist_ok=True)
    assert in_use() == ("MACLPlus", ["3"], ["out_of_stock"])
    Path("gone.txt").write_text("sku,stock\n3,0\n")
    assert in_use() == ("MACLPlus", ["1", "2"], [])
