"""Dealing groups of reviews into folds that are alike in size and in their labels."""

import numpy as np

from reviewfit.arrays import Floats, Hashes, Ints

_LARGE = 1 / 20  # of a fold. A larger group is placed by itself
_LEVELS = 10  # steps from the lowest label to the highest: every whole rating gets its own


def stratified_group_folds(random_key: Hashes, y: Floats, side: Ints, folds: int) -> Ints:
    """Give each group (the rows of one key) a fold. However large, it gets one like any other.

    Large groups go first, each to where its classes are scarcest. The others then level the folds,
    one rating after another.
    """
    _, member_of, sizes = np.unique(random_key, return_inverse=True, return_counts=True)
    counts = np.stack([np.bincount(member_of, side == own) for own in (-1, 0, 1)], axis=1)
    fold_of, load = np.empty(sizes.size, np.int64), np.zeros((folds, 3))
    large = sizes > max(_LARGE * y.size / folds, 1)

    # This minimises the rise in the sum of the squared shares that the folds have of each class.
    scarcity = 1 / np.maximum(counts.sum(axis=0), 1) ** 2
    for group in np.flatnonzero(large)[np.argsort(-sizes[large], kind="stable")]:
        fold_of[group] = np.lexsort((load.sum(axis=1), load @ (scarcity * counts[group])))[0]
        load[fold_of[group]] += counts[group]

    level = np.round(_LEVELS * (y - y.min()) / np.ptp(y))
    strata = 3 * (np.bincount(member_of, level) // sizes).astype(int) + counts.argmax(axis=1)
    for stratum in np.unique(strata[~large]):
        groups = np.flatnonzero(~large & (strata == stratum))
        quotas = _levelling(load[:, stratum % 3], sizes[groups].sum())
        middles = np.cumsum(sizes[groups]) - sizes[groups] / 2
        fold_of[groups] = np.searchsorted(np.cumsum(quotas)[:-1], middles, side="right")
        np.add.at(load, fold_of[groups], counts[groups])
    return np.asarray(fold_of[member_of])


def _levelling(loads: Floats, amount: float) -> Floats:
    """How much of the amount each fold takes, if it fills the emptiest first, as water does."""
    surface = ((np.cumsum(np.sort(loads)) + amount) / np.arange(1, loads.size + 1)).min()
    return np.asarray(np.maximum(surface - loads, 0))
