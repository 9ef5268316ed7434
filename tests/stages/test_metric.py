"""What `tune` aims at, what the key `metric` decides, and the warnings of a flat model."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from studies import SAMPLE, compute, figure_of, nodes_of, stored, write_reviews

import reviewfit
from reviewfit.errors import UserError
from reviewfit.io.sample import sample_rows
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.quickstart.starter import starter_config

RIDGE = {"features": 300, "tf": "log", "row_norm": "l2", "penalty": "ridge"}


def words_of(path):
    return " ".join(path.read_text().split())


def test_no_model_of_a_small_lopsided_file_is_flat(shared, tmp_path):
    path = shared / "data/amazon/Books_small.json"
    config = yaml.safe_load(starter_config([str(path)], "config.yaml", "results", {}))
    summary = compute(tmp_path, config["experiments"], config["datasets"])
    reviews = pd.DataFrame(map(json.loads, path.read_text().splitlines()))
    gaps = []
    for model in summary.query("loss == 'squared'").model:
        scores = reviewfit.load(tmp_path / model).predict(reviews.reviewText)
        gaps.append(scores[reviews.overall == 5].mean() - scores[reviews.overall <= 2].mean())
    assert len(gaps) == 3 and min(gaps) >= 0.5


def test_the_path_figure_gives_each_loss_an_axis_of_its_own(tmp_path):
    compute(tmp_path, {"e": {**RIDGE, "lambda": "tune", "loss": ["squared", "logistic"]}})
    figure = figure_of("path", stored(tmp_path, "compare"))
    (legend,) = figure.legends
    names = {
        line.get_color(): text.get_text()
        for line, text in zip(legend.get_lines(), legend.get_texts(), strict=True)
    }
    drawn = {
        axes.get_ylabel(): list({names[line.get_color()] for line in axes.lines})
        for axes in figure.axes
    }
    assert drawn == {"validation RMSE": ["squared"], "validation log loss": ["logistic"]}


def test_the_unit_of_the_label_does_not_move_the_tuned_lambda(tmp_path):
    chosen = []
    for unit in (1, 1e-3):
        rows = [
            (stars * unit, text, ("train", "validation", "test")[number % 3])
            for number, (stars, text, *_) in enumerate(sample_rows()[:900])
            if stars != 3
        ]
        path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
        keys = {"path": path, "rating_scale": [unit, 5 * unit], "split": {"column": "part"}}
        grid = {**RIDGE, "features": "all", "lambda": "tune"}
        compute(tmp_path / str(unit), {"e": grid}, {"d": keys})
        chosen.append(
            FitResult.load(stored(tmp_path / str(unit), "fit", "arrow")).report.path.lambdas
        )
    assert chosen[0] == chosen[1]


@pytest.mark.parametrize(
    ("metric", "criterion", "title"),
    [(None, "loss", "RMSE"), ("auc", "auc", "AUC"), ("accuracy", "accuracy", "accuracy")],
)
def test_tune_picks_the_paths_best_and_equals_that_lambda_named(tmp_path, metric, criterion, title):
    tuned = compute(tmp_path / "a", {"e": {**RIDGE, "lambda": "tune"}}, metric=metric).iloc[0]
    path = FitResult.load(stored(tmp_path / "a", "fit", "arrow")).report.path
    best = min(path.values) if criterion == "loss" else max(path.values)
    assert path.values[path.lambdas.index(tuned.lambda_value)] == best
    final = tuned.val_rmse**2 if criterion == "loss" else tuned[f"val_{criterion}"]
    assert final == pytest.approx(best, rel=5e-3)
    if criterion == "auc":
        assert final == pytest.approx(best, abs=1e-3)
    (axes,) = figure_of("path", stored(tmp_path / "a", "compare")).axes
    assert axes.get_ylabel() == f"validation {title}"
    named = compute(tmp_path / "a", {"e": {**RIDGE, "lambda": tuned.lambda_value}})
    assert named.model[0] != tuned.model  # a fit of its own, on the same counts
    assert named.objective[0] == tuned.objective


def test_the_metric_refits_only_points_that_it_tunes_differently():
    def fits(metric):
        grid = {"lambda": [1, "tune"], "loss": ["squared", "logistic"]}
        nodes = nodes_of({"metric": metric, "datasets": SAMPLE, "experiments": {"e": grid}})
        return {name for rule, name in nodes if rule == "fit"}

    assert fits("rmse") == fits(None)
    assert ["-tune-" in name for name in fits("auc") - fits(None)] == [True, True]
    with pytest.raises(UserError, match="must be one of auc, accuracy, rmse"):
        fits("lift")


@pytest.fixture(scope="module")
def by_rmse(tmp_path_factory):
    """A flat model that ranks well beside a sound one that ranks badly, and logistic ones."""
    folder = tmp_path_factory.mktemp("by rmse")
    points = [{"lambda": 10}, {"features": 12, "lambda": 1e-4}, {"loss": "logistic"}]
    experiments = {
        "logistic": {**RIDGE, "loss": "logistic", "lambda": 1e-4},
        "mixed": {**RIDGE, "lambda": 1e-4, "points": points, "test_on": "sample"},
    }
    return folder, compute(folder, experiments, rules=["report", "tables"], metric="rmse")


def test_the_metric_picks_the_best_and_a_point_that_lacks_it_is_not_the_best(by_rmse):
    folder, summary = by_rmse
    mixed = summary.query("experiment == 'mixed'")
    assert mixed.best.tolist() == mixed.tied_with_best.tolist() == [False, True, False]
    assert mixed.val_auc.idxmax() != mixed.val_rmse.idxmin() == 2
    assert f"Model: {folder}/{summary.model[2]}" in (folder / "summary.txt").read_text()
    assert "† marks the lowest validation RMSE" in (folder / "tables/mixed.md").read_text()
    assert "validation RMSE</button>" in (folder / "report.html").read_text()


def test_an_experiment_without_the_metric_says_that_auc_judged_it(by_rmse):
    folder, summary = by_rmse
    assert summary.metric.tolist() == ["auc", "rmse", "rmse", "rmse"]
    assert "so AUC picked the best point" in (folder / "tables/logistic.md").read_text()


def test_paired_comparisons_transfer_tables_and_figures_follow_the_metric(by_rmse):
    folder, summary = by_rmse
    flat, best = summary.iloc[1], summary.iloc[2]
    assert 0 < flat.metric_gap_low < flat.metric_gap < flat.metric_gap_high
    assert flat.metric_gap == pytest.approx(flat.rmse - best.rmse)
    assert flat.auc_gap == pytest.approx(flat.auc - best.auc)
    cell = f"{best.rmse:.3f} ({best.rmse_low:.3f}–{best.rmse_high:.3f})"
    assert cell in (folder / "transfer/mixed.md").read_text()
    (comparison,) = folder.glob("nodes/compare/mixed-*.json")
    axes = figure_of("grid", comparison).axes[0]
    assert axes.get_ylabel() == "RMSE"
    drawn = np.concatenate([line.get_ydata() for line in axes.lines if line.get_marker() == "o"])
    assert set(drawn) == {flat.rmse, flat.val_rmse, best.rmse, best.val_rmse}


def test_a_flat_model_is_warned_of_although_its_auc_is_high(tmp_path):
    grid = {**RIDGE, "lambda": 1000}
    summary = compute(tmp_path, {"flat": grid}, rules=["report"])
    assert summary.auc_low[0] > 0.7
    for output in ("summary.txt", "report.html"):
        for metric in ("accuracy", "RMSE"):
            assert f"No better than the constant in {metric}" in words_of(tmp_path / output)


def test_the_warnings_are_those_of_the_intervals_in_the_table(tmp_path):
    compute(tmp_path, {"e": {**RIDGE, "lambda": [1e-4, 0.1, 1]}}, rules=["tables"])
    constant, *rows = pd.read_csv(tmp_path / "tables/e.csv").fillna({"notes": ""}).itertuples()
    warned = [("in RMSE" in row.notes, "in accuracy" in row.notes) for row in rows]
    assert warned == [
        (row.rmse_high >= constant.rmse, row.accuracy_low <= constant.accuracy) for row in rows
    ]
    assert {(False, False), (False, True), (True, True)} <= {*warned}


def test_ratings_that_are_no_better_than_the_mean_rating_are_warned_of(tmp_path):
    grid = {**RIDGE, "features": [1, 100], "loss": "logistic", "lambda": 1e-4}
    compute(tmp_path, {"e": grid}, rules=["tables"])
    constant, poor, sound = (
        pd.read_csv(tmp_path / "tables/e.csv").fillna({"notes": ""}).itertuples()
    )
    assert sound.rating_rmse_high < constant.rating_rmse <= poor.rating_rmse_high
    assert "in rating RMSE" in poor.notes and "in rating RMSE" not in sound.notes


def test_two_classes_are_not_warned_of_as_ratings(tmp_path):
    rows = [(int(stars > 3), text) for stars, text, *_ in sample_rows()[:400] if stars != 3]
    datasets = {"d": {"path": write_reviews(tmp_path / "r.csv", rows)}}
    compute(tmp_path, {"e": {**RIDGE, "features": 1, "lambda": 1e-4}}, datasets, ["tables"])
    constant, poor = pd.read_csv(tmp_path / "tables/e.csv").itertuples()
    assert constant.rating_rmse <= poor.rating_rmse_high
    assert "in accuracy" in poor.notes and "in rating RMSE" not in poor.notes


def test_a_sound_model_is_not(tmp_path):
    compute(tmp_path, {"e": {**RIDGE, "lambda": 1e-4, "loss": ["squared", "logistic"]}})
    assert "No better than the constant" not in words_of(tmp_path / "summary.txt")
