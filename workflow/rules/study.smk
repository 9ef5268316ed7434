rule study:
    """Store the resolved config."""
    input:
        study.inputs("study"),
    output:
        **study.outputs("study"),
    log:
        study.log("study"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("study")
    resources:
        **study.resources("study"),
    params:
        job=study.job("study"),
    message:
        "study {wildcards.node}"
    shell:
        study.command


rule summary:
    """Write summary.csv."""
    input:
        study.inputs("summary"),
    output:
        **study.outputs("summary"),
    log:
        study.log("summary"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("summary")
    resources:
        **study.resources("summary"),
    params:
        job=study.job("summary"),
    message:
        "summary"
    shell:
        study.command


rule report:
    """Write report.html."""
    input:
        study.inputs("report"),
    output:
        **study.outputs("report"),
    log:
        study.log("report"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("report")
    resources:
        **study.resources("report"),
    params:
        job=study.job("report"),
    message:
        "report"
    shell:
        study.command


rule provenance:
    """Record inputs, versions and timings."""
    input:
        study.inputs("provenance"),
    output:
        **study.outputs("provenance"),
    log:
        study.log("provenance"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("provenance")
    resources:
        **study.resources("provenance"),
    params:
        job=study.job("provenance"),
    message:
        "provenance"
    shell:
        study.command
