"""Every download here goes to the test's own server."""

import io
import pickle
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from recbole_macl import UserError, train
from recbole_macl.settings.base import props
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.sources.download import DownloadError, download, new_session
from recbole_macl.sources.photos import locate_photos
from recbole_macl.sources.release import fetch_release, git_blob_id
from recbole_macl.workflows import named_data


def fetch(url, allow_private=True, max_bytes=100, max_seconds=5):
    download(new_session(allow_private), url, Path("file"), max_bytes, max_seconds)
    return Path("file").read_bytes()


def test_a_passing_failure_is_retried(server):
    answers = iter([503, b"photo"])
    server.pages["/a"] = lambda handler: next(answers)
    assert fetch(f"{server.url}/a") == b"photo"


def answering(status, headers, body=b""):
    def page(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    return page


def test_a_body_that_is_cut_short_is_fetched_again(server):
    answers = iter([answering(200, {"Content-Length": 5}, b"ph"), lambda handler: b"photo"])
    server.pages["/a"] = lambda handler: next(answers)(handler)
    assert fetch(f"{server.url}/a") == b"photo"


@pytest.mark.parametrize(
    ("status", "headers", "pauses"),
    [
        (429, {"Retry-After": 7}, [7] * 5),
        (429, {"Retry-After": "soon"}, [2, 2, 2, 2, 3.2]),
        (429, {"Retry-After": 3600}, []),
        (503, {"Retry-After": 1}, [1, 1, 1, 1.6, 3.2]),
        (500, {}, [0.2, 0.4]),
    ],
)
def test_a_host_gets_the_pause_that_it_asks_for(server, monkeypatch, status, headers, pauses):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    server.pages["/a"] = answering(status, headers)
    with pytest.raises(DownloadError, match=f"HTTP {status}"):
        fetch(f"{server.url}/a")
    assert slept == pauses and len(server.asked) == len(pauses) + 1


def test_only_a_password_in_the_address_is_sent(server, monkeypatch):
    Path("netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", "netrc")
    server.pages["/who"] = lambda handler: handler.headers.get("Authorization", "nobody").encode()
    server.pages["/moved"] = answering(302, {"Location": "/who"})
    assert fetch(f"{server.url}/who") == fetch(f"{server.url}/moved") == b"nobody"
    assert fetch(server.url.replace("//", "//a:b@") + "/moved") == b"Basic YTpi"


def test_a_proxy_may_be_alone_in_knowing_a_name(server, monkeypatch):
    def look_up(host, *arguments, real=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            raise socket.gaierror
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name, value in (("http_proxy", server.url), ("no_proxy", "other.invalid")):
        monkeypatch.setenv(name, value)
    server.pages["http://photos.invalid/a"] = b"photo"
    assert fetch("http://photos.invalid/a", allow_private=False) == b"photo"
    with pytest.raises(DownloadError, match="private address"):
        fetch(f"{server.url}/a", allow_private=False)


@pytest.mark.parametrize("cache", ["cache", "file/cache"])  # Not even root can write below a file.
def test_a_page_in_place_of_a_photo_is_not_cached(server, monkeypatch, cache):
    Path("file").touch()
    monkeypatch.setenv("RECBOLE_MACL_CACHE", cache)
    Image.new("RGB", (4, 4)).save(photo := io.BytesIO(), "PNG")
    answers = iter([b"<html>Are you human?</html>", photo.getvalue()])
    server.pages["/a"] = lambda handler: next(answers)
    settings = ItemSettings.resolve({"allow_private_urls": True})
    first, second, third = (locate_photos(["a"], [f"{server.url}/a"], settings, False) for _ in range(3))
    assert first == ([""], {"download failed (not a photo)": 1})
    assert second == third and Path(third[0][0]).read_bytes() == photo.getvalue() and len(server.asked) == 2


def test_a_private_address_is_refused_before_it_is_asked(server):
    server.pages["/a"] = b"photo"
    for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
        with pytest.raises(DownloadError, match="private address"):
            fetch(f"{url}/a", allow_private=False)
    assert not server.asked


def test_size_time_and_scheme_are_bounded(server):
    def drip(handler):
        handler.send_response(200)
        handler.end_headers()
        for _ in range(4):
            handler.wfile.write(b"x")
            time.sleep(0.1)

    server.pages |= {"/big": b"x" * 101, "/slow": drip}
    for url, reason in (("/big", "larger"), ("/slow", "too slow"), ("/none", "HTTP 404")):
        with pytest.raises(DownloadError, match=reason):
            fetch(server.url + url, max_seconds=0.25 if url == "/slow" else 5)
    with pytest.raises(DownloadError, match="not an http"):
        fetch(Path(__file__).as_uri())
    assert not Path("file").exists()


@pytest.fixture
def release(server, tmp_path, monkeypatch):
    """A made-up Cellphones, on disk and on the server, which the recipe is pointed at."""
    recipe, generator = props("dataset/cellphones"), np.random.default_rng(0)
    folder = tmp_path / "raw" / recipe["release"]["folder"]
    (folder / "pca").mkdir(parents=True)
    for name in recipe["release"]["files"]:
        if name.endswith(".npy"):
            np.save(folder / name, generator.normal(size=(30, 100)))
        else:
            (folder / name).write_bytes(pickle.dumps(([[item] for item in range(1, 30)], list(range(2, 31)))))
        recipe["release"]["files"][name] = git_blob_id(folder / name)
        server.pages[f"/{folder.name}/{name}"] = (folder / name).read_bytes()
    recipe["release"]["url"] = server.url
    monkeypatch.setattr("recbole_macl.workflows.named_data.props", lambda name: recipe)
    monkeypatch.setenv("RECBOLE_MACL_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("RECBOLE_MACL_RAW")
    return folder


def test_a_named_data_set_is_downloaded_once_with_its_content(release, server):
    runs = [train(dataset="cellphones", epochs=1) for _ in range(2)]
    assert runs[0].metrics["modalities"] == ["image", "text"] and len(runs[0].metrics["views"]) == 4
    assert len(server.asked) == 8


def test_a_named_data_set_needs_no_writable_cache(release, monkeypatch):
    monkeypatch.setenv("RECBOLE_MACL_CACHE", str(release / "test.txt/cache"))
    folder = fetch_release(named_data.props("dataset/cellphones")["release"], show=False)
    assert (folder / "train.txt").read_bytes() == (release / "train.txt").read_bytes()


@pytest.mark.parametrize("answer", [404, b"tampered"])
def test_a_failed_download_never_becomes_a_run_without_content(release, server, answer):
    server.pages[f"/{release.name}/pca/textMatrixpca.npy"] = answer
    with pytest.raises(UserError, match=r"textMatrixpca\.npy.*--raw_path"):
        train(dataset="cellphones", epochs=1)
    assert not Path("atomic_data/cellphones").exists()


def test_a_raw_path_without_matrices_says_so_and_gains_them_later(release, server):
    (release / "pca").rename("aside")
    metrics = train(dataset="cellphones", raw_path=release.parent, epochs=1).metrics
    assert metrics["modalities"] == [] and "id_crop" in metrics["views"]
    Path("aside").rename(release / "pca")
    assert train(dataset="cellphones", raw_path=release.parent, epochs=1).metrics["modalities"] == ["image", "text"]
    assert not server.asked


def test_a_pickle_that_holds_a_class_is_refused(release):
    (release / "train.txt").write_bytes(pickle.dumps(Path("x")))
    with pytest.raises(UserError, match="only plain lists"):
        train(dataset="cellphones", raw_path=release.parent)
