"""What a model learns from the validation rows about its own scores."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.config.choices import LossName
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import VALIDATION
from reviewfit.model.rating_classes import RatingClasses
from reviewfit.model.rating_map import RatingMap
from reviewfit.scoring.intervals import effective_size
from reviewfit.scoring.ratings import Ratings
from reviewfit.solvers.losses import sigmoid
from reviewfit.solvers.small_softmax import fit_bounded_softmax

_MOST_KEPT = 200
_LEAST_SLOPE = 1e-3  # scores that do worse than chance are not turned upside down
_LEAST_CHANCE = 1e-12

Platt = tuple[float, float]  # the intercept and the slope that correct a model's log odds


@dataclass(frozen=True)
class Calibration:
    """Without validation rows, or with scores that are not finite, it has only the classes."""

    classes: RatingClasses
    rating_map: RatingMap | None = None  # a multinomial model needs none
    # Of the negative validation rows, ascending; or of many, the highest of each half percent.
    negative_scores: list[float] = field(default_factory=list)
    negatives: int = 0  # how many such rows there were
    independent_negatives: float = 0.0  # what they are worth, as a group's rows may be copies
    platt: Platt | None = None  # of a logistic or multinomial model, from format version 3

    @classmethod
    def learn(cls, partition: Partition, held_out: Floats, mapped: bool = True) -> Self:
        """`held_out` has the scores of the validation and test rows. Only the former are used."""
        classes = RatingClasses.trained_on(partition)
        validating = partition.part == VALIDATION
        y, scores = partition.y[validating], held_out[validating[partition.held_out]]
        if not scores.size or not np.isfinite(scores).all():
            return cls(classes)
        is_negative = y < partition.midpoint
        negative = np.sort(scores[is_negative])
        kept = min(negative.size, _MOST_KEPT)
        ranks = (np.arange(1, kept + 1) * negative.size - 1) // kept
        rating_map = RatingMap.learn(scores, y, classes) if mapped else None
        independent = effective_size(partition.group[validating][is_negative])
        return cls(classes, rating_map, negative[ranks].tolist(), negative.size, independent)

    def bare(self) -> "Calibration":
        return Calibration(self.classes)

    def ratings(self, scores: Floats) -> Ratings | None:
        return self.classes.ratings(self.rating_map.chances(scores)) if self.rating_map else None

    def corrected(self, log_odds: Floats) -> Floats:
        """Return a model's own log odds, calibrated if it has validation rows."""
        return self.platt[0] + self.platt[1] * log_odds if self.platt else log_odds

    def with_corrected_p_negative(self, ratings: Ratings) -> Ratings:
        """Return a multinomial model's own ratings, with `p_negative` calibrated."""
        if not self.platt:
            return ratings
        return ratings._replace(p_negative=sigmoid(self.corrected(_logit(ratings.p_negative))))

    def threshold(self, share: float) -> float:
        """The lowest score that this share of the negative validation rows are at or under."""
        return self.negative_scores[_rank(share, len(self.negative_scores)) - 1]

    def caught(self, share: float) -> tuple[float, float, float]:
        """The share of those rows that the threshold caught, and the 95% interval of its true one.

        Rows that tie with the threshold count as caught. The true share is a beta variable,
        whatever the scores' distribution.
        """
        from scipy.special import betaincinv

        scores, size = self.negative_scores, self.independent_negatives
        caught = bisect_right(scores, self.threshold(share)) / len(scores)
        low, high = betaincinv(caught * size, (1 - caught) * size + 1, [0.025, 0.975]).tolist()
        return caught, low, high


def learn_platt(
    loss: LossName, partition: Partition, scores: Floats, ratings: Ratings | None
) -> Platt | None:
    """Return the correction of a model's log odds, from its output for the held-out rows.

    A logistic model gives the odds of positive against negative. A multinomial model gives those
    of negative against all other ratings. Only the validation rows are used.
    """
    validating = partition.part[partition.held_out] == VALIDATION
    side = np.sign(partition.y[partition.part == VALIDATION] - partition.midpoint)
    if loss == "squared" or not side.size or not np.isfinite(scores).all():
        return None
    if loss == "multinomial" and ratings:
        return platt_scaling(_logit(ratings.p_negative[validating]), side < 0)
    return platt_scaling(scores[validating][side != 0], side[side != 0] > 0)


def _logit(chances: Floats) -> Floats:
    clipped = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _rank(share: float, count: int) -> int:
    return max(math.ceil(round(share * count, 9)), 1)


def platt_scaling(scores: Floats, positive: Bools) -> Platt:
    """The intercept and slope of a logistic fit to Platt's targets.

    Those are 1 / (n + 2) short of 0 and 1, for a class of n rows, so that rows which the scores
    separate still give a finite slope.
    """
    if not np.isfinite(scores).all():
        return math.nan, math.nan
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    basis = np.zeros((scores.size, 2, 2))
    basis[:, 1] = np.column_stack([np.ones(scores.size), scores])
    counts, lower = np.column_stack([1 - targets, targets]), np.array([-np.inf, _LEAST_SLOPE])
    offset, slope = fit_bounded_softmax(basis, counts, np.zeros((2, 2)), lower).tolist()
    return offset, slope
