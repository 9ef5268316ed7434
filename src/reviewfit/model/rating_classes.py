"""The ratings that a model tells apart: the label's values, or its deciles above ten values.

A decile that the scale's midpoint runs through is cut there, so that a class is negative or is not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import MOST_CLASSES, label_classes
from reviewfit.io.rows import TRAIN
from reviewfit.scoring.ratings import Rated, Ratings


@dataclass(frozen=True)
class RatingClasses:
    """From the lowest up."""

    values: list[float]  # of a decile, its mean label
    shares: list[float]  # of the training rows
    n_negative: int  # the classes that lie under the midpoint
    edges: list[float]  # between each class and the next
    deciles: bool

    @classmethod
    def trained_on(cls, partition: Partition) -> Self:
        return cls.of(partition.y[partition.part == TRAIN], partition.midpoint)

    @classmethod
    def of(cls, y: Floats, midpoint: float) -> Self:
        labels, counts = np.unique(y, return_counts=True)
        deciles = labels.size > MOST_CLASSES
        uncut = label_classes(labels.repeat(counts))[np.cumsum(counts) - 1]
        member_of = np.unique(uncut + (labels >= midpoint), return_inverse=True)[1]
        sizes = np.bincount(member_of, counts)
        values = np.bincount(member_of, counts * labels) / sizes if deciles else labels
        lasts = np.flatnonzero(np.diff(member_of))
        return cls(
            values=values.tolist(),
            shares=(sizes / y.size).tolist(),
            n_negative=int((values < midpoint).sum()),
            edges=((labels[lasts] + labels[lasts + 1]) / 2).tolist(),
            deciles=deciles,
        )

    def __len__(self) -> int:
        return len(self.values)

    def numbers(self, y: Floats) -> Ints:
        """Each label's class. One that no training row has goes to the nearest."""
        return np.searchsorted(self.edges, y)

    def ratings(self, chances: Floats) -> Ratings:
        """`chances` has a row for each review. A review's sums do not depend on the other rows."""
        expected, negative = (
            np.asarray(sum(own * value for own, value in zip(chances.T, values, strict=True)))
            for values in (self.values, np.arange(len(self)) < self.n_negative)
        )
        return Ratings(
            expected_rating=expected.clip(self.values[0], self.values[-1]),
            likely_rating=np.take(self.values, chances.argmax(axis=1)),
            p_negative=negative.clip(0, 1),
        )

    def rated(self, y: Floats, ratings: Ratings) -> Rated:
        return Rated(y, np.take(self.values, self.numbers(y)) if self.deciles else y, ratings)
