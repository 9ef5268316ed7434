rule study:
    """Store the resolved config."""
    output:
        config=OUT / "nodes/study/{node}.json",
    log:
        local(OUT / "logs/study/{node}.log"),
    localrule: True
    threads: threads_of("study")
    resources:
        **resources_of("study"),
    params:
        spec=spec_of("study"),
        code=code_of("study"),
    message:
        "study {wildcards.node}"
    run:
        study.run("study", wildcards, input, output, params, threads, log)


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
    threads: threads_of("summary")
    resources:
        **resources_of("summary"),
    params:
        spec=spec_of("summary"),
        code=code_of("summary"),
    message:
        "summary"
    run:
        study.run("summary", wildcards, input, output, params, threads, log)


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
        terms=parents(rules.terms.output.records),
        themes=parents(rules.themes.output.findings),
    output:
        page=OUT / "report.html",
    log:
        local(OUT / "logs/report.log"),
    localrule: True
    threads: threads_of("report")
    resources:
        **resources_of("report"),
    params:
        spec=spec_of("report"),
        code=code_of("report"),
    message:
        "report"
    run:
        study.run("report", wildcards, input, output, params, threads, log)


rule provenance:
    """Record inputs, versions and timings. It waits for every job, to read their logs."""
    input:
        config=parent(rules.study.output.config),
        checksums=parents(rules.checksum.output.digests),
        profiles=parents(rules.profile.output.json),
        tables=parents(rules.tables.output.csv),
        splits=parents(rules.splits.output.parquet),
        predictions=parents(rules.predictions.output.parquet),
        themes=parents(rules.theme_table.output.csv),
        summary=parent(rules.summary.output.csv),
        page=parent(rules.report.output.page),
    output:
        provenance=OUT / "provenance.json",
        timings=OUT / "timings.csv",
    log:
        local(OUT / "logs/provenance.log"),
    localrule: True
    threads: threads_of("provenance")
    resources:
        **resources_of("provenance"),
    params:
        spec=spec_of("provenance"),
        code=code_of("provenance"),
    message:
        "provenance"
    run:
        study.run("provenance", wildcards, input, output, params, threads, log)
