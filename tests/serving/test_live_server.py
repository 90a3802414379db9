"""Real servers on loopback: two workers under load, and the front page in a browser."""

import re
import shlex
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import store
import uvicorn
from planted import PROGRAM, ROOT
from playwright.sync_api import expect, sync_playwright

from recbole_macl import Recommender
from recbole_macl.serving.web.app import new_app
from recbole_macl.settings.server import ServeSettings


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def test_two_workers_swap_the_run_and_the_stock_without_failing_a_request(store_run, popular_run):
    serve, curl = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.S)
    command = [*PROGRAM, *shlex.split(serve)[1:], "--port=0", "--compile=false"]
    current, gone, log = Path("runs/current"), Path("out_of_stock.txt"), Path("log.txt")
    current.parent.mkdir()
    current.symlink_to(popular_run)
    gone.touch()
    before, after = (Recommender.load(run).recommend(["55"], 2) for run in (popular_run, store_run))
    answers, stop = [], threading.Event()

    def ask():
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            while not stop.wait(0.02):
                answer = client.post("/recommend", json={"session": ["55"], "k": 1}).raise_for_status()
                answers.append(answer.json()["items"][0]["id"])

    def both_workers_say(words):
        assert server.poll() is None, log.read_text()
        return log.read_text().count(words) == 2

    with log.open("w") as file, subprocess.Popen(command, stderr=file) as server, ThreadPoolExecutor() as pool:
        try:
            wait_for(lambda: both_workers_say("startup complete"))
            address = re.search(r"http://127\.0\.0\.1:\d+", log.read_text())[0]
            asking = [pool.submit(ask) for _ in range(4)]
            wait_for(lambda: before[0] in answers)
            current.unlink()
            current.symlink_to(store_run)
            wait_for(lambda: both_workers_say("Serving first, with 0 ids") and after[0] in answers)
            gone.write_text(after[0])
            wait_for(lambda: both_workers_say("Serving first, with 1 ids") and after[1] in answers)
            stop.set()
            assert [one.exception() for one in asking] == [None] * 4 and set(answers) == {before[0], *after}
            shown = httpx.post(f"{address}/recommend", content=shlex.split(curl)[-1], trust_env=False)
            assert len(shown.json()["items"]) == 2
            counted = f'recbole_macl_request_seconds_count{{path="/recommend",status="200"}} {len(answers) + 1}.0'
            wait_for(lambda: counted in httpx.get(f"{address}/metrics", trust_env=False).text)
        finally:
            stop.set()
            server.terminate()
    assert server.returncode == 0 and "Traceback" not in log.read_text()


@pytest.fixture
def address(store_run):
    app = new_app(ServeSettings.resolve({"run": store_run, "token": "secret", "compile": False}))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listening, ThreadPoolExecutor() as pool:
        pool.submit(server.run, [listening])
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_front_page_in_a_browser(address, store_run):
    recommender = Recommender.load(store_run)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: errors.append(error))
        found, session, listed = (page.locator(f"#{name} .title") for name in ("found", "session", "listed"))
        page.goto(address)
        for token, shown in (("wrong", "#problem"), ("secret", "#search")):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator(shown)).to_be_visible()
        expect(listed).to_have_text(recommender.recommend([]).titles)

        page.get_by_label("Search the catalogue").fill("<SCRIPT>")
        expect(found).to_have_text([store.MARKUP])
        found.click()
        expect(session).to_have_text([store.MARKUP])
        first = recommender.recommend(["0"], explain=True)
        expect(page.locator("#listed .reason")).to_have_text([reason.text for reason in first.reasons])
        assert any(store.MARKUP in reason.text for reason in first.reasons)
        listed.first.click()
        expect(listed).to_have_text(recommender.recommend(["0", first[0]]).titles)
        session.first.click()
        page.get_by_label("Filter the list").fill("category=shoes")
        page.keyboard.press("Enter")
        expect(listed).to_have_text(recommender.recommend([first[0]], where="category=shoes").titles)
        expect(page.locator("#listed img")).to_have_js_property("naturalWidth", 320)

        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.title() == "Try the recommender" and page.locator("script").count() == 1 and not errors
        assert all(url.startswith(address) for url in asked)
