rule download:
    """Fetch a URL, once."""
    output:
        file=OUT / "nodes/download/{node}.data",
    log:
        local(OUT / "logs/download/{node}.log"),
    localrule: True
    threads: threads_of("download")
    resources:
        **resources_of("download"),
    params:
        spec=spec_of("download"),
    message:
        "download {wildcards.node}"
    run:
        study.run("download", wildcards, input, output, params, threads, log)


rule checksum:
    """Record the SHA-256 of an input, for the provenance."""
    input:
        data=data_of("checksum"),
        download=parents(rules.download.output.file),
    output:
        digests=OUT / "nodes/checksum/{node}.json",
    log:
        local(OUT / "logs/checksum/{node}.log"),
    threads: threads_of("checksum")
    resources:
        **resources_of("checksum"),
    params:
        spec=spec_of("checksum"),
        code=code_of("checksum"),
    message:
        "checksum {wildcards.node}"
    run:
        study.run("checksum", wildcards, input, output, params, threads, log)


rule read:
    """Read a dataset's files, or one piece of them."""
    input:
        data=data_of("read"),
        downloads=parents(rules.download.output.file),
    output:
        rows=OUT / "nodes/read/{node}.arrow",
        report=OUT / "nodes/read/{node}.json",
    log:
        local(OUT / "logs/read/{node}.log"),
    threads: threads_of("read")
    resources:
        **resources_of("read"),
    params:
        spec=spec_of("read"),
        code=code_of("read"),
    message:
        "read {wildcards.node}"
    run:
        study.run("read", wildcards, input, output, params, threads, log)


rule tokenize:
    """Cut one shard's texts into tokens."""
    input:
        rows=parents(rules.read.output.rows),
    output:
        tokens=OUT / "nodes/tokenize/{node}.arrow",
        dictionary=OUT / "nodes/tokenize/{node}.dictionary",
    log:
        local(OUT / "logs/tokenize/{node}.log"),
    threads: threads_of("tokenize")
    resources:
        **resources_of("tokenize"),
    params:
        spec=spec_of("tokenize"),
        code=code_of("tokenize"),
    message:
        "tokenize {wildcards.node}"
    run:
        study.run("tokenize", wildcards, input, output, params, threads, log)


rule copies:
    """Choose the reviews to use and find their copies, once for all the splits."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
    output:
        pool=OUT / "nodes/copies/{node}.arrow",
    log:
        local(OUT / "logs/copies/{node}.log"),
    threads: threads_of("copies")
    resources:
        **resources_of("copies"),
    params:
        spec=spec_of("copies"),
        code=code_of("copies"),
    message:
        "copies {wildcards.node}"
    run:
        study.run("copies", wildcards, input, output, params, threads, log)


rule split:
    """Give each row its label and its part."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
    output:
        parts=OUT / "nodes/split/{node}.arrow",
        report=OUT / "nodes/split/{node}.json",
    log:
        local(OUT / "logs/split/{node}.log"),
    threads: threads_of("split")
    resources:
        **resources_of("split"),
    params:
        spec=spec_of("split"),
        code=code_of("split"),
    message:
        "split {wildcards.node}"
    run:
        study.run("split", wildcards, input, output, params, threads, log)
