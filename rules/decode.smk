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
