"""Repeated cross-validation, the cut-off date, and tables laid out for a paper."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import compute, figure_of, opinionated, stored, write_reviews

from reviewfit.analysis.comparison import Comparison
from reviewfit.errors import UserError
from reviewfit.report.tables.experiment import experiment_rows
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.paired import interval_over_splits

KEYS = {"tf": "binary", "loss": "logistic", "lambda": "tune", "features": 15}
POINTS = [{"name": "ridge", "penalty": "ridge"}, {"name": "+ net", "penalty": "elasticnet"}]


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeated")
    datasets = {"d": {"path": opinionated(folder / "r.csv"), "split": {"folds": 3}}}
    experiments = {"e": {**KEYS, "points": POINTS, "resamples": 2, "baseline": "ridge"}}
    summary = compute(folder / "out", experiments, datasets, ["splits", "tables"], metric="f1")
    once = compute(folder / "once", {"e": KEYS | {"penalty": "ridge"}}, datasets, metric="f1")
    return folder / "out", summary, once


def test_each_repetition_tests_every_review_once_in_other_folds(repeated):
    folder, summary, once = repeated
    assert summary["resample"].tolist() == [*range(6)] * 2
    assert summary.model[:3].tolist() == once.model.tolist()  # the first repetition is unchanged
    tested = pd.read_parquet(folder / "splits/d.parquet").query("part == 'test'")
    first, second = (
        rows.set_index("id")["resample"] % 3 for _, rows in tested.groupby(tested["resample"] // 3)
    )
    assert sorted(first.index) == sorted(second.index) == list(range(1, 201))
    assert 0.2 < (first.sort_index() == second.sort_index()).mean() < 0.5


def test_the_interval_is_nadeau_and_bengios():
    values = np.random.default_rng(0).normal(0.8, 0.02, 15)
    splits = [Estimates({"auc": value}) for value in values]
    error = np.sqrt((1 / 15 + 1 / 4) * values.var(ddof=1))
    expected = stats.t.interval(0.95, 14, values.mean(), error)
    assert interval_over_splits(splits, "auc", 1 / 4) == pytest.approx(expected)
    near_the_top = [Estimates({"auc": value}) for value in (1.0, 1.0, 0.9)]
    assert interval_over_splits(near_the_top, "auc", 1 / 4)[1] == 1


def test_the_closing_text_leads_with_the_tables_mean_and_interval(repeated):
    folder, summary, _ = repeated
    best = pd.read_csv(folder / "tables/e.csv").query("best == True").iloc[0]
    assert best.f1 == pytest.approx(summary.f1[summary.best].mean())
    text = " ".join((folder / "summary.txt").read_text().split())
    scores = f"{best.f1:.3f} ({best.f1_low:.3f}–{best.f1_high:.3f})"
    assert text.partition("Best model")[2].partition("F1 ")[2].startswith(scores)
    assert "Mean over 2 repetitions of 3 folds" in text


def test_a_mean_without_an_interval_does_not_borrow_those_of_its_splits(repeated):
    comparison = Comparison.load(stored(repeated[0], "compare"))
    point = comparison.points[0]
    assert all("auc" in run.evaluation.test.intervals for run in point.runs)
    without_auc = replace(point, intervals={"f1": point.intervals["f1"]})
    row = experiment_rows(replace(comparison, points=[without_auc]))[1]
    assert (row["auc_low"], row["auc_high"]) == (None, None)
    assert (row["f1_low"], row["f1_high"]) == point.intervals["f1"]


def test_the_path_figure_counts_the_non_zero_weights(repeated):
    compared = stored(repeated[0], "compare")
    criterion, counts = figure_of("path", compared).axes
    assert (criterion.get_ylabel(), counts.get_ylabel()) == ("validation F1", "non-zero weights")
    lambdas, nonzero = counts.lines[0].get_data()
    assert lambdas[0] < lambdas[-1]
    assert 15 >= nonzero[0] > nonzero[-1]
    runs = Comparison.load(compared).points[1].runs
    assert list(counts.lines[1].get_ydata()) == [run.fit.n_nonzero for run in runs]


def test_the_grid_figure_counts_them_for_listed_lambdas(tmp_path):
    grid = {"features": 40, "penalty": ["ridge", "elasticnet"], "l1_ratio": [0.5, 1]}
    summary = compute(tmp_path, {"e": {**grid, "tf": "binary", "lambda": [0.01, 0.1]}})
    assert len(summary) == 6  # `l1_ratio` does not multiply the ridge points
    counts = figure_of("grid", stored(tmp_path, "compare")).axes[-1]
    drawn = [count for line in counts.lines for count in line.get_ydata()]
    assert drawn == summary.n_nonzero[summary.penalty == "elasticnet"].tolist()


def test_datasets_as_columns_and_the_points_of_the_transfer_table(tmp_path):
    datasets = {
        name: {"path": opinionated(tmp_path / f"{name}.csv", size)}
        for name, size in (("a", 200), ("b", 300))
    }
    experiment = {**KEYS, "points": POINTS, "dataset_columns": True, "test_on": ["a", "b"]}
    summary = compute(tmp_path / "out", {"e": experiment}, datasets, ["tables"])
    lines = (tmp_path / "out/tables/e.md").read_text().splitlines()
    assert lines[2] == "| name | a | b |"
    for name, rows in summary.groupby("name"):
        cells = [f"{row.auc:.3f}{' †' * row.best}" for row in rows.itertuples()]
        assert f"| {name.lstrip(chr(39))} | {' | '.join(cells)} |" in lines
    assert "textbf" not in (tmp_path / "out/tables/e.tex").read_text()
    transfer = pd.read_csv(tmp_path / "out/transfer/e.csv").drop_duplicates("train")
    assert (
        transfer[["point", "name"]].to_numpy().tolist()
        == summary[summary.best].sort_values("dataset")[["point", "name"]].to_numpy().tolist()
    )
    assert "| trained on | point |" in (tmp_path / "out/transfer/e.md").read_text()


def test_a_cutoff_date_begins_the_test_rows(tmp_path):
    days = pd.date_range("2023-01-01", periods=200)
    rows = [(1 + 4 * (n % 2), f"w{n % 2} x{n}", day.date()) for n, day in enumerate(days)]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "day"))

    def split_at(cutoff):
        datasets = {"d": {"path": path, "split": {"time": "day", "cutoff": cutoff}}}
        compute(tmp_path / "out", {"e": {"features": 2}}, datasets, ["splits"])
        return pd.read_parquet(tmp_path / "out/splits/d.parquet").part.tolist()

    assert split_at(days[150].date()) == ["train"] * 135 + ["validation"] * 15 + ["test"] * 50
    with pytest.raises(
        UserError, match=r"no test rows\. The reviews run from 2023-01-01 to 2023-07"
    ):
        split_at("2024-01-01")
    with pytest.raises(UserError, match="a date in the form 2024-01-31"):
        split_at("01/02/2023")
