"""The properties of reviews that sampling and splitting use.

Every random choice comes from hashes of the seed and the reviews, never from the order of the rows.
"""

from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints


@dataclass(frozen=True)
class Reviews:
    """Arrays with one entry for each row that was read."""

    y: Floats
    side: Ints  # 1 positive, -1 negative, 0 neutral
    key: Hashes  # a hash of the text
    length: Ints
    group: Ints  # from `split.group`, or -1
    time: Floats
    supplied: Ints  # the part that the corpus assigns, or NO_PART
    fold: Ints  # the fold that a column assigns, or -1


def mix(*values: Hashes | int) -> Hashes:
    """Return a hash of several 64-bit values."""
    mixed = np.zeros(1, np.uint64)
    for value in values:
        mixed = (mixed ^ np.asarray(value, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def row_hashes(reviews: Reviews, kept: Bools) -> Hashes:
    """Return a distinct hash for each row, by numbering the rows with equal text and label."""
    content = mix(reviews.key, np.where(kept, reviews.y, np.inf).view(np.uint64))
    assigned = (reviews.group, reviews.supplied, reviews.fold)
    if np.isfinite(reviews.time).any() or any(values.max() >= 0 for values in assigned):
        order = np.lexsort((reviews.fold, reviews.supplied, reviews.time, reviews.group, content))
    else:
        order = np.argsort(content)
    run_starts = np.flatnonzero(np.r_[True, np.diff(content[order]) != 0])
    run_sizes = np.diff(np.r_[run_starts, order.size])
    occurrence = np.empty(order.size, np.uint64)
    occurrence[order] = np.arange(order.size) - np.repeat(run_starts, run_sizes)
    return mix(content, occurrence)


def least_in_group(values: Hashes, groups: Ints) -> Hashes:
    """Return, for each row, the smallest value in the row's group."""
    groups = groups - groups.min()
    least = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, groups, values)
    return np.asarray(least[groups])


def group_or_alone(group: Ints) -> Ints:
    """Return the group numbers, with a separate negative one for each review without a group."""
    return np.where(group >= 0, group, -1 - np.arange(group.size))
