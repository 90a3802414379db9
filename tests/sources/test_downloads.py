"""Every download here goes to the test's own server."""

import pickle
import time
from pathlib import Path

import numpy as np
import pytest

from recbole_macl import UserError, train
from recbole_macl.settings.base import props
from recbole_macl.sources.download import DownloadError, download, new_session
from recbole_macl.sources.release import git_blob_id


def fetch(url, allow_private=True, max_bytes=100, max_seconds=5):
    download(new_session(allow_private), url, Path("file"), max_bytes, max_seconds)
    return Path("file").read_bytes()


def test_a_passing_failure_is_retried(server):
    answers = iter([503, b"photo"])
    server.pages["/a"] = lambda handler: next(answers)
    assert fetch(f"{server.url}/a") == b"photo"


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
