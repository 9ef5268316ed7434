rule fit:
    """Fit one grid point and save its model. `auto` and `refit` build on an earlier fit."""
    input:
        parts=parent(rules.split.output.parts),
        words=parents(rules.vocab.output.words),
        ranking=parents(rules.selection.output.ranking),
        counts=parents(rules.count.output.counts),
        fold_counts=parents(rules.inner_fold.output.fold_counts),
        encoder=parents(rules.encoder.output.encoder),
        embeddings=parents(rules.embed.output.embeddings),
        rows=parents(rules.read.output.rows),
        earlier=parents(lambda: rules.fit.output.scores),
    output:
        model=OUT / "models/{node}.arrow",
        scores=OUT / "nodes/fit/{node}.arrow",
    log:
        local(OUT / "logs/fit/{node}.log"),
    wildcard_constraints:
        node="(?!blend-)[^/]+",
    threads: threads_of("fit")
    resources:
        **resources_of("fit"),
    message:
        "fit {wildcards.node}"
    run:
        study.run("fit", wildcards, input, output, threads, log)


rule blend:
    """Combine the best points of several experiments, and save them as one model."""
    input:
        parts=parent(rules.split.output.parts),
        models=parents(rules.fit.output.model),
        scores=parents(rules.fit.output.scores),
        results=parents(lambda: rules.evaluate.output.result),
    output:
        model=OUT / "models/{node}.arrow",
        scores=OUT / "nodes/blend/{node}.arrow",
    log:
        local(OUT / "logs/blend/{node}.log"),
    wildcard_constraints:
        node="blend-[^/]+",
    resources:
        **resources_of("blend"),
    message:
        "blend {wildcards.node}"
    run:
        study.run("blend", wildcards, input, output, threads, log)


rule external:
    """Take one split's scores from a file that was made elsewhere."""
    input:
        data=data_of("external"),
        parts=parent(rules.split.output.parts),
    output:
        scores=OUT / "nodes/external/{node}.arrow",
    log:
        local(OUT / "logs/external/{node}.log"),
    resources:
        **resources_of("external"),
    message:
        "external {wildcards.node}"
    run:
        study.run("external", wildcards, input, output, threads, log)


rule evaluate:
    """Compute a point's metrics on the validation and test rows."""
    input:
        parts=parent(rules.split.output.parts),
        scores=parents(
            rules.fit.output.scores, rules.blend.output.scores, rules.external.output.scores
        ),
    output:
        result=OUT / "nodes/evaluate/{node}.json",
    log:
        local(OUT / "logs/evaluate/{node}.log"),
    resources:
        **resources_of("evaluate"),
    message:
        "evaluate {wildcards.node}"
    run:
        study.run("evaluate", wildcards, input, output, threads, log)


rule condition:
    """Estimate a design matrix's condition number."""
    input:
        parts=parent(rules.split.output.parts),
        ranking=parents(rules.selection.output.ranking),
        counts=parents(rules.count.output.counts),
        encoder=parents(rules.encoder.output.encoder),
        embeddings=parents(rules.embed.output.embeddings),
        rows=parents(rules.read.output.rows),
    output:
        estimate=OUT / "nodes/condition/{node}.json",
    log:
        local(OUT / "logs/condition/{node}.log"),
    threads: threads_of("condition")
    resources:
        **resources_of("condition"),
    message:
        "condition {wildcards.node}"
    run:
        study.run("condition", wildcards, input, output, threads, log)
