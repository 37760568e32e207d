import gzip
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"


def public_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs {name} in ../shared/data")
    return DATA / name


@pytest.fixture(scope="session")
def wmt17():
    """The lines of each en-de system of WMT17, and of the `reference`."""
    return {
        path.name.removeprefix("newstest2017.").split(".")[0]: (
            gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
        )
        for path in public_data("derived/wmt17-en-de-systems").iterdir()
    }


@pytest.fixture
def public():
    return public_data


@pytest.fixture
def wmt21():
    return public_data("wmt21-systems") / "txt"
