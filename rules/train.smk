rule train:
    """Pretrain a model, or fine-tune it with one strategy. Resumes where it stopped."""
    input:
        earlier_jobs,
    output:
        done("train"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: cores_for_torch
    resources:
        **cluster("train"),
    shell:
        RUN_JOB


rule choose_best:
    """Take the point of a sweep that is best on validation."""
    input:
        earlier_jobs,
    output:
        done("choose_best"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
