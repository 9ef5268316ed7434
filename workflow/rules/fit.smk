rule fit:
    """Fit one grid point and save its model."""
    input:
        study.inputs("fit"),
    output:
        **study.outputs("fit"),
    log:
        study.log("fit"),
    conda:
        ENVIRONMENT
    threads: study.threads("fit")
    resources:
        **study.resources("fit"),
    params:
        job=study.job("fit"),
    message:
        "fit {wildcards.node}"
    shell:
        study.command


rule evaluate:
    """Score a fit on the validation and test rows."""
    input:
        study.inputs("evaluate"),
    output:
        **study.outputs("evaluate"),
    log:
        study.log("evaluate"),
    conda:
        ENVIRONMENT
    threads: study.threads("evaluate")
    resources:
        **study.resources("evaluate"),
    params:
        job=study.job("evaluate"),
    message:
        "evaluate {wildcards.node}"
    shell:
        study.command


rule condition:
    """Estimate a design matrix's condition number."""
    input:
        study.inputs("condition"),
    output:
        **study.outputs("condition"),
    log:
        study.log("condition"),
    conda:
        ENVIRONMENT
    threads: study.threads("condition")
    resources:
        **study.resources("condition"),
    params:
        job=study.job("condition"),
    message:
        "condition {wildcards.node}"
    shell:
        study.command


rule compare:
    """Find an experiment's best points, and compare the others with them."""
    input:
        study.inputs("compare"),
    output:
        **study.outputs("compare"),
    log:
        study.log("compare"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("compare")
    resources:
        **study.resources("compare"),
    params:
        job=study.job("compare"),
    message:
        "compare {wildcards.node}"
    shell:
        study.command
