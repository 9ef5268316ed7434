"""The table of metrics, by column name, and how they decide which point is the best.

A metric has an entry here, a formula in `Scored.weighted` or `Rated.weighted`, and its name in
config/choices.py: in `MetricName` if it may decide the best point, or else in `TABLE_METRICS`.
A deciding metric must be finite for every fit that `lambda: tune` tries, even a constant one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import get_args

from reviewfit.config.choices import TABLE_METRICS, MetricName


@dataclass(frozen=True)
class Metric:
    """How to present and rank the values of a metric."""

    title: str
    meaning: str  # shown on the page
    lower_is_better: bool = False
    largest: float = 1.0  # the highest value possible. It is ignored if lower is better


SCORE_METRICS = {
    "auc": Metric("AUC", "chance that a positive review outscores a negative one"),
    "rmse": Metric("RMSE", "typical error of the raw score", lower_is_better=True),
    "lift": Metric("1% lift", "% of positive reviews found, at 1% false alarms", largest=100),
    "accuracy": Metric("accuracy", "share of positive or negative reviews put on the correct side"),
    "average_precision": Metric("average precision", "in finding positive reviews"),
    "negative_lift": Metric(
        "1% lift, negative class", "% of negative reviews found, at 1% false alarms", largest=100
    ),
    "negative_average_precision": Metric(
        "average precision, negative class", "in finding negative reviews"
    ),
    "f1": Metric("F1", "harmonic mean of precision and recall, for positive reviews"),
    "negative_f1": Metric("negative-class F1", "the same, for negative reviews"),
    "log_loss": Metric("log loss", "error of the predicted probabilities", lower_is_better=True),
}
# The metrics of `task: multiclass`.
CLASS_METRICS = {
    "accuracy": Metric("accuracy", "share of reviews put in the correct class"),
    "f1": Metric("macro F1", "mean of the classes' F1, so that a rare class counts in full"),
    "log_loss": SCORE_METRICS["log_loss"],
}
# These need predicted ratings, which a model learns from its validation rows.
RATING_METRICS = {
    "rating_rmse": Metric("rating RMSE", "error of the expected rating", lower_is_better=True),
    "rating_mae": Metric("rating MAE", "mean error of the likely rating", lower_is_better=True),
    "rating_accuracy": Metric("rating accuracy", "share of reviews whose likely rating is correct"),
    "rating_f1": Metric("rating F1", "of the likely rating, with each rating counting alike"),
}
METRIC_INFO = SCORE_METRICS | RATING_METRICS

if _unmatched := METRIC_INFO.keys() ^ set(TABLE_METRICS):
    raise ValueError(f"List {sorted(_unmatched)} in both scoring/names.py and config/choices.py.")

METRICS = {name: metric.title for name, metric in METRIC_INFO.items()}
# The metrics that the key `metric` may name, each with the sign that makes higher values better.
DECIDING = {name: -1 if METRIC_INFO[name].lower_is_better else 1 for name in get_args(MetricName)}


@dataclass(frozen=True)
class Candidate:
    """The results of one point on one split that decide its rank."""

    diverged: bool
    validation: Mapping[str, float]
    test: Mapping[str, float]  # decides only where there are no validation rows
    refitted: bool = False  # refitted with the validation rows; `validation` is the first fit's


def ranking_key(splits: Sequence[Candidate], metric: str) -> tuple[float, ...]:
    """Return a key that is higher for a better point.

    Points rank by the mean of `metric` over the splits, then by AUC, then by accuracy, and then a
    refitted point comes first. A missing metric ranks lowest, and a diverged point comes last.
    """

    def mean(name: str) -> float:
        values = [(split.validation or split.test).get(name) for split in splits]
        return fmean(-inf if value is None else DECIDING[name] * value for value in values)

    diverged = any(split.diverged for split in splits)
    return not diverged, mean(metric), mean("auc"), mean("accuracy"), splits[0].refitted


def best_index(points: Sequence[Sequence[Candidate]], metric: str) -> int:
    """Return the index of the first best point. Each point has one candidate for each split."""
    return max(range(len(points)), key=lambda index: ranking_key(points[index], metric))


def deciding_metric(requested: str, results: Iterable[Mapping[str, float]]) -> str:
    return requested if any(requested in metrics for metrics in results) else "auc"
