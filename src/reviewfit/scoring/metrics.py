"""Metrics of scores against labels.

Each is computed for many weightings of the rows at once: one row of ones gives the metric itself,
and rows of resampling counts give its bootstrap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.ratings import Rated

LIFT_AT = 0.01


class Roc(NamedTuple):
    """Weighted counts of rows above each threshold, from none to all: (weightings, thresholds)."""

    true: Floats
    false: Floats

    def mirrored(self) -> "Roc":
        """The curve for finding the negative class, from the lowest score up."""
        true, false = self.true[:, ::-1], self.false[:, ::-1]
        return Roc(false[:, :1] - false, true[:, :1] - true)

    def auc(self) -> Floats:
        """A tie counts as a half."""
        area = np.einsum("ij,ij->i", np.diff(self.false), self.true[:, 1:] + self.true[:, :-1])
        return np.asarray(area / (2 * self.true[:, -1] * self.false[:, -1]))

    def lift(self, at: float = LIFT_AT) -> Floats:
        """True-positive rate at the false-positive rate `at`, divided by `at`. Chance gives 1."""
        rows, allowed = np.arange(len(self.true)), at * self.false[:, -1]
        # The last threshold within the allowance: the highest, where the curve is vertical.
        last = (self.false[:, :-1] <= allowed[:, None] * (1 + 1e-12)).sum(axis=1) - 1
        true, false = self.true[rows, last], self.false[rows, last]
        slope = (self.true[rows, last + 1] - true) / (self.false[rows, last + 1] - false)
        return np.asarray((true + slope * (allowed - false)) / self.true[:, -1] / at)

    def average_precision(self) -> Floats:
        precision = self.true[:, 1:] / np.maximum(self.true[:, 1:] + self.false[:, 1:], 1)
        return np.asarray(np.einsum("ij,ij->i", np.diff(self.true), precision) / self.true[:, -1])


@dataclass(frozen=True)
class Scored:
    """Labels and scores. A label at the midpoint is neutral: no metric of two classes counts it."""

    y: Floats
    scores: Floats
    midpoint: float
    logistic: bool
    rated: Rated | None = None  # of the same rows, if the model gives ratings
    threshold: float = 0.0  # of a logistic model's scores: 0.5 if they are probabilities

    @cached_property
    def _descending(self) -> tuple[Ints, Floats, Floats, Ints]:
        """The rows by score, which are positive and negative, and where each run of ties ends."""
        order = np.argsort(-self.scores, kind="stable")
        ends = np.flatnonzero(np.r_[True, np.diff(self.scores[order]) != 0, True])
        y = self.y[order]
        return order, (y > self.midpoint) * 1.0, (y < self.midpoint) * 1.0, ends

    @cached_property
    def correct(self) -> Floats:
        """1 for each row that the scores put on its own side. A neutral row has 0."""
        called = self.scores > (self.threshold if self.logistic else self.midpoint)
        return np.where(called, self.y > self.midpoint, self.y < self.midpoint) * 1.0

    @cached_property
    def decisions(self) -> dict[str, tuple[Bools, Bools]]:
        """For each kind of accuracy: the rows that it counts, and the rows that are correct."""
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
        """Each metric for each row of weights. It is NaN where a class has no weight."""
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
        """Those that are defined."""
        values = self.weighted(np.ones((1, self.y.size)))
        return {name: float(v[0]) for name, v in values.items() if np.isfinite(v[0])}

    def curve(self, points: int = 300) -> tuple[Floats, Floats]:
        """False- and true-positive rates to draw: thinned, but less so near the 1% mark."""
        true, false = (counts[0] / counts[0, -1] for counts in self.roc(np.ones((1, self.y.size))))
        travelled = true + false + 10 * np.minimum(false, 5 * LIFT_AT)
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], 3 * points)))
        return false[kept], true[kept]
