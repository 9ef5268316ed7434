rule tables:
    """Write an experiment's table."""
    input:
        study.inputs("tables"),
    output:
        csv=report(
            study.outputs("tables")["csv"], caption="../report/tables.rst", category="Tables"
        ),
        md=study.outputs("tables")["md"],
        tex=study.outputs("tables")["tex"],
    log:
        study.log("tables"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("tables")
    resources:
        **study.resources("tables"),
    params:
        job=study.job("tables"),
    message:
        "tables {wildcards.node}"
    shell:
        study.command


rule figures:
    """Draw one figure of an experiment."""
    input:
        study.inputs("figures"),
    output:
        png=report(
            study.outputs("figures")["png"], caption="../report/figures.rst", category="Figures"
        ),
        svg=study.outputs("figures")["svg"],
    log:
        study.log("figures"),
    conda:
        ENVIRONMENT
    threads: study.threads("figures")
    resources:
        **study.resources("figures"),
    params:
        job=study.job("figures"),
    message:
        "figures {wildcards.node}"
    shell:
        study.command


rule terms:
    """List the best point's strongest terms."""
    input:
        study.inputs("terms"),
    output:
        positive_csv=report(
            study.outputs("terms")["positive_csv"], caption="../report/terms.rst", category="Terms"
        ),
        negative_csv=report(
            study.outputs("terms")["negative_csv"], caption="../report/terms.rst", category="Terms"
        ),
        positive_md=study.outputs("terms")["positive_md"],
        negative_md=study.outputs("terms")["negative_md"],
        records=study.outputs("terms")["records"],
    log:
        study.log("terms"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: study.threads("terms")
    resources:
        **study.resources("terms"),
    params:
        job=study.job("terms"),
    message:
        "terms {wildcards.node}"
    shell:
        study.command


rule transfer:
    """Test each dataset's best model on other datasets."""
    input:
        study.inputs("transfer"),
    output:
        **study.outputs("transfer"),
    log:
        study.log("transfer"),
    conda:
        ENVIRONMENT
    threads: study.threads("transfer")
    resources:
        **study.resources("transfer"),
    params:
        job=study.job("transfer"),
    message:
        "transfer {wildcards.node}"
    shell:
        study.command


rule profile:
    """Describe a dataset."""
    input:
        study.inputs("profile"),
    output:
        png=report(
            study.outputs("profile")["png"], caption="../report/profile.rst", category="Corpora"
        ),
        json=study.outputs("profile")["json"],
        md=study.outputs("profile")["md"],
        svg=study.outputs("profile")["svg"],
    log:
        study.log("profile"),
    conda:
        ENVIRONMENT
    threads: study.threads("profile")
    resources:
        **study.resources("profile"),
    params:
        job=study.job("profile"),
    message:
        "profile {wildcards.node}"
    shell:
        study.command


rule examples:
    """Find passages and errors of a dataset's best model."""
    input:
        study.inputs("examples"),
    output:
        **study.outputs("examples"),
    log:
        study.log("examples"),
    conda:
        ENVIRONMENT
    threads: study.threads("examples")
    resources:
        **study.resources("examples"),
    params:
        job=study.job("examples"),
    message:
        "examples {wildcards.node}"
    shell:
        study.command
