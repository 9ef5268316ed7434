rule sentences:
    """Learn to judge clauses as complaints or praise, from a sample of the reviews."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
        encoder=parents(rules.encoder.output.encoder),
    output:
        verdicts=OUT / "nodes/sentences/{node}.arrow",
        sample=OUT / "nodes/sentences/{node}.sample",
    log:
        local(OUT / "logs/sentences/{node}.log"),
    threads: threads_of("sentences")
    resources:
        **resources_of("sentences"),
    message:
        "sentences {wildcards.node}"
    run:
        study.run("sentences", wildcards, input, output, threads, log)


rule draft:
    """Draft the themes of `themes: auto`."""
    input:
        verdicts=parent(rules.sentences.output.verdicts),
        sample=parent(rules.sentences.output.sample),
    output:
        lists=OUT / "themes/{node}.yaml",
    log:
        local(OUT / "logs/draft/{node}.log"),
    threads: threads_of("draft")
    resources:
        **resources_of("draft"),
    message:
        "draft {wildcards.node}"
    run:
        study.run("draft", wildcards, input, output, threads, log)


rule themes:
    """Tag every clause, and find each theme's cost, segments and changes."""
    input:
        rows=parents(rules.read.output.rows),
        reports=parents(rules.read.output.report),
        tokens=parents(rules.tokenize.output.tokens),
        dictionaries=parents(rules.tokenize.output.dictionary),
        pool=parent(rules.copies.output.pool),
        verdicts=parent(rules.sentences.output.verdicts),
        sample=parent(rules.sentences.output.sample),
        draft=parents(rules.draft.output.lists),
        since=data_of("themes"),
    output:
        findings=OUT / "nodes/themes/{node}.json",
        reviews=OUT / "themes/{node}-reviews.parquet",
        tagger=OUT / "themes/{node}-tagger.arrow",
        seen=OUT / "themes/{node}-seen.arrow",
        workbook=OUT / "themes/{node}.xlsx",
        lists=OUT / "nodes/themes/{node}.lists",
    log:
        local(OUT / "logs/themes/{node}.log"),
    resources:
        **resources_of("themes"),
    message:
        "themes {wildcards.node}"
    run:
        study.run("themes", wildcards, input, output, threads, log)
