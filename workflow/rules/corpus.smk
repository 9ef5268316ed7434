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
    resources:
        **resources_of("read"),
    message:
        "read {wildcards.node}"
    run:
        study.run("read", wildcards, input, output, threads, log)


rule tokenize:
    """Turn one shard's texts into tokens."""
    input:
        rows=parents(rules.read.output.rows),
    output:
        tokens=OUT / "nodes/tokenize/{node}.arrow",
        dictionary=OUT / "nodes/tokenize/{node}.dictionary",
    log:
        local(OUT / "logs/tokenize/{node}.log"),
    resources:
        **resources_of("tokenize"),
    message:
        "tokenize {wildcards.node}"
    run:
        study.run("tokenize", wildcards, input, output, threads, log)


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
    resources:
        **resources_of("copies"),
    message:
        "copies {wildcards.node}"
    run:
        study.run("copies", wildcards, input, output, threads, log)


rule split:
    """Assign each row to training, validation or test."""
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
    resources:
        **resources_of("split"),
    message:
        "split {wildcards.node}"
    run:
        study.run("split", wildcards, input, output, threads, log)
