"""What choosing and splitting know of each review.

Every choice follows hashes of the seed and of the reviews themselves, never the order of the rows.
"""

from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints


@dataclass(frozen=True)
class Reviews:
    """One entry for each row that was read."""

    y: Floats
    side: Ints  # 1 positive, -1 negative, 0 neutral
    key: Hashes  # of the text
    length: Ints
    group: Ints  # the user's; -1 where there is none
    time: Floats
    supplied: Ints  # the part that the corpus assigns, or NO_PART
    fold: Ints  # the one that a column assigns, or -1


def mix(*values: Hashes | int) -> Hashes:
    """A well-spread hash of several 64-bit values."""
    mixed = np.zeros(1, np.uint64)
    for value in values:
        mixed = (mixed ^ np.asarray(value, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def identities(reviews: Reviews, kept: Bools) -> Hashes:
    """A hash for each row. Rows alike in text and label are numbered, so that no two are equal."""
    alike = mix(reviews.key, np.where(kept, reviews.y, np.inf).view(np.uint64))
    order = np.argsort(alike)
    assigned = (reviews.group, reviews.supplied, reviews.fold)
    if np.isfinite(reviews.time).any() or any(own.max() >= 0 for own in assigned):
        order = np.lexsort((reviews.fold, reviews.supplied, reviews.time, reviews.group, alike))
    starts = np.flatnonzero(np.r_[True, np.diff(alike[order]) != 0])
    occurrence = np.empty(order.size, np.uint64)
    occurrence[order] = np.arange(order.size) - np.repeat(
        starts, np.diff(np.r_[starts, order.size])
    )
    return mix(alike, occurrence)


def least_in_group(values: Hashes, groups: Ints) -> Hashes:
    """For each row, the least value in its group."""
    groups = groups - groups.min()
    least = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, groups, values)
    return np.asarray(least[groups])


def group_or_alone(group: Ints) -> Ints:
    """A review without a group is a group of its own."""
    return np.where(group >= 0, group, -1 - np.arange(group.size))
