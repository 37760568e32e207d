"""Looking things up in a plan of the tiny study, and in its results."""

import csv


def run(plan, row, seed=1, model="tiny", dataset="words"):
    return plan.jobs[plan.runs[f"{dataset}/{model}/{row}/seed{seed}"]]


def points(plan, row):
    """The training jobs that a row chooses among."""
    needs = run(plan, row).needs
    return [plan.jobs[key] for role, key in needs.items() if role.startswith("run ")]


def entries(plan):
    return plan.jobs[plan.targets["all"][-1]].settings["entries"]


def controls(plan):
    return {entry["strategy"]: entry.get("control") for entry in entries(plan)}


def new_stages(before, after):
    return {after.jobs[key].stage for key in after.jobs.keys() - before.jobs.keys()}


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
