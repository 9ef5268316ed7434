"""What a model learns from the validation rows about its own scores."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import VALIDATION
from reviewfit.model.rating_classes import RatingClasses
from reviewfit.model.rating_map import RatingMap
from reviewfit.scoring.intervals import effective_size
from reviewfit.scoring.ratings import Ratings

_MOST_KEPT = 200


@dataclass(frozen=True)
class Calibration:
    """Without validation rows, or with scores that are not finite, it has only the classes."""

    classes: RatingClasses
    rating_map: RatingMap | None = None  # a multinomial model needs none
    # Of the negative validation rows, ascending; or of many, the highest of each half percent.
    negative_scores: list[float] = field(default_factory=list)
    negatives: int = 0  # how many such rows there were
    independent_negatives: float = 0.0  # what they are worth, as a group's rows may be copies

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


def _rank(share: float, count: int) -> int:
    return max(math.ceil(round(share * count, 9)), 1)
