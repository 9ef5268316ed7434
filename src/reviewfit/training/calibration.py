"""Learn a model's rating classes from the training rows, and calibrate it on validation rows.

The log odds of each class against the one below it are piecewise linear in the score, and never
fall. A higher score therefore never lowers the expected or the likely rating, and never raises the
probability of a negative label. A penalty of fixed size shrinks all pieces toward one straight
line. It dominates with a hundred rows, and is negligible with a hundred thousand.
"""

import math

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import MOST_CLASSES, label_classes
from reviewfit.io.rows import TRAIN
from reviewfit.model.calibration import Calibration, Platt, RatingClasses, RatingMap
from reviewfit.scoring.evaluation import effective_size
from reviewfit.scoring.metrics import logit
from reviewfit.solvers.losses import LOSSES, log_softmax

# Quantiles of the scores. They are closer together at the ends, where rare classes lie.
_KNOTS = (0, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99, 1)
_MAX_SPREADS = 8.0  # scores further from the median are outliers, and are clipped
_DECIMALS = 5
_BINS = 400  # the scores are rounded to this many steps before the fit
# Precisions of the normal priors on slopes, in log odds for each spread of the score.
_ALONG_SCORES, _ACROSS_CLASSES, _TOWARD_FLAT = 4.0, 1.0, 0.1
_PRIOR_REVIEWS = 2.0  # added with the training rows' class shares, so that no probability is 0
_MAX_NEGATIVE_SCORES = 200
_MIN_SLOPE = 1e-3  # so that scores which do worse than chance are not reversed


def fit_bounded_softmax(basis: Floats, counts: Floats, penalty: Floats, lower: Floats) -> Floats:
    """Return the x ≥ `lower` that minimises xᵀ penalty x / 2 − Σ counts x log softmax(basis x).

    `basis` is (rows, classes, parameters) and `counts` (rows, classes). Each of Newton's steps is a
    least-squares problem within the bounds.
    """
    from scipy.optimize import lsq_linear  # slow to import, and only calibration needs it

    flat, totals = basis.reshape(-1, lower.size), counts.sum(axis=1)

    def objective(x: Floats) -> float:
        return float(x @ penalty @ x / 2 - (counts * log_softmax(basis @ x)).sum())

    x = np.maximum(lower, 0.0)
    for _ in range(100):
        probabilities = np.exp(log_softmax(basis @ x))
        fitted = (probabilities * totals[:, None]).ravel()
        gradient = (fitted - counts.ravel()) @ flat + penalty @ x
        means = np.einsum("rk,rkp->rp", probabilities, basis)
        hessian = (flat.T * fitted) @ flat - (means.T * totals) @ means + penalty
        root = cholesky(hessian + 1e-10 * totals.sum() * np.eye(x.size))
        target = -solve_triangular(root, gradient, trans="T")
        step = lsq_linear(root, target, (lower - x, np.inf), method="bvls").x
        if -gradient @ step < 1e-12 * totals.sum():
            return np.asarray(np.maximum(x + step, lower))
        sizes, current = 0.5 ** np.arange(30), objective(x)
        size = next((size for size in sizes if objective(x + size * step) < current), 0.0)
        x = np.maximum(x + size * step, lower)
    return x


def fit_logistic(features: Floats, targets: Floats, penalty: Floats, lowest: float) -> Floats:
    """Return an intercept, and then a slope of at least `lowest` for each row of `features`."""
    basis = np.zeros((targets.size, 2, 1 + len(features)))
    basis[:, 1] = np.column_stack([np.ones(targets.size), features.T])
    counts, lower = np.column_stack([1 - targets, targets]), [-np.inf, *[lowest] * len(features)]
    return fit_bounded_softmax(basis, counts, np.pad(penalty, (1, 0)), np.array(lower))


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


def training_classes(partition: Partition) -> RatingClasses:
    y, names = partition.y[partition.part == TRAIN], partition.classes
    if not names:
        return learn_classes(y, partition.midpoint)
    values = np.arange(len(names), dtype=float)
    shares = (np.bincount(y.astype(int), minlength=len(names)) / y.size).tolist()
    edges = (values[1:] - 0.5).tolist()
    return RatingClasses(values.tolist(), shares, 0, edges, deciles=False, names=names)


def learn_classes(y: Floats, midpoint: float) -> RatingClasses:
    """Return a class for each value of the label, or for each decile if it has over ten values.

    A decile that spans the midpoint is split there, so that no class is only partly negative.
    """
    labels, counts = np.unique(y, return_counts=True)
    deciles = labels.size > MOST_CLASSES
    unsplit = label_classes(labels.repeat(counts))[np.cumsum(counts) - 1]
    class_of = np.unique(unsplit + (labels >= midpoint), return_inverse=True)[1]
    sizes = np.bincount(class_of, counts)
    values = np.bincount(class_of, counts * labels) / sizes if deciles else labels
    last_in_class = np.flatnonzero(np.diff(class_of))
    edges = ((labels[last_in_class] + labels[last_in_class + 1]) / 2).tolist()
    n_negative = int((values < midpoint).sum())
    return RatingClasses(values.tolist(), (sizes / y.size).tolist(), n_negative, edges, deciles)


def calibrate(
    split: Partition, outputs: Floats, loss: LossName = "squared", weights: Floats | None = None
) -> Calibration:
    """Learn a calibration from the validation rows' `outputs`, unless any of them is not finite.

    `weights` are those of the classes, or None for a fit without class or sample weights.
    """
    classes, y = training_classes(split), split.y[split.validating]
    side, offsets, platt = np.sign(y - split.midpoint), None, None
    if weights is not None and loss != "squared":
        offsets = (-np.log(weights)).tolist()
    if not (outputs.size and np.isfinite(outputs).all()):
        # Without validation rows, only the shift that class weights give the logits can be undone.
        platt = (offsets[1] - offsets[0], 1.0) if offsets and loss == "logistic" else None
        return Calibration(classes, platt=platt, offsets=offsets)

    if loss == "logistic":
        log_odds, is_positive = outputs[side != 0], side[side != 0] > 0
        platt = platt_scaling(log_odds, is_positive)
        if offsets:
            offsets = learn_offsets(np.column_stack([0 * log_odds, log_odds]), is_positive * 1)
    elif offsets:
        offsets = learn_offsets(outputs, classes.encode(y))
    if classes.names:
        return Calibration(classes, offsets=offsets)

    scores, ratings = Calibration(classes, offsets=offsets).interpret(outputs)
    if ratings:  # of a multinomial model, which needs no rating map
        platt = platt_scaling(logit(ratings.p_negative), side < 0)
    rating_map = None if ratings else learn_rating_map(scores, y, classes)
    negative = np.sort(scores[side < 0])
    n_kept = min(negative.size, _MAX_NEGATIVE_SCORES)
    kept = negative[(np.arange(1, n_kept + 1) * negative.size - 1) // n_kept].tolist()
    independent = effective_size(split.group[split.validating][side < 0])
    return Calibration(classes, rating_map, kept, negative.size, independent, platt, offsets)


def learn_offsets(logits: Floats, classes: Ints) -> list[float]:
    """Return the offsets of the logits that make each class's mean probability equal its share.

    An imagined half review of each class keeps the offset of an absent class finite.
    """
    n_classes = logits.shape[1]
    numbers = np.r_[classes, np.arange(n_classes)] * 1.0
    with_prior = np.vstack([logits, np.tile(logits.mean(axis=0), (n_classes, 1))])
    weights = np.r_[np.ones(classes.size), np.full(n_classes, 0.5)]
    offsets = LOSSES["multinomial"].best_intercept(numbers, with_prior, 0.0, weights)
    return list(map(float, np.ravel(offsets)))


def platt_scaling(scores: Floats, positive: Bools) -> Platt:
    """Return the intercept and slope of a logistic fit to Platt's targets.

    For a class of n rows, the target is 1 / (n + 2) away from 0 or 1. The slope is therefore finite
    even if the scores separate the classes.
    """
    if not np.isfinite(scores).all():
        return math.nan, math.nan
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    intercept, slope = fit_logistic(scores[None], targets, np.zeros((1, 1)), _MIN_SLOPE).tolist()
    return intercept, slope
