rule vocab:
    """Count the training reviews that contain each term."""
    input:
        parts=parent(rules.split.output.parts),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        stopwords=data_of("vocab"),
    output:
        terms=OUT / "nodes/vocab/{node}.arrow",
        words=OUT / "nodes/vocab/{node}.words",
        profile=OUT / "nodes/vocab/{node}.json",
    log:
        local(OUT / "logs/vocab/{node}.log"),
    threads: threads_of("vocab")
    resources:
        **resources_of("vocab"),
    message:
        "vocab {wildcards.node}"
    run:
        study.run("vocab", wildcards, input, output, threads, log)


rule selection:
    """Filter and rank the terms."""
    input:
        terms=parent(rules.vocab.output.terms),
    output:
        ranking=OUT / "nodes/selection/{node}.arrow",
    log:
        local(OUT / "logs/selection/{node}.log"),
    resources:
        **resources_of("selection"),
    message:
        "selection {wildcards.node}"
    run:
        study.run("selection", wildcards, input, output, threads, log)


rule count:
    """Store one shard's counts of the ranked terms."""
    input:
        parts=parent(rules.split.output.parts),
        tokens=parent(rules.tokenize.output.tokens),
        words=parent(rules.vocab.output.words),
        ranking=parent(rules.selection.output.ranking),
    output:
        counts=OUT / "nodes/count/{node}.arrow",
    log:
        local(OUT / "logs/count/{node}.log"),
    resources:
        **resources_of("count"),
    message:
        "count {wildcards.node}"
    run:
        study.run("count", wildcards, input, output, threads, log)


rule inner_fold:
    """Repeat the three rules above without one inner fold, and store the counts."""
    input:
        parts=parent(rules.split.output.parts),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        stopwords=data_of("inner_fold"),
    output:
        fold_counts=OUT / "nodes/inner_fold/{node}.arrow",
    log:
        local(OUT / "logs/inner_fold/{node}.log"),
    resources:
        **resources_of("inner_fold"),
    message:
        "inner_fold {wildcards.node}"
    run:
        study.run("inner_fold", wildcards, input, output, threads, log)
