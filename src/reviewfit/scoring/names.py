"""The table of metrics, by column name. Tables, figures and the page all read it.

A metric has an entry here, a formula in `Scored.weighted` or `Rated.weighted`, and its name in
config/choices.py: in `MetricName` if it may decide the best point, or else in `TABLE_METRICS`.
A deciding metric must be finite for every fit that `lambda: tune` tries, even a constant one.
"""

from dataclasses import dataclass
from typing import get_args

from reviewfit.config.choices import TABLE_METRICS, MetricName


@dataclass(frozen=True)
class Metric:
    """How to present and rank the values of a metric."""

    title: str
    meaning: str  # shown on the page
    lower_is_better: bool = False
    decimals: int = 3
    largest: float = 1.0  # the highest value possible. It is ignored if lower is better


SCORE_METRICS = {
    "auc": Metric("AUC", "chance that a positive review outscores a negative one"),
    "rmse": Metric(
        "RMSE", "typical error of the raw score, in the label's units", lower_is_better=True
    ),
    "lift": Metric(
        "1% lift", "% of positive reviews found, at 1% false alarms", decimals=1, largest=100
    ),
    "accuracy": Metric("accuracy", "share of positive or negative reviews put on the correct side"),
    "average_precision": Metric("average precision", "in finding positive reviews"),
    "negative_lift": Metric(
        "1% lift, negative class",
        "% of negative reviews found, at 1% false alarms",
        decimals=1,
        largest=100,
    ),
    "negative_average_precision": Metric(
        "average precision, negative class", "in finding negative reviews"
    ),
    "f1": Metric("F1", "harmonic mean of precision and recall, for positive reviews"),
    "negative_f1": Metric("negative-class F1", "the same, for negative reviews"),
    "log_loss": Metric(
        "log loss", "minus the mean log probability of the true class", lower_is_better=True
    ),
}
# The metrics of `task: multiclass`.
CLASS_METRICS = {
    "accuracy": Metric("accuracy", "share of reviews put in the correct class"),
    "f1": Metric("macro F1", "mean of the classes' F1, so that a rare class counts in full"),
    "log_loss": SCORE_METRICS["log_loss"],
}
# These need predicted ratings, which a model learns from its validation rows.
RATING_METRICS = {
    "rating_rmse": Metric(
        "rating RMSE", "typical error of the expected rating", lower_is_better=True
    ),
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
