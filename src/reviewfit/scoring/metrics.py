"""The formulas of the metrics that compare scores or ratings with labels. names.py lists them.

Each is computed for many weightings of the rows at once: one row of ones gives the metric itself,
and rows of resampling counts give its bootstrap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints

_MAX_BINS, _ROWS_PER_BIN = 10, 20
LIFT_AT = 0.01  # the false-positive rate at which the lift is measured


class Ratings(NamedTuple):
    """Summaries of each review's predicted distribution of ratings. The names are column names."""

    expected_rating: Floats  # the mean
    likely_rating: Floats  # the mode
    p_negative: Floats  # the probability of a label below the midpoint

    def take(self, rows: Bools) -> "Ratings":
        return Ratings(*(values[rows] for values in self))


@dataclass(frozen=True)
class Confusion:
    values: list[float]  # the ratings that occur
    counts: list[list[int]]  # indexed by the true rating, then by the likely rating


@dataclass(frozen=True)
class Reliability:
    """A calibration curve: the mean prediction, mean outcome and size of each bin."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


@dataclass(frozen=True)
class Rated:
    """Labels with their predicted ratings."""

    y: Floats
    truth: Floats  # `y`, or the value of each label's decile if the ratings are deciles
    ratings: Ratings

    @cached_property
    def _classes(self) -> tuple[Floats, Ints, Ints]:
        """Return the ratings that occur, and the index of each row's true and likely rating."""
        both = np.concatenate([self.truth, self.ratings.likely_rating])
        values, numbers = np.unique(both, return_inverse=True)
        return values, numbers[: self.y.size], numbers[self.y.size :]

    @cached_property
    def _summands(self) -> Floats:
        """Return each row's squared and absolute error, then its TP and 2TP + FP + FN by class."""
        values, true, likely = self._classes
        one_hot = np.eye(values.size)
        return np.column_stack(
            [
                (self.y - self.ratings.expected_rating) ** 2,
                np.abs(self.y - self.ratings.likely_rating),
                one_hot[true] * one_hot[likely],
                one_hot[true] + one_hot[likely],
            ]
        )

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of `weights`. F1 skips ratings that never occur."""
        means = weights @ self._summands / weights.sum(axis=1, keepdims=True)
        hits, totals = np.split(means[:, 2:], 2, axis=1)
        f1 = np.divide(2 * hits, totals, out=np.zeros(hits.shape), where=totals > 0)
        return {
            "rating_rmse": np.sqrt(means[:, 0]),
            "rating_mae": means[:, 1],
            "rating_accuracy": hits.sum(axis=1),
            "rating_f1": f1.sum(axis=1) / (totals > 0).sum(axis=1),
        }

    def confusion(self) -> Confusion:
        values, true, likely = self._classes
        counts = np.bincount(true * values.size + likely, minlength=values.size**2)
        return Confusion(values.tolist(), counts.reshape(values.size, -1).tolist())


def reliability(predicted: Floats, observed: Floats) -> Reliability:
    """Return the calibration curve in bins of equal width, merging bins with too few rows."""
    edges = np.linspace(predicted.min(), predicted.max(), _MAX_BINS + 1)[1:-1]
    below = np.searchsorted(np.sort(predicted), edges, "right")
    kept_edges, n_binned = [], 0
    for edge, count in zip(edges, below, strict=True):
        if min(count - n_binned, predicted.size - count) >= _ROWS_PER_BIN:
            kept_edges.append(edge)
            n_binned = count
    bins = np.searchsorted(kept_edges, predicted)
    rows = np.bincount(bins)
    mean_predicted = np.bincount(bins, predicted) / rows
    mean_observed = np.bincount(bins, observed) / rows
    return Reliability(mean_predicted.tolist(), mean_observed.tolist(), rows.tolist())


class Roc(NamedTuple):
    """Weighted true and false positives as the threshold falls. Shape: (weightings, thresholds)."""

    true: Floats  # the last threshold admits every row, so its count is the size of the class
    false: Floats

    def mirrored(self) -> "Roc":
        """Return the curve for finding the negative class, from the lowest score up."""
        true, false = self.true[:, ::-1], self.false[:, ::-1]
        return Roc(false[:, :1] - false, true[:, :1] - true)

    def auc(self) -> Floats:
        """Return the area under the curve. A tie counts as a half."""
        area = np.einsum("ij,ij->i", np.diff(self.false), self.true[:, 1:] + self.true[:, :-1])
        return np.asarray(area / (2 * self.true[:, -1] * self.false[:, -1]))

    def lift(self) -> Floats:
        """Return the true-positive rate at LIFT_AT, divided by LIFT_AT. Chance gives 1."""
        rows, allowed = np.arange(len(self.true)), LIFT_AT * self.false[:, -1]
        # Take the last threshold within the allowance, which is the top of a vertical stretch.
        last = (self.false[:, :-1] <= allowed[:, None] * (1 + 1e-12)).sum(axis=1) - 1
        true, false = self.true[rows, last], self.false[rows, last]
        slope = (self.true[rows, last + 1] - true) / (self.false[rows, last + 1] - false)
        return np.asarray((true + slope * (allowed - false)) / self.true[:, -1] / LIFT_AT)

    def average_precision(self) -> Floats:
        precision = self.true[:, 1:] / np.maximum(self.true[:, 1:] + self.false[:, 1:], 1)
        return np.asarray(np.einsum("ij,ij->i", np.diff(self.true), precision) / self.true[:, -1])


@dataclass(frozen=True)
class Scored:
    """Labels with their scores. Two-class metrics ignore neutral labels, at the midpoint."""

    y: Floats
    scores: Floats
    midpoint: float
    logistic: bool  # the scores are log odds or probabilities, and not in the label's units
    rated: Rated | None = None  # of the same rows, if the model gives ratings
    threshold: float = 0.0  # of a logistic model's scores: 0.5 if they are probabilities

    @cached_property
    def _descending(self) -> tuple[Ints, Floats, Floats, Ints]:
        """Return the order by score, the sorted masks of both classes, and the ends of ties."""
        order = np.argsort(-self.scores, kind="stable")
        ends = np.flatnonzero(np.r_[True, np.diff(self.scores[order]) != 0, True])
        y = self.y[order]
        return order, (y > self.midpoint) * 1.0, (y < self.midpoint) * 1.0, ends

    @cached_property
    def correct(self) -> Floats:
        """Return 1 for each correctly classified row, and 0 for the others and neutral rows."""
        is_high = self.scores > (self.threshold if self.logistic else self.midpoint)
        return np.where(is_high, self.y > self.midpoint, self.y < self.midpoint) * 1.0

    @cached_property
    def decisions(self) -> dict[str, tuple[Bools, Bools]]:
        """Return masks of the counted rows and of the correct rows, for each kind of accuracy."""
        by_metric = {"accuracy": (self.y != self.midpoint, self.correct > 0)}
        if self.rated:
            is_correct = self.rated.truth == self.rated.ratings.likely_rating
            by_metric["rating_accuracy"] = np.ones(self.y.size, bool), is_correct
        return by_metric

    def roc(self, weights: Floats) -> Roc:
        order, positive, negative, ends = self._descending
        ordered = weights.take(order, axis=1)
        counts = np.zeros((2, len(weights), order.size + 1))
        for sums, members in zip(counts, (positive, negative), strict=True):
            np.cumsum(ordered * members, axis=1, out=sums[:, 1:])
        return Roc(*(counts.take(ends, axis=2) if ends.size <= order.size else counts))

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of `weights`, with NaN where it is undefined."""
        squares = (self.y - self.scores) ** 2 * (np.nan if self.logistic else 1)
        roc = self.roc(weights)
        mirrored = roc.mirrored()
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "auc": roc.auc(),
                "rmse": np.sqrt(weights @ squares / weights.sum(axis=1)),
                "lift": roc.lift(),
                "accuracy": weights @ self.correct / (roc.true[:, -1] + roc.false[:, -1]),
                "average_precision": roc.average_precision(),
                "negative_lift": mirrored.lift(),
                "negative_average_precision": mirrored.average_precision(),
                **(self.rated.weighted(weights) if self.rated else {}),
            }

    def metrics(self) -> dict[str, float]:
        """Return the metrics that are defined, with every row counted once."""
        values = self.weighted(np.ones((1, self.y.size)))
        return {name: float(v[0]) for name, v in values.items() if np.isfinite(v[0])}

    def roc_curve(self) -> tuple[Floats, Floats]:
        """Return up to 900 false- and true-positive rates to draw, densest around LIFT_AT."""
        true, false = (counts[0] / counts[0, -1] for counts in self.roc(np.ones((1, self.y.size))))
        distance = true + false + 10 * np.minimum(false, 5 * LIFT_AT)
        kept = np.unique(np.searchsorted(distance, np.linspace(0, distance[-1], 900)))
        return false[kept], true[kept]
