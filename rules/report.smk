rule report:
    """Test the differences, and write scores.csv, the tables and the figures."""
    input:
        earlier_jobs,
    output:
        done("report"),
    localrule: True
    conda:
        "../envs/freerun.yaml"
    shell:
        RUN_JOB
