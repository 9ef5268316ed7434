from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from studies import compute, opinionated, write_reviews

from reviewfit.analysis.comparison import Comparison, PointResult, overall_best
from reviewfit.config.points import BlendPoint, GridPoint
from reviewfit.report.prose.cautions import point_notes
from reviewfit.report.prose.points import describe_point
from reviewfit.report.prose.verdict import best_model_sentences
from reviewfit.report.tables.notes import footnotes, legend, splits_phrase
from reviewfit.scoring.names import Candidate


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    experiments = {
        "few": {"features": [2, 5]},
        "heavy": {"features": 60, "penalty": "ridge", "lambda": [1e-4, 1e-2]},
        "wide": {"features": [2, 40, 45, 50, 55, 60, 1500]},
        "mixed": {"features": 60, "points": [{"lambda": 5, "tolerance": 1e-4}, {"lambda": 1e-3}]},
        "short": {"features": 60, "solver": "gd", "max_iterations": 1},
    }
    compute(folder, experiments, rules=["tables"])
    return folder


@pytest.mark.parametrize(
    ("experiment", "warning"),
    [
        ("few", "The best feature count is the largest in its grid"),
        ("heavy", "The best lambda is the smallest in its grid"),
        ("mixed", "The best lambda is the smallest in its grid"),
        ("short", "Not converged"),
        ("wide", "1% lift is imprecise"),
        ("wide", "The reviews are synthetic"),
    ],
)
def test_warnings(folder, experiment, warning):
    assert warning in (folder / f"tables/{experiment}.md").read_text()


def test_a_fit_that_converged_has_no_such_warning(folder):
    assert "Not converged" not in (folder / "tables/wide.md").read_text()


def test_the_best_is_chosen_on_validation_rows_and_compared_on_test_rows(folder):
    wide = pd.read_csv(folder / "summary.csv").query("experiment == 'wide'")
    assert wide.val_auc.idxmax() == wide.best.idxmax() != wide.auc.idxmax()
    assert wide.auc_gap.tolist() == pytest.approx((wide.auc - wide.auc[wide.best].item()).tolist())
    assert wide.tied_with_best.tolist()[::3] == [False, True, False]
    assert "in its grid" not in (folder / "tables/wide.md").read_text()


def test_the_constant_is_the_training_mean(tmp_path):
    rows = [(5, "five stars", "train")] * 3 + [
        (1, "one star", "train"),
        (5, "a", "test"),
        (2, "b", "test"),
    ]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
    datasets = {"d": {"path": path, "split": {"column": "part", "validation": 0}}}
    compute(tmp_path / "out", {"e": {}}, datasets, rules=["tables"])
    constant = pd.read_csv(tmp_path / "out/tables/e.csv").iloc[0]
    assert constant[["predictor", "auc", "rmse"]].tolist() == [
        "constant",
        0.5,
        pytest.approx(2.5**0.5),
    ]
    assert "67% of the texts spell out their rating" in (tmp_path / "out/tables/e.md").read_text()


def test_experiments_are_compared_on_the_first_splits_validation_rows():
    def experiment(*aucs):
        runs = [
            SimpleNamespace(
                fit=None, candidate=Candidate(False, {"auc": validation}, {"auc": test})
            )
            for validation, test in aucs
        ]
        return Comparison("e", "auc", "auc", [PointResult(GridPoint(dataset="d"), runs)], {})

    winner = experiment((0.9, 0.6), (0.5, 0.6))
    assert overall_best([experiment((0.8, 0.99), (0.99, 0.99)), winner], "d")[0] is winner


def test_where_only_the_dataset_varies_the_constant_is_named(tmp_path):
    datasets = {name: {"path": opinionated(tmp_path / f"{name}.csv")} for name in "ab"}
    compute(tmp_path / "out", {"e": {"features": 2}}, datasets, rules=["tables"])
    lines = (tmp_path / "out/tables/e.md").read_text().replace("*", "").splitlines()
    labels = [line.split(" | ")[:2] for line in lines[4:8]]
    assert labels == [["| a", "constant"], ["| a", "e"], ["| b", "constant"], ["| b", "e"]]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A dataset of three folds and one of one split, with a baseline that has no RMSE."""
    folder = tmp_path_factory.mktemp("mixed")
    path = opinionated(folder / "r.csv")
    datasets = {"folded": {"path": path, "split": {"folds": 3}}, "once": {"path": path}}
    points = [{"name": "odds", "loss": "logistic"}, {"name": "stars"}]
    grid = {"penalty": "ridge", "lambda": 1e-3, "points": points, "baseline": "odds"}
    compute(folder / "out", {"e": grid}, datasets, ["tables"], metric="rmse")
    return Comparison.load(next((folder / "out/nodes/compare").iterdir()))


def with_accuracy(point, gain, margin):
    def changed(run):
        value, test = run.evaluation.constant["accuracy"] + gain, run.evaluation.test
        intervals = test.intervals | {"accuracy": (value - margin, value + margin)}
        test = replace(test, values=test.values | {"accuracy": value}, intervals=intervals)
        return replace(run, evaluation=replace(run.evaluation, test=test))

    return replace(point, runs=list(map(changed, point.runs)))


def test_the_legend_counts_the_folds_and_says_why_a_difference_is_missing(mixed):
    assert splits_phrase(mixed) == "3 folds"
    assert "A row is compared with odds only if both have a test RMSE." in legend(mixed, ["rmse"])


def test_folds_meet_the_constant_together_and_resamples_one_by_one(mixed):
    point = mixed.best_points["folded"]
    near, far = (with_accuracy(point, gain, margin=0.1) for gain in (0.057, 0.058))  # 0.1 / √3
    points = near, far, replace(far, folds=0)
    assert ["constant_accuracy" in point_notes(p) for p in points] == [True, False, True]


def test_a_table_for_print_warns_only_of_the_metrics_that_it_shows(mixed):
    weak = replace(mixed, points=[with_accuracy(point, 0, 0.1) for point in mixed.points])
    tables = (
        replace(weak, columns=names) for names in (None, ["name", "accuracy"], ["name", "auc"])
    )
    assert ["in accuracy" in str(footnotes(table)) for table in tables] == [True, True, False]


def test_a_mean_over_only_some_splits_is_noted(mixed):
    point = mixed.best_points["folded"]
    first = replace(point.first, evaluation=replace(point.first.evaluation, validation={}))
    assert "some_splits" not in point_notes(point)
    assert "some_splits" in point_notes(replace(point, runs=[first, *point.runs[1:]]))


def test_a_model_that_is_not_the_tables_best_says_so(mixed):
    swapped = replace(mixed, points=[replace(point, best=not point.best) for point in mixed.points])
    said = [" ".join(best_model_sentences([source], "folded")) for source in (mixed, swapped)]
    assert ["is a different model" in text for text in said] == [False, True]


def test_a_blends_description_leaves_out_members_without_weight():
    fit = SimpleNamespace(blend_weights={"a": 0.7, "b": 0.004, "c": 0.296})
    blend = PointResult(BlendPoint(dataset="d", blend=("a", "b", "c")), [SimpleNamespace(fit=fit)])
    assert describe_point(blend) == "A blend of a (weight 0.70) and c (weight 0.30)"
