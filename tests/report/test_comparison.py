from types import SimpleNamespace

import pandas as pd
import pytest
from studies import compute, opinionated, write_reviews

from reviewfit.config.keys import GridPoint
from reviewfit.model.comparison import Comparison, PointResult, overall_best
from reviewfit.scoring.choice import Candidate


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
        ("wide", "1% lift is rough"),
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
            SimpleNamespace(candidate=Candidate(False, {"auc": validation}, {"auc": test}))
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
