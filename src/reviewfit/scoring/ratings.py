"""Metrics of predicted ratings against labels. Every row counts, a neutral one too."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats, Ints

_MOST_BINS, _ROWS_PER_BIN = 10, 20


class Ratings(NamedTuple):
    """What follows from the chances of each rating, under the names of its columns."""

    expected_rating: Floats  # their mean
    likely_rating: Floats  # their mode
    p_negative: Floats  # the chance of a label under the midpoint


@dataclass(frozen=True)
class Confusion:
    values: list[float]
    counts: list[list[int]]  # by the true value, then by the likely one


@dataclass(frozen=True)
class Reliability:
    """Rows in bins of similar predictions, and the means of each bin."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


@dataclass(frozen=True)
class Rated:
    y: Floats
    truth: Floats  # the same; or where ratings are deciles, the value of each label's decile
    ratings: Ratings

    @cached_property
    def _classes(self) -> tuple[Floats, Ints, Ints]:
        """The values that occur, and each row's true and likely one among them."""
        both = np.concatenate([self.truth, self.ratings.likely_rating])
        values, numbers = np.unique(both, return_inverse=True)
        return values, numbers[: self.y.size], numbers[self.y.size :]

    @cached_property
    def _summands(self) -> Floats:
        """By row: its squared and absolute error, its hit in each class, and its part in each."""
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
        """Each metric for each row of weights. F1 leaves out a value that is never met or given."""
        means = weights @ self._summands / weights.sum(axis=1, keepdims=True)
        hits, parts = np.split(means[:, 2:], 2, axis=1)
        f1 = np.divide(2 * hits, parts, out=np.zeros(hits.shape), where=parts > 0)
        return {
            "rating_rmse": np.sqrt(means[:, 0]),
            "rating_mae": means[:, 1],
            "rating_accuracy": hits.sum(axis=1),
            "rating_f1": f1.sum(axis=1) / (parts > 0).sum(axis=1),
        }

    def confusion(self) -> Confusion:
        values, true, likely = self._classes
        counts = np.bincount(true * values.size + likely, minlength=values.size**2)
        return Confusion(values.tolist(), counts.reshape(values.size, -1).tolist())


def reliability(predicted: Floats, observed: Floats) -> Reliability:
    """In bins of equal width, each joined to the next until it holds enough rows to judge."""
    edges = np.linspace(predicted.min(), predicted.max(), _MOST_BINS + 1)[1:-1]
    below = np.searchsorted(np.sort(predicted), edges, "right")
    kept, done = [], 0
    for edge, count in zip(edges, below, strict=True):
        if min(count - done, predicted.size - count) >= _ROWS_PER_BIN:
            kept.append(edge)
            done = count
    bins = np.searchsorted(kept, predicted)
    rows = np.bincount(bins)
    promised, found = (np.bincount(bins, values) / rows for values in (predicted, observed))
    return Reliability(promised.tolist(), found.tolist(), rows.tolist())
