import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECBOLE_MACL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RECBOLE_MACL_RAW", raising=False)
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which the repository does not hold."""
    folder = os.environ.get("RECBOLE_MACL_TEST_DATA")
    if not folder:
        pytest.skip("RECBOLE_MACL_TEST_DATA is not set")
    return Path(folder).absolute()
