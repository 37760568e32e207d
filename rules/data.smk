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


rule sample_training:
    """Draw training pairs of each length, to be scored like a test set."""
    input:
        earlier_jobs,
    output:
        done("sample_training"),
    conda:
        ENVIRONMENT
    resources:
        **cluster("sample_training"),
    shell:
        RUN_JOB


rule fetch_model:
    """Fetch a pretrained model, on the login node, and check that it suits the dataset."""
    output:
        done("fetch_model"),
    priority: 3
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        RUN_JOB
