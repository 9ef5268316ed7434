"""Tests and intervals for shares of reviews, adjusted for design effects.

A design effect says how much copies and groups of reviews increase the variance of a comparison.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, xlogy

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.intervals import student, wilson

FEWEST_GROUPS = 1.5  # a smaller effective number is a single group, whose variance is unknown


class Groupings(NamedTuple):
    """Each review's group numbers. If the two were merged, one stock phrase could join them all."""

    copies: Ints
    groups: Ints | None = None  # from `split.group`

    @property
    def present(self) -> list[Ints]:
        return [grouping for grouping in self if grouping is not None]


class DesignEffect(NamedTuple):
    """The variances of some comparisons, relative to those of independent reviews."""

    value: Floats
    freedom: Floats  # the degrees of freedom of each variance

    def times(self, factor: Floats) -> "DesignEffect":
        return DesignEffect(self.value * factor, self.freedom)


class Contrasts(Protocol):
    """Weighted sums of cells (segments or periods). The matrices are groups by cells."""

    def sum_of_squares(self, by_group: csr_array) -> Floats:
        """Return, for each contrast, the sum over the groups of its square."""

    def effective_groups(self, risk: csr_array) -> Floats:
        """Return the effective number of groups of each contrast."""


def design_effects(
    complains: Bools, risk: Floats, cell: Ints, groupings: Groupings, contrasts: Contrasts
) -> list[DesignEffect]:
    """Return the design effect of each grouping.

    `risk` is each review's probability of complaining if no cell differed. Copies' residuals are
    taken from it, so that a review pasted many times is no more evidence than a single one. The
    user's groups may be few and large, so their residuals are taken within each cell.
    """

    def variance_ratio(residuals: Floats, groups: Ints) -> Floats:
        by_row = csr_array((residuals, cell, np.arange(cell.size + 1)))
        by_group = csr_array((residuals, (groups, cell)))
        return ratio(contrasts.sum_of_squares(by_group), contrasts.sum_of_squares(by_row))

    effect = np.maximum(variance_ratio(complains - risk, groupings.copies), 1)
    effects = [DesignEffect(effect, np.full(effect.size, np.inf))]
    if groupings.groups is not None:
        residuals = complains - risk * ratio(sum_by(cell, complains), sum_by(cell, risk))[cell]
        count = contrasts.effective_groups(csr_array((risk, (groupings.groups, cell))))
        several = count >= FEWEST_GROUPS
        effect = variance_ratio(residuals, groupings.groups) * ratio(count, (count - 1) * several)
        effects.append(DesignEffect(np.maximum(effect, 1), np.where(several, count - 1, np.inf)))
    return effects


def widest_effect(effects: list[DesignEffect]) -> Floats:
    """Return the design effect that makes a normal interval as wide as the widest t interval."""
    scaled = [value * (student(freedom) / student(np.inf)) ** 2 for value, freedom in effects]
    return np.asarray(np.max(scaled, axis=0))


def effective_number(weights: Floats) -> float:
    """Return Kish's effective number of groups that have these weights."""
    return float(weights.sum() ** 2 / (weights @ weights))


def ratio(dividend: Floats, divisor: Floats) -> Floats:
    """Divide, with 0 where the divisor is not positive."""
    return np.asarray(np.divide(dividend, divisor, out=np.zeros(dividend.size), where=divisor > 0))


def sum_by(index: Ints, values: Floats | Bools, min_length: int = 0) -> Floats:
    return np.asarray(np.bincount(index, values, min_length), float)


def renumber(values: Ints) -> Ints:
    """Number the distinct values from 0, without gaps."""
    return np.unique(values, return_inverse=True)[1]


class Side(NamedTuple):
    """One of the two samples that a test compares. Each array has an entry for each test."""

    complaints: Floats
    reviews: Floats
    risk: Floats  # proportional to the complaints expected if the two sides did not differ


def p_values(first: Side, second: Side, effects: list[DesignEffect]) -> Floats:
    """Return each test's two-sided p-value: the largest that any of the design effects gives."""
    by_effect = [
        2 * stdtr(freedom, -np.sqrt(_g_statistic(first, second, effect)))
        for effect, freedom in effects
    ]
    return np.asarray(np.max(by_effect, axis=0))


def _g_statistic(first: Side, second: Side, design_effect: Floats) -> Floats:
    """Return the G-test's statistic with Yates's correction, which suits small counts.

    The side with the higher risk per review counts as proportionally more reviews.
    """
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
