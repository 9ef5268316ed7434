rule sentences:
    """Score every sentence with a model that was not trained on its review."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
    output:
        verdicts=OUT / "nodes/sentences/{node}.arrow",
    log:
        local(OUT / "logs/sentences/{node}.log"),
    resources:
        **resources_of("sentences"),
    message:
        "sentences {wildcards.node}"
    run:
        study.run("sentences", wildcards, input, output, threads, log)


rule draft:
    """Draft the themes of `themes: auto`."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
        verdicts=parent(rules.sentences.output.verdicts),
    output:
        lists=OUT / "themes/{node}.yaml",
    log:
        local(OUT / "logs/draft/{node}.log"),
    resources:
        **resources_of("draft"),
    message:
        "draft {wildcards.node}"
    run:
        study.run("draft", wildcards, input, output, threads, log)


rule themes:
    """Count each theme's complaints, and find their cost, segments and changes."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
        verdicts=parent(rules.sentences.output.verdicts),
        draft=parents(rules.draft.output.lists),
    output:
        findings=OUT / "nodes/themes/{node}.json",
    log:
        local(OUT / "logs/themes/{node}.log"),
    resources:
        **resources_of("themes"),
    message:
        "themes {wildcards.node}"
    run:
        study.run("themes", wildcards, input, output, threads, log)
