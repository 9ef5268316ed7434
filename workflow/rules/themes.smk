rule sentences:
    """Judge every sentence of a dataset, by a model that did not train on its review."""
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
    threads: threads_of("sentences")
    resources:
        **resources_of("sentences"),
    params:
        spec=spec_of("sentences"),
        code=code_of("sentences"),
    message:
        "sentences {wildcards.node}"
    run:
        study.run("sentences", wildcards, input, output, params, threads, log)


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
    threads: threads_of("draft")
    resources:
        **resources_of("draft"),
    params:
        spec=spec_of("draft"),
        code=code_of("draft"),
    message:
        "draft {wildcards.node}"
    run:
        study.run("draft", wildcards, input, output, params, threads, log)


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
    threads: threads_of("themes")
    resources:
        **resources_of("themes"),
    params:
        spec=spec_of("themes"),
        code=code_of("themes"),
    message:
        "themes {wildcards.node}"
    run:
        study.run("themes", wildcards, input, output, params, threads, log)


rule theme_table:
    """Write one table of a dataset's themes."""
    input:
        findings=parent(rules.themes.output.findings),
    output:
        csv=OUT / "themes/{node}.csv",
    log:
        local(OUT / "logs/theme_table/{node}.log"),
    localrule: True
    threads: threads_of("theme_table")
    resources:
        **resources_of("theme_table"),
    params:
        spec=spec_of("theme_table"),
        code=code_of("theme_table"),
    message:
        "theme_table {wildcards.node}"
    run:
        study.run("theme_table", wildcards, input, output, params, threads, log)
