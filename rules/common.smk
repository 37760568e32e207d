# Read the plan, and put it in Snakemake's terms.

import atexit
import os
import shlex
import signal
import sys
from pathlib import Path

# In a clone, the package beside the Snakefile is the one that counts.
if (SOURCES := Path(workflow.basedir) / "workflow_scripts").exists():
    sys.path.insert(0, str(SOURCES))

from freerun.cli import plain_errors
from freerun.cli.workflow import choose_study
from freerun.study.plan import Plan
from freerun.study.planning import load_plan
from freerun.study.running import devices, slurm
from freerun.study.running.console import Terminal
from freerun.study.running.session import MARKERS, Session, marker
from freerun.study.store import Store

with plain_errors():
    if workflow.is_main_process:
        settings = workflow.config_settings
        PLAN = load_plan(choose_study(settings.configfiles), Store(), settings.config)
        SESSION = Session(PLAN, Store())
        SESSION.sync_markers()
        TERMINAL = Terminal(logger, quiet="FREERUN_QUIET" in os.environ)
        # Nodes get the plan, and never open the study file, which may change while they wait.
        settings.configfiles = []
        os.environ["FREERUN_PLAN"] = str(SESSION.view.plan_file)
        os.environ["FREERUN_CODE"] = str(SESSION.code)
    else:
        PLAN = Plan.read(Path(os.environ["FREERUN_PLAN"]))
        # Slurm's warning of the time limit is for the job, and would kill this wrapper around it.
        signal.signal(signal.SIGUSR1, lambda *_: None)

USES_CONDA = "conda" in map(str, workflow.deployment_settings.deployment_method)
# Only on request, because Snakemake takes any braces in this file's full path for wildcards.
ENVIRONMENT = "../envs/freerun.yaml" if USES_CONDA else None
FREERUN = (
    'PYTHONPATH="$FREERUN_CODE${PYTHONPATH:+:$PYTHONPATH}" '
    f"exec {'python' if USES_CONDA else shlex.quote(sys.executable)} -P -m freerun.cli"
)
OPTIONS = "--gpus {gpus} --nodes {nodes} ".format(**PLAN.cluster) + (
    "--allocated" if workflow.remote_exec else f"--jobs-per-gpu {PLAN.cluster['jobs_per_gpu']}"
)
RUN_JOB = (
    "{FREERUN} job results/.store/{wildcards.key} {OPTIONS}"
    " --log results/{PLAN.name}/logs/{rule}/{wildcards.name}.log"
)


wildcard_constraints:
    name=r"[\w./-]+",
    key=r"[0-9a-f]+",


def markers(keys):
    return [ancient(marker(PLAN.jobs[key])) for key in dict.fromkeys(keys)]


def earlier_jobs(wildcards):
    return markers(PLAN.jobs[wildcards.key].needs.values())


def done(stage):
    return touch(f"{MARKERS}/{stage}/{{name}}@{{key}}")


def cluster(stage):
    return slurm.resources(stage, PLAN.cluster)


def cores_for_torch(wildcards):
    job = PLAN.jobs[wildcards.key]
    if workflow.non_local_exec or workflow.remote_exec:
        return slurm.threads(job.stage, PLAN.cluster)
    return devices.local_threads(job, PLAN.cluster, workflow.resource_settings.cores or 1)


def start_session():
    keys = {job.wildcards.get("key") for job in workflow.dag.needrun_jobs()}
    with plain_errors():
        SESSION.start(keys, on_slurm=workflow.executor_plugin.name == "slurm")
    TERMINAL.make_room_for_bars()
    # The limit on job starts keeps one more timer going for each finished job, until scheduling a
    # large study takes a whole core. Its default of 100 a second is never reached.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


@atexit.register
def finish_session():
    """Snakemake calls no hook when it has nothing to do, but the view may still be out of date."""
    if workflow.is_main_process and workflow.scheduler and not workflow.dryrun:
        try:
            with plain_errors():
                if not SESSION.has_started:
                    SESSION.start(set(), on_slurm=False)
                SESSION.finish()
        except SystemExit as error:  # which Python ignores at this point
            print(error, file=sys.stderr, flush=True)
            os._exit(1)
