"""Losses, as functions of targets and scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from reviewfit.arrays import Floats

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


def weighted_mean(values: Floats, weights: RowWeights) -> float:
    return float(np.average(values, weights=weights))


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(scores, -700, 700))))


def _logistic_intercept(
    y: Floats, products: Floats, guess: Intercept, weights: RowWeights
) -> float:
    """Solve mean(sigmoid(X w + b)) = mean(y) for b, by Newton's method inside a bracket."""
    share = weighted_mean(y, weights)
    log_odds = float(np.log(share / (1 - share)))
    low, high = log_odds - float(products.max()), log_odds - float(products.min())
    intercept = min(max(float(guess), low), high)
    for _ in range(200):
        p = sigmoid(products + intercept)
        excess = weighted_mean(p - y, weights)
        step = excess / max(weighted_mean(p * (1 - p), weights), 1e-300)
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


def _softmax_intercepts(
    y: Floats, products: Floats, guess: Intercept, weights: RowWeights
) -> Floats:
    """Return intercepts that sum to 0 and make each class's mean probability equal its share.

    This is Newton's method on the logarithms of the mean probabilities. Far from the solution it
    also tries iterative scaling, which always lowers the loss, with three lengths of either step.
    """
    row_shares = np.full(y.size, 1 / y.size) if weights is None else weights / weights.sum()
    shares = np.bincount(y.astype(int), row_shares, products.shape[1])
    shares = np.maximum(shares, 1e-9)  # an inner fold's training rows may lack a rare rating
    intercepts = np.zeros(shares.size) + guess
    for _ in range(200):
        p = softmax(products + intercepts)
        means = np.maximum(row_shares @ p, 1e-300)
        if not np.isfinite(gap := np.log(shares / means)).all():
            break
        jacobian = np.eye(means.size) - (p.T * row_shares) @ p / means[:, None]
        step = np.linalg.lstsq(jacobian, gap, rcond=1e-12)[0]
        if np.ptp(step) > 0.5 or np.ptp(gap) > 0.5:
            trials = [*(step / 4**n for n in range(3)), *(gap * 4**n for n in range(3))]
            losses = [row_shares @ _cross_entropy(y, products + intercepts + t) for t in trials]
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
        best_intercept=lambda y, products, guess, weights: weighted_mean(y - products, weights),
        quadratic=True,
    ),
    "logistic": Loss(
        value=lambda y, scores: np.logaddexp(0, (1 - 2 * y) * scores),
        slope=lambda y, scores: sigmoid(scores) - y,
        curvature=lambda scores: np.maximum(sigmoid(scores) * sigmoid(-scores), 1e-30),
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
