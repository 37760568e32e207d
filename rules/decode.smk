rule decode:
    """Translate one split with one run's model."""
    input:
        earlier_jobs,
    output:
        done("decode"),
    conda:
        ENVIRONMENT
    threads: cores_for_torch
    resources:
        **cluster("decode"),
    shell:
        RUN_JOB


rule write_lead:
    """Take the beginning of each document for its summary."""
    input:
        earlier_jobs,
    output:
        done("write_lead"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
