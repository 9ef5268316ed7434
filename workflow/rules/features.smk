rule vocab:
    """Count the reviews that hold each of the training rows' terms."""
    input:
        study.inputs("vocab"),
    output:
        **study.outputs("vocab"),
    log:
        study.log("vocab"),
    conda:
        ENVIRONMENT
    threads: study.threads("vocab")
    resources:
        **study.resources("vocab"),
    params:
        job=study.job("vocab"),
    message:
        "vocab {wildcards.node}"
    shell:
        study.command


rule selection:
    """Filter and rank the terms."""
    input:
        study.inputs("selection"),
    output:
        **study.outputs("selection"),
    log:
        study.log("selection"),
    conda:
        ENVIRONMENT
    threads: study.threads("selection")
    resources:
        **study.resources("selection"),
    params:
        job=study.job("selection"),
    message:
        "selection {wildcards.node}"
    shell:
        study.command


rule count:
    """Store one shard's counts of the ranked terms."""
    input:
        study.inputs("count"),
    output:
        **study.outputs("count"),
    log:
        study.log("count"),
    conda:
        ENVIRONMENT
    threads: study.threads("count")
    resources:
        **study.resources("count"),
    params:
        job=study.job("count"),
    message:
        "count {wildcards.node}"
    shell:
        study.command
