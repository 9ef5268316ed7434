import shutil
import subprocess

import pandas as pd
import pytest
import yaml
from studies import ROOT, compute, snakemake, stored, summary_of

from reviewfit.analysis.examples import Examples

TOLERANCES = {
    "objective": 1e-5,
    "weight_norm": 2e-3,
    "lambda_value": 2e-3,
    "auc": 1e-3,
    "rmse": 1e-3,
}


def reference_study(shared, name):
    config = yaml.safe_load((shared / f"reference/{name}.yaml").read_text())
    config["datasets"]["books"] |= {"path": str(shared / "reference/books.csv"), "mask": False}
    return config["experiments"], config["datasets"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The reference studies are of the same reviews, which are read and counted once."""
    return tmp_path_factory.mktemp("reference")


@pytest.mark.parametrize("name", ["regression", "engineering"])
def test_the_reference_values(shared, folder, name):
    summary = compute(folder, *reference_study(shared, name), rules=["terms"])
    expected = pd.read_csv(shared / f"reference/{name}.csv")
    assert summary.experiment.tolist() == expected.experiment.tolist()
    assert set(summary.status) == {"converged"}
    for column, tolerance in TOLERANCES.items():
        assert summary[column].tolist() == pytest.approx(
            expected[column].tolist(), rel=tolerance, nan_ok=True
        )
    assert summary.lift.tolist() == pytest.approx(
        expected.lift.tolist(), abs=100 / 201
    )  # one review
    assert summary.accuracy.tolist() == pytest.approx(expected.accuracy.tolist(), abs=1 / 390)
    for row in expected.fillna({"top_positive": "", "top_negative": ""}).to_dict("records"):
        for sign in ("positive", "negative"):
            terms = pd.read_csv(folder / f"terms/{row['experiment']}-{sign}.csv").term
            assert "|".join(terms[:5]) == row[f"top_{sign}"]


@pytest.mark.parametrize("name", ["regression", "engineering"])
def test_gd_and_sgd_end_within_a_percent_at_the_reference_lambdas(shared, folder, name):
    experiments, datasets = reference_study(shared, name)
    expected = pd.read_csv(shared / f"reference/{name}.csv").set_index("experiment")
    for key, grid in experiments.items():
        grid |= {"solver": ["gd", "sgd"], "lambda": float(expected.lambda_value[key])}
    summary = compute(folder, experiments, datasets)
    assert summary.objective.tolist() == pytest.approx(
        expected.objective.repeat(2).tolist(), rel=0.01
    )


@pytest.mark.parametrize(
    ("path", "wording", "blame", "quoted"),
    [
        ("webis-cls-10/de/books", {"stem": "german", "stopwords": "german"}, "langweilig", True),
        ("other/waimai_10k.csv", {"ngrams": 2}, "难 吃", True),
        ("multi-domain/processed_acl/books", {}, "boring", False),  # counts have no text to quote
    ],
)
def test_other_languages_and_ready_counts(shared, tmp_path, path, wording, blame, quoted):
    grid = {
        "tf": "log",
        "scaling": "idf",
        "row_norm": "l2",
        "min_df": 5,
        "penalty": "ridge",
        "lambda": 1e-3,
    }
    datasets = {"d": {"path": str(shared / "data" / path)}}
    assert (
        compute(tmp_path, {"e": grid | wording}, datasets, rules=["terms", "examples"]).auc[0]
        > 0.88
    )
    assert f"| {blame} |" in (tmp_path / "terms/e-negative.md").read_text()
    examples = Examples.load(stored(tmp_path, "examples"))
    passages = [examples.passages[term.term] for term in examples.terms["negative"]]
    assert list(map(bool, passages)) == [quoted] * 30


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("study", "least_f1"), [("nightlife", 0.6), ("domains", 0.95)])
def test_a_shipped_study_runs_and_its_latex_compiles(shared, tmp_path, study, least_f1):
    (tmp_path / "data/multi-domain").mkdir(parents=True)
    (tmp_path / "data/yelp").symlink_to(shared / "data/yelp")
    folders = {
        "books": "sorted_data_acl/books",
        "dvd": "sorted_data_acl/dvd",
        "electronics": "v2-electronics",
    }
    for name, folder in folders.items():
        (tmp_path / "data/multi-domain" / name).symlink_to(shared / "data/multi-domain" / folder)
    snakemake(tmp_path, "--configfile", str(ROOT / f"workflow/studies/{study}.yaml"))
    results = tmp_path / "results" / study
    summary = summary_of(results)
    assert summary.f1[summary.best].mean() > least_f1
    inputs = "".join(
        rf"\begin{{table}}\input{{{path}}}\end{{table}}" for path in results.glob("*/*.tex")
    )
    assert inputs.count("input") == 3
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", check=True)
