"""Losses, as functions of targets and scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.sharded import total

Intercept = float | Floats  # the multinomial loss has one for each class
RowWeights = Floats | None  # None gives every row the same weight


@dataclass(frozen=True)
class Loss:
    """A loss function. For the multinomial loss, each row has a score for every class."""

    value: Callable[[Floats, Floats], Floats]  # each row's loss
    slope: Callable[[Floats, Floats], Floats]  # each row's first derivative by its score
    curvature: Callable[[Floats], Floats]  # each row's second derivative, summed over its scores
    # Its arguments are y, X w, a guess, and the rows' weights.
    best_intercept: Callable[[Floats, Floats, Intercept, RowWeights], Intercept]
    quadratic: bool = False  # its curvature is the same everywhere
    binary: bool = False  # it fits two classes, as 0 and 1, and its scores are log odds


def mean_over_rows(
    function: Callable[..., object], weights: RowWeights, *arguments: object
) -> Floats:
    """Return the weighted mean of `function(*arguments)`, whose last axis is the rows."""

    def sums(weights: RowWeights, *arguments: object) -> tuple[Floats, float]:
        values = np.asarray(function(*arguments))
        if weights is None:
            return values.sum(axis=-1), values.shape[-1]
        return values @ weights, weights.sum()

    weighted_sum, total_weight = total(sums, weights, *arguments)
    return np.asarray(weighted_sum / total_weight)


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(scores, -700, 700))))


def _softplus(values: Floats) -> Floats:
    """Return ln(1 + exp(values)). This is several times faster than `np.logaddexp`."""
    return np.asarray(np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))))


def _logistic_intercept(y: Floats, scores: Floats, guess: Intercept, weights: RowWeights) -> float:
    """Solve mean(sigmoid(X w + b)) = mean(y) for b, by Newton's method inside a bracket."""

    def extremes(scores: Floats) -> tuple[float, float]:
        return scores.max(initial=-np.inf), -scores.min(initial=np.inf)

    def derivatives(y: Floats, scores: Floats, intercept: float) -> tuple[Floats, Floats]:
        p = sigmoid(scores + intercept)
        return p - y, p * (1 - p)

    share = mean_over_rows(np.asarray, weights, y)
    log_odds = float(np.log(share / (1 - share)))
    highest, minus_lowest = map(float, total(extremes, scores, combine=max))
    low, high = log_odds - highest, log_odds + minus_lowest
    intercept = min(max(float(guess), low), high)
    for _ in range(200):
        excess, slope = map(float, mean_over_rows(derivatives, weights, y, scores, intercept))
        step = excess / max(slope, 1e-300)
        if abs(step) < 1e-9:
            return intercept - step
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept = intercept - step if low < intercept - step < high else (low + high) / 2
    return intercept


def log_softmax(scores: Floats) -> Floats:
    """Return each row's log softmax. It works by column, as numpy reduces short rows slowly."""
    shifted = scores - reduce(np.maximum, scores.T)[:, None]
    return np.asarray(shifted - np.log(reduce(np.add, np.exp(shifted).T))[:, None])


def softmax(scores: Floats) -> Floats:
    return np.asarray(np.exp(log_softmax(scores)))


def _cross_entropy(y: Floats, scores: Floats) -> Floats:
    return np.asarray(-log_softmax(scores)[np.arange(y.size), y.astype(int)])


def _softmax_slope(y: Floats, scores: Floats) -> Floats:
    slopes = softmax(scores)
    slopes[np.arange(y.size), y.astype(int)] -= 1
    return slopes


def _softmax_intercepts(y: Floats, logits: Floats, guess: Intercept, weights: RowWeights) -> Floats:
    """Return intercepts that sum to 0 and make each class's mean probability equal its share.

    This is Newton's method on the logarithms of the mean probabilities. Far from the solution it
    also tries iterative scaling, which always lowers the loss, with three lengths of either step.
    """

    def moments(
        y: Floats, logits: Floats, intercepts: Intercept, weights: RowWeights
    ) -> tuple[np.ndarray, ...]:
        p, weights = softmax(logits + intercepts), np.ones(y.size) if weights is None else weights
        return np.bincount(y.astype(int), weights, p.shape[1]), weights @ p, (p.T * weights) @ p

    def losses_at(y: Floats, logits: Floats, trials: Floats) -> list[Floats]:
        return [_cross_entropy(y, logits + trial) for trial in trials]

    intercepts = np.asarray(guess, float)
    for _ in range(200):
        sizes, sums, outer = total(moments, y, logits, intercepts, weights)
        # An inner fold's training rows may lack a rare rating.
        shares, sums = np.maximum(sizes / sizes.sum(), 1e-9), np.maximum(sums, 1e-290)
        if not np.isfinite(gap := np.log(shares * sizes.sum() / sums)).all():
            return np.full(gap.size, intercepts)
        jacobian = np.eye(gap.size) - outer / sums[:, None]
        step = np.linalg.lstsq(jacobian, gap, rcond=1e-12)[0]
        if np.ptp(step) > 0.5 or np.ptp(gap) > 0.5:
            trials = [*(step / 4**n for n in range(3)), *(gap * 4**n for n in range(3))]
            losses = mean_over_rows(losses_at, weights, y, logits, intercepts + np.array(trials))
            step = trials[np.argmin(losses)]
        intercepts = intercepts + step
        if np.abs(gap).max() < 1e-6:  # Newton's last step has squared this error
            break
    return np.asarray(intercepts - intercepts.mean())


LOSSES = {
    "squared": Loss(
        value=lambda y, scores: (y - scores) ** 2,
        slope=lambda y, scores: 2 * (scores - y),
        curvature=lambda scores: np.full(scores.size, 2.0),
        best_intercept=lambda y, products, _, w: float(mean_over_rows(np.subtract, w, y, products)),
        quadratic=True,
    ),
    "logistic": Loss(
        value=lambda y, scores: _softplus((1 - 2 * y) * scores),
        slope=lambda y, scores: sigmoid(scores) - y,
        curvature=lambda scores: 0.25 / np.cosh(np.clip(scores, -70, 70) / 2) ** 2,
        best_intercept=_logistic_intercept,
        binary=True,
    ),
    "multinomial": Loss(
        value=_cross_entropy,
        slope=_softmax_slope,
        curvature=lambda scores: np.maximum(1 - (softmax(scores) ** 2).sum(axis=1), 1e-30),
        best_intercept=_softmax_intercepts,
    ),
}
