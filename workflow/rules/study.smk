rule study:
    """Store the resolved config."""
    output:
        config=OUT / "nodes/study/{node}.json",
    log:
        local(OUT / "logs/study/{node}.log"),
    localrule: True
    resources:
        **resources_of("study"),
    message:
        "study {wildcards.node}"
    run:
        study.run("study", wildcards, input, output, threads, log)


rule checksum:
    """Record the SHA-256 of an input, for the provenance."""
    input:
        data=data_of("checksum"),
        download=parents(rules.download.output.file),
    output:
        digests=OUT / "nodes/checksum/{node}.json",
    log:
        local(OUT / "logs/checksum/{node}.log"),
    resources:
        **resources_of("checksum"),
    message:
        "checksum {wildcards.node}"
    run:
        study.run("checksum", wildcards, input, output, threads, log)


rule summary:
    """Write summary.csv, and the text that a run ends with."""
    input:
        comparisons=parents(rules.compare.output.comparison),
        transfers=parents(rules.transfer.output.records),
        themes=parents(rules.themes.output.findings),
    output:
        csv=OUT / "summary.csv",
        text=OUT / "summary.txt",
    log:
        local(OUT / "logs/summary.log"),
    localrule: True
    resources:
        **resources_of("summary"),
    message:
        "summary"
    run:
        study.run("summary", wildcards, input, output, threads, log)


rule report:
    """Write report.html."""
    input:
        config=parent(rules.study.output.config),
        comparisons=parents(rules.compare.output.comparison),
        profiles=parents(rules.profile.output.json),
        profile_figures=parents(rules.profile.output.svg),
        examples=parents(rules.examples.output.examples),
        figures=parents(rules.figures.output.svg),
        transfers=parents(rules.transfer.output.records),
        themes=parents(rules.themes.output.findings),
        lists=parents(rules.themes.output.lists),
    output:
        page=OUT / "report.html",
    log:
        local(OUT / "logs/report.log"),
    localrule: True
    resources:
        **resources_of("report"),
    message:
        "report"
    run:
        study.run("report", wildcards, input, output, threads, log)


rule provenance:
    """Record inputs, versions and timings. This waits for every other job."""
    input:
        config=parent(rules.study.output.config),
        checksums=parents(rules.checksum.output.digests),
        profiles=parents(rules.profile.output.json),
        tables=parents(rules.tables.output.csv),
        terms=parents(rules.terms.output.positive_csv),
        splits=parents(rules.splits.output.parquet),
        predictions=parents(rules.predictions.output.parquet),
        themes=parents(rules.theme_table.output.csv),
        summary=parent(rules.summary.output.csv),
        page=parent(rules.report.output.page),
        others=study.other_parents("provenance"),
    output:
        provenance=OUT / "provenance.json",
        timings=OUT / "timings.csv",
    log:
        local(OUT / "logs/provenance.log"),
    localrule: True
    resources:
        **resources_of("provenance"),
    message:
        "provenance"
    run:
        study.run("provenance", wildcards, input, output, threads, log)
