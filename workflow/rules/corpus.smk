rule download:
    """Fetch a URL, once."""
    input:
        study.inputs("download"),
    output:
        **study.outputs("download"),
    log:
        study.log("download"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("download")
    resources:
        **study.resources("download"),
    params:
        job=study.job("download"),
    message:
        "download {wildcards.node}"
    shell:
        study.command


rule checksum:
    """Hash an input, for the provenance."""
    input:
        study.inputs("checksum"),
    output:
        **study.outputs("checksum"),
    log:
        study.log("checksum"),
    conda:
        ENVIRONMENT
    threads: study.threads("checksum")
    resources:
        **study.resources("checksum"),
    params:
        job=study.job("checksum"),
    message:
        "checksum {wildcards.node}"
    shell:
        study.command


rule read:
    """Read one shard of a dataset's files."""
    input:
        study.inputs("read"),
    output:
        **study.outputs("read"),
    log:
        study.log("read"),
    conda:
        ENVIRONMENT
    threads: study.threads("read")
    resources:
        **study.resources("read"),
    params:
        job=study.job("read"),
    message:
        "read {wildcards.node}"
    shell:
        study.command


rule tokenize:
    """Cut one shard's texts into tokens."""
    input:
        study.inputs("tokenize"),
    output:
        **study.outputs("tokenize"),
    log:
        study.log("tokenize"),
    conda:
        ENVIRONMENT
    threads: study.threads("tokenize")
    resources:
        **study.resources("tokenize"),
    params:
        job=study.job("tokenize"),
    message:
        "tokenize {wildcards.node}"
    shell:
        study.command


rule split:
    """Settle labels, find copies, and give each row its part."""
    input:
        study.inputs("split"),
    output:
        **study.outputs("split"),
    log:
        study.log("split"),
    conda:
        ENVIRONMENT
    threads: study.threads("split")
    resources:
        **study.resources("split"),
    params:
        job=study.job("split"),
    message:
        "split {wildcards.node}"
    shell:
        study.command
