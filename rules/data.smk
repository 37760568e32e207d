rule download:
    """Fetch a corpus of the catalogue, on the login node, which has the network."""
    output:
        done("download"),
    priority: 2
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB


rule clean:
    """Read the pairs, and drop those that are unfit for training."""
    input:
        earlier_jobs,
    output:
        done("clean"),
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **cluster("clean"),
    shell:
        RUN_JOB


rule subwords:
    """Learn the SentencePiece model."""
    input:
        earlier_jobs,
    output:
        done("subwords"),
    priority: 2
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        **cluster("subwords"),
    shell:
        RUN_JOB


rule encode:
    """Turn the training set into memory-mapped arrays."""
    input:
        earlier_jobs,
    output:
        done("encode"),
    priority: 2
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **cluster("encode"),
    shell:
        RUN_JOB
