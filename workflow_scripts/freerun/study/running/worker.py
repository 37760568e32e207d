"""The process that does a job's work; one for each rank. The launcher starts it."""

import gc
import logging
import os
import signal
import sys
import threading
import traceback
from pathlib import Path

from freerun.errors import UserError
from freerun.study.revisions import REVISIONS
from freerun.study.running.stages import STAGES
from freerun.study.store import JobFolder
from freerun.training.task import Interrupted

OBJECTS_A_COLLECTION = 100_000  # at the usual 700, collecting is a fifth of importing torch


def work(folder: JobFolder) -> None:
    job = folder.read()
    if job.key != folder.key:
        raise UserError(f"job.json in {folder.path} was edited. Change the study file instead.")
    if job.revision != REVISIONS[job.stage]:
        raise UserError("Another version of freerun planned this job. Run the study again.")
    needs = {role: folder.sibling(key) for role, key in job.needs.items()}
    for needed in needs.values():
        if not needed.is_finished():
            raise UserError(f"This job needs {needed.path}, which is not finished.")
    STAGES[job.stage](job, folder, {role: needed.result for role, needed in needs.items()})
    if os.environ.get("RANK", "0") == "0":
        folder.commit()


def follow_launcher() -> None:
    """Standard input is a pipe from the launcher. A byte is a signal, and the end its death."""
    while number := os.read(sys.stdin.fileno(), 1):
        os.kill(os.getpid(), number[0])
    os._exit(1)


def postpone(number: int, _: object) -> None:
    """Slurm's warning waits until training listens, so that even a short allocation gets on."""
    again = threading.Timer(1, os.kill, (os.getpid(), number))
    again.daemon = True
    again.start()


def main(path: str, *flags: str) -> int:
    gc.set_threshold(OBJECTS_A_COLLECTION)
    folder = JobFolder(Path(path))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # until training listens, there is nothing to save
    signal.signal(signal.SIGUSR1, postpone)
    if "--follow" in flags:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the launcher makes it a request to stop
        threading.Thread(target=follow_launcher, daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("freerun").setLevel(logging.INFO)
    try:
        work(folder)
    except Interrupted:
        return 0  # on a failure, torchrun and srun would kill the ranks that are still saving
    except (UserError, OSError) as error:
        folder.fail(str(error))
        return 1
    except Exception as error:
        traceback.print_exc()
        folder.fail(f"{type(error).__name__}: {error}")
        return 1
    return 0


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    gc.freeze()  # or Python would go through all of torch's objects as it exits
    sys.exit(status)
