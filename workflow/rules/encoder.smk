rule encoder:
    """Download a pretrained encoder if it is not cached, and record exactly which one it is."""
    output:
        encoder=OUT / "nodes/encoder/{node}.json",
    log:
        local(OUT / "logs/encoder/{node}.log"),
    localrule: True
    resources:
        **resources_of("encoder"),
    message:
        "encoder {wildcards.node}"
    run:
        study.run("encoder", wildcards, input, output, threads, log)


rule embed:
    """Store the embeddings of one shard of a dataset's reviews."""
    input:
        encoder=parent(rules.encoder.output.encoder),
        rows=parents(rules.read.output.rows),
        pool=parent(rules.copies.output.pool),
        parts=parents(rules.split.output.parts),
    output:
        embeddings=OUT / "nodes/embed/{node}.arrow",
    log:
        local(OUT / "logs/embed/{node}.log"),
    threads: threads_of("embed")
    resources:
        **resources_of("embed"),
    message:
        "embed {wildcards.node}"
    run:
        study.run("embed", wildcards, input, output, threads, log)
