rule compare:
    """Find an experiment's best points, and compare the others with them."""
    input:
        splits=parents(rules.split.output.report),
        scores=parents(
            rules.fit.output.scores, rules.blend.output.scores, rules.external.output.scores
        ),
        results=parents(rules.evaluate.output.result),
        conditions=parents(rules.condition.output.estimate),
    output:
        comparison=OUT / "nodes/compare/{node}.json",
    log:
        local(OUT / "logs/compare/{node}.log"),
    localrule: True
    resources:
        **resources_of("compare"),
    message:
        "compare {wildcards.node}"
    run:
        study.run("compare", wildcards, input, output, threads, log)


rule tables:
    """Write an experiment's table."""
    input:
        comparison=parent(rules.compare.output.comparison),
    output:
        csv=report(OUT / "tables/{node}.csv", caption="../report/tables.rst", category="Tables"),
        md=OUT / "tables/{node}.md",
        tex=OUT / "tables/{node}.tex",
    log:
        local(OUT / "logs/tables/{node}.log"),
    localrule: True
    resources:
        **resources_of("tables"),
    message:
        "tables {wildcards.node}"
    run:
        study.run("tables", wildcards, input, output, threads, log)


rule terms:
    """List the best point's strongest terms."""
    input:
        comparison=parent(rules.compare.output.comparison),
        models=parents(rules.fit.output.model, rules.blend.output.model),
    output:
        positive_csv=report(
            OUT / "terms/{node}-positive.csv", caption="../report/terms.rst", category="Terms"
        ),
        negative_csv=report(
            OUT / "terms/{node}-negative.csv", caption="../report/terms.rst", category="Terms"
        ),
        positive_md=OUT / "terms/{node}-positive.md",
        negative_md=OUT / "terms/{node}-negative.md",
        positive_tex=OUT / "terms/{node}-positive.tex",
        negative_tex=OUT / "terms/{node}-negative.tex",
    log:
        local(OUT / "logs/terms/{node}.log"),
    localrule: True
    resources:
        **resources_of("terms"),
    message:
        "terms {wildcards.node}"
    run:
        study.run("terms", wildcards, input, output, threads, log)


rule transfer:
    """Test each dataset's best point on other datasets."""
    input:
        comparison=parent(rules.compare.output.comparison),
        models=parents(rules.fit.output.model, rules.blend.output.model),
        parts=parents(rules.split.output.parts),
        rows=parents(rules.read.output.rows),
    output:
        csv=OUT / "transfer/{node}.csv",
        md=OUT / "transfer/{node}.md",
        tex=OUT / "transfer/{node}.tex",
        records=OUT / "nodes/transfer/{node}.json",
    log:
        local(OUT / "logs/transfer/{node}.log"),
    resources:
        **resources_of("transfer"),
    message:
        "transfer {wildcards.node}"
    run:
        study.run("transfer", wildcards, input, output, threads, log)


rule figures:
    """Draw one figure, of an experiment or of them all."""
    input:
        comparisons=parents(rules.compare.output.comparison),
        transfer=parents(rules.transfer.output.records),
    output:
        **study.images("figures", report, caption="../report/figures.rst", category="Figures"),
    log:
        local(OUT / "logs/figures/{node}.log"),
    resources:
        **resources_of("figures"),
    message:
        "figures {wildcards.node}"
    run:
        study.run("figures", wildcards, input, output, threads, log)


rule splits:
    """Export every split of a dataset."""
    input:
        parts=parents(rules.split.output.parts),
    output:
        parquet=OUT / "splits/{node}.parquet",
    log:
        local(OUT / "logs/splits/{node}.log"),
    resources:
        **resources_of("splits"),
    message:
        "splits {wildcards.node}"
    run:
        study.run("splits", wildcards, input, output, threads, log)


rule predictions:
    """Export an experiment's scores of the validation and test rows."""
    input:
        parts=parents(rules.split.output.parts),
        scores=parents(
            rules.fit.output.scores, rules.blend.output.scores, rules.external.output.scores
        ),
    output:
        parquet=OUT / "predictions/{node}.parquet",
    log:
        local(OUT / "logs/predictions/{node}.log"),
    resources:
        **resources_of("predictions"),
    message:
        "predictions {wildcards.node}"
    run:
        study.run("predictions", wildcards, input, output, threads, log)


rule profile:
    """Describe a dataset."""
    input:
        split=parent(rules.split.output.report),
        vocabularies=parents(rules.vocab.output.profile),
        scores=parents(rules.fit.output.scores),
    output:
        **study.images("profiles", report, caption="../report/profile.rst", category="Corpora"),
        json=OUT / "profiles/{node}.json",
        md=OUT / "profiles/{node}.md",
    log:
        local(OUT / "logs/profile/{node}.log"),
    resources:
        **resources_of("profile"),
    message:
        "profile {wildcards.node}"
    run:
        study.run("profile", wildcards, input, output, threads, log)


rule examples:
    """Find passages and errors of a dataset's best model."""
    input:
        comparisons=parents(rules.compare.output.comparison),
        models=parents(rules.fit.output.model, rules.blend.output.model),
        scores=parents(rules.fit.output.scores, rules.blend.output.scores),
        parts=parent(rules.split.output.parts),
        rows=parents(rules.read.output.rows),
        counts=parents(rules.count.output.counts),
    output:
        examples=OUT / "nodes/examples/{node}.json",
    log:
        local(OUT / "logs/examples/{node}.log"),
    resources:
        **resources_of("examples"),
    message:
        "examples {wildcards.node}"
    run:
        study.run("examples", wildcards, input, output, threads, log)


rule theme_table:
    """Write one table of a dataset's themes."""
    input:
        findings=parent(rules.themes.output.findings),
    output:
        csv=OUT / "themes/{node}.csv",
    log:
        local(OUT / "logs/theme_table/{node}.log"),
    localrule: True
    resources:
        **resources_of("theme_table"),
    message:
        "theme_table {wildcards.node}"
    run:
        study.run("theme_table", wildcards, input, output, threads, log)
