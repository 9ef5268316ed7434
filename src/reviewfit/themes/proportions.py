"""Tests and intervals for shares of reviews. Counts may be fractions, once they are discounted."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.scoring.intervals import LEVEL

_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


class Side(NamedTuple):
    """One side of some comparisons, with an entry for each."""

    complaints: Floats
    reviews: Floats
    risk: Floats  # in proportion to the complaints that its reviews would have if nothing differed


def p_values(one: Side, other: Side, design_effect: Floats) -> Floats:
    """Two-sided, by the G-test with Yates's correction, which stays sound for a few complaints.

    The side at more risk for each review counts as so many more reviews.
    """
    from scipy.special import chdtrc, xlogy

    with np.errstate(divide="ignore", invalid="ignore"):
        least = np.minimum(one.risk / one.reviews, other.risk / other.reviews)
        sizes = np.array([one.risk, other.risk]) / least
        counts = np.array([one.complaints, other.complaints])
        table = np.array([counts, sizes - counts]) / design_effect
        expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1))
        table -= np.clip(table - expected, -0.5, 0.5)
        statistic = 2 * xlogy(table, table / expected).sum(axis=(0, 1))
    return np.asarray(chdtrc(1, np.maximum(np.nan_to_num(statistic), 0)))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over all entries that are not NaN."""
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    order = np.argsort(p[tested])
    stepped = p[tested][order] * order.size / np.arange(1, order.size + 1)
    q[tested] = np.minimum.accumulate(stepped[::-1])[::-1][np.argsort(order)]
    return q


def wilson(share: Floats, reviews: Floats) -> tuple[Floats, Floats]:
    pull = _Z**2 / reviews
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.maximum(middle - margin, 0) / (1 + pull), np.minimum(
        (middle + margin) / (1 + pull), 1
    )


def overall_share(complains: Floats, groupings: Sequence[Ints]) -> tuple[float, float, float]:
    """With the ends of its interval."""
    share = complains.mean(keepdims=True)
    sums = (np.bincount(groups, complains - share) for groups in groupings)
    effect = max(1.0, *(float(own @ own / (complains.size * complains.var() or 1)) for own in sums))
    low, high = wilson(share, np.array(complains.size / effect))
    return share.item(), low.item(), high.item()
