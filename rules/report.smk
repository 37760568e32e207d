rule report:
    """Test the differences, and write scores.csv, the tables and the figures."""
    input:
        earlier_jobs,
    output:
        done("report"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
