"""Losses, as functions of targets and scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Floats


@dataclass(frozen=True)
class Loss:
    mean: Callable[[Floats, Floats], float]
    slope: Callable[[Floats, Floats], Floats]  # each row's first derivative by its score
    curvature: Callable[[Floats], Floats]  # and the second
    best_intercept: Callable[[Floats, Floats, float], float]  # of targets, X w and a first guess
    quadratic: bool  # its curvature is the same everywhere
    binary: bool  # it fits two classes, as 0 and 1, and its scores are log odds


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(scores, -700, 700))))


def _logistic_intercept(y: Floats, products: Floats, guess: float) -> float:
    """Newton's method on mean(sigmoid(X w + b)) = mean(y), kept inside a bracket."""
    odds = float(np.log(y.mean() / (1 - y.mean())))
    low, high = odds - float(products.max()), odds - float(products.min())
    intercept = min(max(guess, low), high)
    for _ in range(200):
        p = sigmoid(products + intercept)
        excess = float((p - y).mean())
        step = excess / max(float((p * (1 - p)).mean()), 1e-300)
        if abs(step) < 1e-9:
            return intercept - step
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept = intercept - step if low < intercept - step < high else (low + high) / 2
    return intercept


LOSSES = {
    "squared": Loss(
        mean=lambda y, scores: float(np.mean((y - scores) ** 2)),
        slope=lambda y, scores: 2 * (scores - y),
        curvature=lambda scores: np.full(scores.size, 2.0),
        best_intercept=lambda y, products, guess: float(np.mean(y - products)),
        quadratic=True,
        binary=False,
    ),
    "logistic": Loss(
        mean=lambda y, scores: float(np.mean(np.logaddexp(0, (1 - 2 * y) * scores))),
        slope=lambda y, scores: sigmoid(scores) - y,
        curvature=lambda scores: np.maximum(sigmoid(scores) * sigmoid(-scores), 1e-30),
        best_intercept=_logistic_intercept,
        quadratic=False,
        binary=True,
    ),
}
