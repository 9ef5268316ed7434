"""The formulas of the metrics that compare predicted ratings with labels, neutral ones too."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats, Ints

_MAX_BINS, _ROWS_PER_BIN = 10, 20


class Ratings(NamedTuple):
    """Summaries of each review's predicted distribution of ratings. The names are column names."""

    expected_rating: Floats  # the mean
    likely_rating: Floats  # the mode
    p_negative: Floats  # the probability of a label below the midpoint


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
