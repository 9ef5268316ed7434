"""The formulas of the metrics that compare scores or ratings with labels. names.py lists them.

Each is computed for many weightings of the rows at once: one row of ones gives the metric itself,
and rows of resampling counts give its bootstrap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import kernel

_MAX_BINS, _ROWS_PER_BIN = 10, 20
_MIN_PROBABILITY = 1e-12
LIFT_AT = 0.01  # the false-positive rate at which the lift is measured


class Ratings(NamedTuple):
    """Summaries of each review's predicted distribution of ratings. The names are column names."""

    expected_rating: Floats  # the mean
    likely_rating: Floats  # the mode
    p_negative: Floats  # the probability of a label below the midpoint


@dataclass(frozen=True)
class Confusion:
    values: list[float]  # the ratings or classes that occur
    counts: list[list[int]]  # indexed by the true one, then by the predicted one


@dataclass(frozen=True)
class Reliability:
    """A calibration curve: the mean prediction, mean outcome and size of each bin."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


@dataclass(frozen=True)
class Agreement:
    """The true and the predicted class of each row."""

    truth: Floats
    predicted: Floats

    @cached_property
    def _classes(self) -> tuple[Floats, Ints, Ints]:
        """Return the classes that occur, and the index of each row's true and predicted one."""
        values, numbers = np.unique(np.r_[self.truth, self.predicted], return_inverse=True)
        return values, numbers[: self.truth.size], numbers[self.truth.size :]

    @cached_property
    def _summands(self) -> Floats:
        """Return each row's TP for each class, and then its 2TP + FP + FN."""
        values, *numbers = self._classes
        true, predicted = np.eye(values.size)[numbers]
        return np.column_stack([true * predicted, true + predicted])

    def weighted(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the accuracy and the macro F1, which skips the classes that never occur."""
        hits, totals = np.split(weights @ self._summands, 2, axis=1)
        f1 = np.divide(2 * hits, totals, out=np.zeros(hits.shape), where=totals > 0)
        return hits.sum(axis=1) / weights.sum(axis=1), f1.sum(axis=1) / (totals > 0).sum(axis=1)

    def confusion(self) -> Confusion:
        values, true, predicted = self._classes
        counts = np.bincount(true * values.size + predicted, minlength=values.size**2)
        return Confusion(values.tolist(), counts.reshape(values.size, -1).tolist())


@dataclass(frozen=True)
class Rated:
    """Labels with their predicted ratings."""

    y: Floats
    truth: Floats  # `y`, or the value of each label's decile if the ratings are deciles
    ratings: Ratings

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(self.truth, self.ratings.likely_rating)

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """Return the squared errors of the expected rating, and the errors of the likely one."""
        squared = (self.y - self.ratings.expected_rating) ** 2
        return squared, np.abs(self.y - self.ratings.likely_rating)

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of `weights`."""
        squared, absolute = self._errors
        (accuracy, f1), total = self.agreement.weighted(weights), weights.sum(axis=1)
        rmse, mae = np.sqrt(weights @ squared / total), weights @ absolute / total
        return {
            "rating_rmse": rmse,
            "rating_mae": mae,
            "rating_accuracy": accuracy,
            "rating_f1": f1,
        }


def logit(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return np.asarray(np.log(clipped / (1 - clipped)))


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


@kernel
def _accumulate(
    weights: Floats, order: Ints, sides: Floats, ranks: Ints, true: Floats, false: Floats
) -> None:
    """Store the weight of the positive and of the negative rows up to each rank."""
    for draw in range(len(weights)):
        positives = negatives = 0.0
        for position in range(order.size):
            weight = weights[draw, np.uint64(order[position])]
            positives += weight * (sides[position] > 0)
            negatives += weight * (sides[position] < 0)
            rank = np.uint64(ranks[position])
            true[draw, rank], false[draw, rank] = positives, negatives


@dataclass(frozen=True)
class Scored:
    """Labels with their scores. Two-class metrics ignore neutral labels, at the midpoint."""

    y: Floats
    scores: Floats
    midpoint: float
    logistic: bool  # the scores are log odds or probabilities, and not in the label's units
    rated: Rated | None = None  # of the same rows, if the model gives ratings
    threshold: float = 0.0  # of a logistic model's scores: 0.5 if they are probabilities
    corrected: Floats | None = None  # log odds for the log loss, if weights have biased the scores

    @cached_property
    def side(self) -> Floats:
        """Return 1 for a positive label, -1 for a negative one, and 0 for a neutral one."""
        return np.asarray(np.sign(self.y - self.midpoint))

    @cached_property
    def _log_losses(self) -> Floats:
        log_odds = self.scores if self.corrected is None else self.corrected
        if self.threshold:
            log_odds = logit(log_odds)
        losses = np.logaddexp(0, -self.side * log_odds) * np.abs(self.side)
        return np.asarray(losses * (1 if self.logistic else np.nan))

    @cached_property
    def _descending(self) -> tuple[Ints, Floats, Ints]:
        """Return the order by score, and in that order the sides and the scores' ranks from 1."""
        order = np.argsort(-self.scores, kind="stable")
        return order, self.side[order], np.cumsum(np.r_[True, np.diff(self.scores[order]) != 0])

    @cached_property
    def _correct_by_side(self) -> tuple[Floats, Floats]:
        """Return 1 for the correctly classified positive rows, and then for the negative ones."""
        is_high = self.scores > (self.threshold if self.logistic else self.midpoint)
        return (is_high & (self.side > 0)) * 1.0, (~is_high & (self.side < 0)) * 1.0

    @cached_property
    def decisions(self) -> dict[str, tuple[Bools, Bools]]:
        """Return masks of the counted rows and of the correct rows, for each kind of accuracy."""
        by_metric = {"accuracy": (self.side != 0, np.add(*self._correct_by_side) > 0)}
        if self.rated:
            is_correct = self.rated.truth == self.rated.ratings.likely_rating
            by_metric["rating_accuracy"] = np.ones(self.y.size, bool), is_correct
        return by_metric

    def roc(self, weights: Floats) -> Roc:
        order, sides, ranks = self._descending
        true, false = np.zeros((2, len(weights), ranks[-1] + 1))
        _accumulate(weights, order, sides, ranks, true, false)
        return Roc(true, false)

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of `weights`, with NaN where it is undefined."""
        squares = (self.y - self.scores) ** 2 * (np.nan if self.logistic else 1)
        roc = self.roc(weights)
        mirrored, n_sided = roc.mirrored(), roc.true[:, -1] + roc.false[:, -1]
        hits, rejections = (weights @ correct for correct in self._correct_by_side)
        errors = n_sided - hits - rejections
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "auc": roc.auc(),
                "rmse": np.sqrt(weights @ squares / weights.sum(axis=1)),
                "lift": roc.lift(),
                "accuracy": (hits + rejections) / n_sided,
                "average_precision": roc.average_precision(),
                "negative_lift": mirrored.lift(),
                "negative_average_precision": mirrored.average_precision(),
                "f1": 2 * hits / (2 * hits + errors),
                "negative_f1": 2 * rejections / (2 * rejections + errors),
                "log_loss": weights @ self._log_losses / n_sided,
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


@dataclass(frozen=True)
class Classified(Scored):
    """The numbers of unordered classes, with scores of the shape (rows, classes)."""

    @cached_property
    def side(self) -> Floats:
        return np.ones(self.y.size)  # no class is neutral, so every row counts

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(self.y, self.scores.argmax(axis=1) * 1.0)

    @cached_property
    def decisions(self) -> dict[str, tuple[Bools, Bools]]:
        return {"accuracy": (self.side != 0, self.y == self.agreement.predicted)}

    @cached_property
    def _log_losses(self) -> Floats:
        logits = self.scores if self.corrected is None else self.corrected
        of_truth = logits[np.arange(self.y.size), self.y.astype(int)]
        return np.asarray(np.logaddexp.reduce(logits, axis=1) - of_truth)

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            accuracy, f1 = self.agreement.weighted(weights)
            log_loss = weights @ self._log_losses / weights.sum(axis=1)
        return {"accuracy": accuracy, "f1": f1, "log_loss": log_loss}
