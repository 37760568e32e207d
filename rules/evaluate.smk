rule score:
    """Score one output, and keep each segment's statistics for the tests."""
    input:
        earlier_jobs,
    output:
        done("score"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
