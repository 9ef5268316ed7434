"""Learn a model's rating classes from the training rows, and calibrate it on validation rows."""

import math

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.config.choices import LossName
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import MOST_CLASSES, label_classes
from reviewfit.io.rows import TRAIN, VALIDATION
from reviewfit.model.calibration import Calibration, Platt, RatingClasses, logit
from reviewfit.scoring.intervals import effective_size
from reviewfit.scoring.ratings import Ratings
from reviewfit.solvers.bounded_softmax import fit_bounded_softmax
from reviewfit.training.rating_map import learn_rating_map

_MAX_NEGATIVE_SCORES = 200
_MIN_SLOPE = 1e-3  # so that scores which do worse than chance are not reversed


def training_classes(partition: Partition) -> RatingClasses:
    return learn_classes(partition.y[partition.part == TRAIN], partition.midpoint)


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
    return RatingClasses(
        values=values.tolist(),
        shares=(sizes / y.size).tolist(),
        n_negative=int((values < midpoint).sum()),
        edges=((labels[last_in_class] + labels[last_in_class + 1]) / 2).tolist(),
        deciles=deciles,
    )


def learn_calibration(partition: Partition, held_out: Floats, with_map: bool = True) -> Calibration:
    """Learn from the validation rows' scores in `held_out`, unless any of them is not finite."""
    classes = training_classes(partition)
    is_validation = partition.part == VALIDATION
    y, scores = partition.y[is_validation], held_out[is_validation[partition.held_out]]
    if not scores.size or not np.isfinite(scores).all():
        return Calibration(classes)
    is_negative = y < partition.midpoint
    negative = np.sort(scores[is_negative])
    n_kept = min(negative.size, _MAX_NEGATIVE_SCORES)
    ranks = (np.arange(1, n_kept + 1) * negative.size - 1) // n_kept
    rating_map = learn_rating_map(scores, y, classes) if with_map else None
    independent = effective_size(partition.group[is_validation][is_negative])
    return Calibration(classes, rating_map, negative[ranks].tolist(), negative.size, independent)


def learn_platt(
    loss: LossName, partition: Partition, scores: Floats, ratings: Ratings | None
) -> Platt | None:
    """Return the correction of a model's log odds, from its output for the held-out rows.

    A logistic model gives the odds of positive against negative. A multinomial model gives those
    of negative against all other ratings. Only the validation rows are used.
    """
    is_validation = partition.part[partition.held_out] == VALIDATION
    side = np.sign(partition.y[partition.part == VALIDATION] - partition.midpoint)
    if loss == "squared" or not side.size or not np.isfinite(scores).all():
        return None
    if loss == "multinomial" and ratings:
        return platt_scaling(logit(ratings.p_negative[is_validation]), side < 0)
    return platt_scaling(scores[is_validation][side != 0], side[side != 0] > 0)


def platt_scaling(scores: Floats, positive: Bools) -> Platt:
    """Return the intercept and slope of a logistic fit to Platt's targets.

    For a class of n rows, the target is 1 / (n + 2) away from 0 or 1. The slope is therefore finite
    even if the scores separate the classes.
    """
    if not np.isfinite(scores).all():
        return math.nan, math.nan
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    basis = np.zeros((scores.size, 2, 2))
    basis[:, 1] = np.column_stack([np.ones(scores.size), scores])
    counts, lower = np.column_stack([1 - targets, targets]), np.array([-np.inf, _MIN_SLOPE])
    intercept, slope = fit_bounded_softmax(basis, counts, np.zeros((2, 2)), lower).tolist()
    return intercept, slope
