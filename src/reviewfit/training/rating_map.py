"""Learn the rating map, which turns a model's score into the probability of each rating.

The log odds of each class against the one below it are piecewise linear in the score, and never
fall. A higher score therefore never lowers the expected or the likely rating, and never raises the
probability of a negative label. A penalty of fixed size shrinks all pieces toward one straight
line. It dominates with a hundred rows, and is negligible with a hundred thousand.
"""

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.model.calibration import RatingClasses, RatingMap
from reviewfit.solvers.bounded_softmax import fit_bounded_softmax

# Quantiles of the scores. They are closer together at the ends, where rare classes lie.
_KNOTS = (0, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99, 1)
_MAX_SPREADS = 8.0  # scores further from the median are outliers, and are clipped
_DECIMALS = 5
_BINS = 400  # the scores are rounded to this many steps before the fit
# Precisions of the normal priors on slopes, in log odds for each spread of the score.
_ALONG_SCORES, _ACROSS_CLASSES, _TOWARD_FLAT = 4.0, 1.0, 0.1
_PRIOR_REVIEWS = 2.0  # added with the training rows' class shares, so that no probability is 0


def learn_rating_map(scores: Floats, y: Floats, classes: RatingClasses) -> RatingMap:
    """Fit the map to the validation rows' scores and labels."""
    low, centre, high = np.quantile(scores, [0.05, 0.5, 0.95])
    spread = (high - low) / 3.3 or np.ptp(scores) or 1.0  # a robust standard deviation
    standard = np.clip((scores - centre) / spread, -_MAX_SPREADS, _MAX_SPREADS)
    width = np.ptp(standard) / _BINS or 1.0
    standard = np.round(standard / width) * width
    bins, bin_of = np.unique(standard, return_inverse=True)
    counts = np.zeros((bins.size, len(classes)))
    np.add.at(counts, (bin_of, classes.encode(y)), 1)
    counts += np.outer(counts.sum(axis=1), classes.shares) * _PRIOR_REVIEWS / y.size

    knots = np.unique(np.quantile(standard, _KNOTS, method="nearest"))
    lower = np.tile(np.r_[-np.inf, np.zeros(knots.size - 1)], len(classes) - 1)
    penalty = _penalty(knots.size - 1, np.diff(classes.values))
    fitted = fit_bounded_softmax(_basis(bins, knots, len(classes)), counts, penalty, lower)
    log_odds = np.diff(_basis(knots, knots, len(classes)) @ fitted).round(_DECIMALS)
    return RatingMap((centre + spread * knots).tolist(), log_odds.T.tolist())


def _basis(scores: Floats, knots: Floats, n_classes: int) -> Floats:
    """Return a basis with an intercept and a slope per piece for each pair of adjacent classes."""
    ramps = np.clip(scores[:, None], knots[:-1], knots[1:]) - np.clip(0, knots[:-1], knots[1:])
    pairs_below = np.tri(n_classes, n_classes - 1, -1)
    terms = np.column_stack([np.ones(scores.size), ramps])
    by_pair: Floats = np.einsum("kj,rp->rkjp", pairs_below, terms)
    return by_pair.reshape(scores.size, n_classes, -1)


def _penalty(pieces: int, gaps: Floats) -> Floats:
    """Return the prior's precision matrix. It expects slopes in proportion to the class `gaps`."""

    def roughness(size: int) -> Floats:
        differences = np.diff(np.eye(size), axis=0)
        return np.asarray(differences.T @ differences)

    along = _ALONG_SCORES * roughness(pieces) + _TOWARD_FLAT / max(pieces, 1) * np.eye(pieces)
    on_slopes = np.kron(np.eye(gaps.size), np.pad(along, (1, 0)))
    on_slopes += np.kron(_ACROSS_CLASSES * roughness(gaps.size), np.pad(np.eye(pieces), (1, 0)))
    per_quarter = np.repeat(gaps.sum() / 4 / gaps, pieces + 1)  # one star, on a scale of 1 to 5
    return np.asarray(on_slopes * per_quarter * per_quarter[:, None])
