"""The rating map: from a model's score to the chance of each rating.

The log odds of each class against the one below it are piecewise linear in the score, and never
fall. So with a higher score the expected and the likely rating never fall, and the chance of a
negative label never rises. A penalty of fixed size draws all pieces toward one straight line: it
rules a hundred rows, and a hundred thousand overrule it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.model.rating_classes import RatingClasses
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.small_softmax import fit_bounded_softmax

# Quantiles of the scores. They crowd at the ends, where a rare class lies.
_KNOTS = (0, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99, 1)
_REACH = 8.0  # in spreads from the median. A score beyond it is an outlier, and counts as that far
_DECIMALS = 5
_BINS = 400  # the fit sees the scores rounded to so many steps
# Precisions of the normal priors on slopes, in log odds for each spread of the score.
_ALONG_SCORES, _ACROSS_CLASSES, _TOWARD_FLAT = 4.0, 1.0, 0.1
_PRIOR_REVIEWS = 2.0  # rated as the training rows are, whatever their score: no chance is ever 0


@dataclass(frozen=True)
class RatingMap:
    knots: list[float]  # scores, ascending. Beyond the ends, the chances stay as they are there
    log_odds: list[list[float]]  # of each class but the lowest against the one below, by knot

    @classmethod
    def learn(cls, scores: Floats, y: Floats, classes: RatingClasses) -> Self:
        """From the validation rows' scores and labels."""
        low, centre, high = np.quantile(scores, [0.05, 0.5, 0.95])
        spread = (high - low) / 3.3 or np.ptp(scores) or 1.0  # of a normal curve, its deviation
        standard = np.clip((scores - centre) / spread, -_REACH, _REACH)
        width = np.ptp(standard) / _BINS or 1.0
        standard = np.round(standard / width) * width
        steps, step_of = np.unique(standard, return_inverse=True)
        counts = np.zeros((steps.size, len(classes)))
        np.add.at(counts, (step_of, classes.numbers(y)), 1)
        counts += np.outer(counts.sum(axis=1), classes.shares) * _PRIOR_REVIEWS / y.size

        knots = np.unique(np.quantile(standard, _KNOTS, method="nearest"))
        lower = np.tile(np.r_[-np.inf, np.zeros(knots.size - 1)], len(classes) - 1)
        penalty = _penalty(knots.size - 1, np.diff(classes.values))
        fitted = fit_bounded_softmax(_basis(steps, knots, len(classes)), counts, penalty, lower)
        log_odds = np.diff(_basis(knots, knots, len(classes)) @ fitted).round(_DECIMALS)
        return cls((centre + spread * knots).tolist(), log_odds.T.tolist())

    def chances(self, scores: Floats) -> Floats:
        """(reviews, classes)."""
        steps = [np.interp(scores, self.knots, own) for own in self.log_odds]
        return softmax(np.cumsum([np.zeros(scores.size), *steps], axis=0).T)


def _basis(scores: Floats, knots: Floats, n_classes: int) -> Floats:
    """Each pair of neighbouring classes has an intercept, then a slope for each piece."""
    ramps = np.clip(scores[:, None], knots[:-1], knots[1:]) - np.clip(0, knots[:-1], knots[1:])
    pairs_below = np.tri(n_classes, n_classes - 1, -1)
    terms = np.column_stack([np.ones(scores.size), ramps])
    by_pair: Floats = np.einsum("kj,rp->rkjp", pairs_below, terms)
    return by_pair.reshape(scores.size, n_classes, -1)


def _penalty(pieces: int, gaps: Floats) -> Floats:
    """`gaps` lie between the classes' values: twice the gap is expected to have twice the slope."""

    def roughness(size: int) -> Floats:
        differences = np.diff(np.eye(size), axis=0)
        return np.asarray(differences.T @ differences)

    along = _ALONG_SCORES * roughness(pieces) + _TOWARD_FLAT / max(pieces, 1) * np.eye(pieces)
    on_slopes = np.kron(np.eye(gaps.size), np.pad(along, (1, 0)))
    on_slopes += np.kron(_ACROSS_CLASSES * roughness(gaps.size), np.pad(np.eye(pieces), (1, 0)))
    per_quarter = np.repeat(gaps.sum() / 4 / gaps, pieces + 1)  # of the scale: a star, on 1 to 5
    return np.asarray(on_slopes * per_quarter * per_quarter[:, None])
