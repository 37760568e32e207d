import pytest
from filelock import FileLock

from workflow.project import Project, stop_started_processes


@pytest.fixture(scope="session")
def original(tmp_path_factory, worker_id):
    """The tiny study, run once for all tests and all of xdist's workers. Tests only read it."""
    temporary = tmp_path_factory.getbasetemp()
    shared = temporary if worker_id == "master" else temporary.parent
    with FileLock(shared / "original.lock"):
        if not (shared / "original").exists():
            Project.create(shared / "original", repeats=150).run()
    return Project(shared / "original")


@pytest.fixture
def finished(original, tmp_path):
    """A copy, under a name that a careless shell command would trip over."""
    return original.copy(tmp_path / "it's a {b} $c")


@pytest.fixture
def prepared(finished):
    """Only the data is left, so everything from pretraining on is still to do."""
    finished.freerun("clean", "--row", "pretrained")
    return finished


@pytest.fixture(autouse=True)
def no_process_left():
    yield
    stop_started_processes()
