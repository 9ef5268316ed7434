"""Tests and intervals for shares of reviews. Counts may be fractions, once they are discounted."""

from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.scoring.margins import wilson
from reviewfit.themes.groups import ONE_GROUP, Discount, Groupings, effective_number, sums, widest

FEWEST_REVIEWS = 30  # of a segment or a period that is judged


class Side(NamedTuple):
    """One side of some comparisons, with an entry for each."""

    complaints: Floats
    reviews: Floats
    risk: Floats  # in proportion to the complaints that its reviews would have if nothing differed


def p_values(one: Side, other: Side, discounts: list[Discount]) -> Floats:
    """Two-sided, under the discount that leaves the most doubt."""
    from scipy.special import stdtr

    roots = (np.sqrt(_g_statistic(one, other, own.design_effect)) for own in discounts)
    each = [2 * stdtr(own.freedom, -root) for own, root in zip(discounts, roots, strict=True)]
    return np.asarray(np.max(each, axis=0))


def _g_statistic(one: Side, other: Side, design_effect: Floats) -> Floats:
    """With Yates's correction, under which the G-test stays sound for a few complaints.

    The side at more risk for each review counts as so many more reviews.
    """
    from scipy.special import xlogy

    with np.errstate(divide="ignore", invalid="ignore"):
        least = np.minimum(one.risk / one.reviews, other.risk / other.reviews)
        sizes = np.array([one.risk, other.risk]) / least
        counts = np.array([one.complaints, other.complaints])
        table = np.array([counts, sizes - counts]) / design_effect
        expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1))
        table -= np.clip(table - expected, -0.5, 0.5)
        statistic = 2 * xlogy(table, table / expected).sum(axis=(0, 1))
    return np.asarray(np.maximum(np.nan_to_num(statistic), 0))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over all entries that are not NaN."""
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    order = np.argsort(p[tested])
    stepped = p[tested][order] * order.size / np.arange(1, order.size + 1)
    q[tested] = np.minimum.accumulate(stepped[::-1])[::-1][np.argsort(order)]
    return q


def overall_share(complains: Bools, groupings: Groupings) -> tuple[float, float, float]:
    """With the ends of its interval."""
    share, effect = np.array([complains.mean()]), np.ones(1)
    for groups in (own for own in groupings if own is not None):
        if (number := effective_number(np.bincount(groups) * 1.0)) >= ONE_GROUP and complains.var():
            spread = np.square(sums(groups, complains - share)).sum() * number / (number - 1)
            own = np.array([spread / (complains.size * complains.var())])
            effect = np.maximum(effect, widest([Discount(own, np.array([number - 1]))]))
    low, high = wilson(share, complains.size / effect)
    return share.item(), low.item(), high.item()
