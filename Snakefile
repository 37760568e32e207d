# Compare cures for exposure bias. docs/workflow.md explains keys, the store and reruns.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/decode.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"


rule all:
    """Every row, then the scores, tables and figures."""
    default_target: True
    input:
        markers(PLAN.targets["all"]),


for row in sorted(PLAN.targets.keys() - {"all"}):

    rule:
        name:
            row
        input:
            markers(PLAN.targets[row]),


onstart:
    start_session()
