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


rule diagnose:
    """Measure how a model fares on its own prefixes."""
    input:
        earlier_jobs,
    output:
        done("diagnose"),
    conda:
        ENVIRONMENT
    threads: cores_for_torch
    resources:
        **cluster("diagnose"),
    shell:
        RUN_JOB
