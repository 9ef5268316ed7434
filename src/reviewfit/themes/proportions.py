"""Tests and intervals for shares of reviews, adjusted for design effects."""

from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.scoring.margins import wilson
from reviewfit.themes.groups import (
    FEWEST_GROUPS,
    DesignEffect,
    Groupings,
    effective_number,
    sum_by,
    widest_effect,
)

FEWEST_REVIEWS = 30  # a smaller segment or period is not tested


class Side(NamedTuple):
    """One of the two samples that a test compares. Each array has an entry for each test."""

    complaints: Floats
    reviews: Floats
    risk: Floats  # proportional to the complaints expected if the two sides did not differ


def p_values(first: Side, second: Side, effects: list[DesignEffect]) -> Floats:
    """Return each test's two-sided p-value: the largest that any of the design effects gives."""
    from scipy.special import stdtr

    by_effect = [
        2 * stdtr(freedom, -np.sqrt(_g_statistic(first, second, effect)))
        for effect, freedom in effects
    ]
    return np.asarray(np.max(by_effect, axis=0))


def _g_statistic(first: Side, second: Side, design_effect: Floats) -> Floats:
    """Return the G-test's statistic with Yates's correction, which suits small counts.

    The side with the higher risk per review counts as proportionally more reviews.
    """
    from scipy.special import xlogy

    with np.errstate(divide="ignore", invalid="ignore"):
        lower_risk = np.minimum(first.risk / first.reviews, second.risk / second.reviews)
        sizes = np.array([first.risk, second.risk]) / lower_risk
        counts = np.array([first.complaints, second.complaints])
        table = np.array([counts, sizes - counts]) / design_effect
        expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1))
        table -= np.clip(table - expected, -0.5, 0.5)
        statistic = 2 * xlogy(table, table / expected).sum(axis=(0, 1))
    return np.asarray(np.maximum(np.nan_to_num(statistic), 0))


def q_values(p: Floats) -> Floats:
    """Return the Benjamini-Hochberg q-values, over all entries that are not NaN."""
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    order = np.argsort(p[tested])
    scaled = p[tested][order] * order.size / np.arange(1, order.size + 1)
    q[tested] = np.minimum.accumulate(scaled[::-1])[::-1][np.argsort(order)]
    return q


def overall_share(complains: Bools, groupings: Groupings) -> tuple[float, float, float]:
    """Return the share of reviews that complain, and the ends of its Wilson interval."""
    share, effects = np.array([complains.mean()]), [DesignEffect(np.ones(1), np.array([np.inf]))]
    for groups in groupings.present:
        count = effective_number(np.bincount(groups) * 1.0)
        if count >= FEWEST_GROUPS and complains.var():
            variance = np.square(sum_by(groups, complains - share)).sum() * count / (count - 1)
            effect = variance / (complains.size * complains.var())
            effects.append(DesignEffect(np.array([effect]), np.array([count - 1])))
    low, high = wilson(share, complains.size / widest_effect(effects))
    return share.item(), low.item(), high.item()
