import pytest
import torch

from toys import prepare_corpus


@pytest.fixture(autouse=True)
def plain_torch():
    """Each test starts seeded and on one thread, whatever a job before it has set."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    yield
    torch.set_flush_denormal(False)
    torch.set_deterministic_debug_mode("default")


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return prepare_corpus(tmp_path_factory.mktemp("toy"))


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="store a raised revision's results")
