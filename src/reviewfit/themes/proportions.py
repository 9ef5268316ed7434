"""Tests and intervals for the shares of complaints and their costs, with design effects.

A design effect says how much copies and groups of reviews increase the variance of a comparison.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import stdtr, xlogy

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.evaluation import student, wilson
from reviewfit.themes.findings import FEWEST_REVIEWS

FEWEST_GROUPS = 1.5  # a smaller effective number is a single group, whose variance is unknown
_LEAST_OVERLAP = 0.1
FEWEST_COMPLAINTS = 5
_COLLINEAR = 1e-9  # a column is dropped if the earlier ones leave only this share of its variance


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


def design_effects(
    complains: Bools,
    risk: Floats,
    cell: Ints,
    groupings: Groupings,
    contrasts: csr_array,
    baseline: Floats | float = 0,
) -> list[DesignEffect]:
    """Return the design effect of each grouping, for comparisons of cells (segments or periods).

    A comparison weights the cells by a column of `contrasts`, and subtracts the share `baseline` of
    their total. `risk` is each review's probability of complaining if no cell differed. Copies'
    residuals are taken from it, so that a review pasted many times is no more evidence than a
    single one. The user's groups may be few and large, so their residuals are taken within cells.
    """

    def variance(residuals: Floats, groups: Ints) -> Floats:
        sums, totals = csr_array((residuals, (groups, cell))) @ contrasts, sum_by(groups, residuals)
        squares = (sums * sums).sum(axis=0) - 2 * baseline * (totals @ sums)
        return np.asarray(squares + baseline**2 * (totals @ totals))

    def variance_ratio(residuals: Floats, groups: Ints) -> Floats:
        return ratio(variance(residuals, groups), variance(residuals, np.arange(cell.size)))

    effect = np.maximum(variance_ratio(complains - risk, groupings.copies), 1)
    effects = [DesignEffect(effect, np.full(effect.size, np.inf))]
    if groupings.groups is not None:
        residuals = complains - risk * ratio(sum_by(cell, complains), sum_by(cell, risk))[cell]
        weights = csr_array((risk, (groupings.groups, cell))) @ contrasts.power(2)
        count = ratio(weights.sum(axis=0) ** 2, weights.power(2).sum(axis=0))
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


def p_values(
    first: Side, second: Side, effects: list[DesignEffect], inflation: Floats | float = 1
) -> Floats:
    """Return each test's two-sided p-value: the largest that any effect times `inflation` gives."""
    by_effect = [
        2 * stdtr(freedom, -np.sqrt(_g_statistic(first, second, effect * inflation)))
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


class SegmentShares(NamedTuple):
    """Shares of reviews that complain. Each array is segments by themes."""

    share: Floats
    share_low: Floats
    share_high: Floats
    expected_share: Floats  # the share among all reviews of the same lengths
    q: Floats


def compare_segments(
    complaints: Bools, segment: Ints, strata: Ints, groupings: Groupings
) -> SegmentShares:
    """Test whether each segment differs from the rest, among reviews of the same stratum."""
    reviews, stratum_sizes, by_theme = np.bincount(segment) * 1.0, np.bincount(strata), []
    tested = np.minimum(reviews, segment.size - reviews) >= FEWEST_REVIEWS
    contrasts = eye_array(reviews.size, format="csr")
    # The factor of p (1 − p) in the Mantel-Haenszel variance, for each segment and stratum.
    factors = csr_array((np.ones(segment.size), (segment, strata)))
    size = stratum_sizes[factors.indices]
    factors.data *= (size - factors.data) / np.maximum(size - 1, 1)
    for complains in complaints.T:
        stratum_share = sum_by(strata, complains) / stratum_sizes
        risk = stratum_share[strata]
        inside = Side(sum_by(segment, complains), reviews, sum_by(segment, risk))
        outside = Side(*(values.sum() - values for values in inside))
        risk_share, share = inside.risk / (risk.sum() or 1), inside.complaints / reviews
        effects = design_effects(complains, risk, segment, groupings, contrasts, risk_share)
        # A segment that dominates its strata largely sets its expected share, so it deviates less.
        stratified_variance = factors @ (stratum_share * (1 - stratum_share))
        plain_variance = inside.risk * (1 - risk_share) * (1 - risk.mean())
        overlap = np.clip(ratio(stratified_variance, plain_variance), _LEAST_OVERLAP, 1)
        p = p_values(inside, outside, effects, overlap)
        p[~tested | ~complains.any()] = np.nan
        low, high = wilson(share, reviews / widest_effect(effects))
        by_theme.append([share, low, high, inside.risk / reviews, p])
    shares = SegmentShares(*np.transpose(by_theme, (1, 2, 0)))
    return shares._replace(q=q_values(shares.q))


def estimate_costs(
    y: Floats, complaints: Bools, controls: Floats, segment: Ints, groupings: Groupings
) -> Floats:
    """Regress `y` on `complaints` by least squares. Return each column's (coefficient, low, high).

    Each segment has an intercept. A column gets NaN if it has too few complaints, or is collinear
    with the columns before it. The interval is the widest that any grouping gives.
    """
    reach = float(np.ptp(y)) / 2
    sizes, columns = np.bincount(segment), np.vstack([controls.T, complaints.T, y], dtype=float)
    for column in columns:
        column -= (sum_by(segment, column) / sizes)[segment]
    columns, y = columns[:-1], columns[-1]
    gram = columns @ columns.T
    kept, inverse = _independent_columns(gram), np.zeros_like(gram)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(gram[np.ix_(kept, kept)])
    coefficients, freedom = inverse @ (columns @ y), y.size - sizes.size - len(kept)

    estimates = np.full((len(gram), 3), np.nan)
    if freedom > 0 and y @ y > _COLLINEAR:  # otherwise the segments alone determine the ratings
        residuals = (y - coefficients @ columns) * np.sqrt(y.size / freedom)
        for number in kept:
            influence = inverse[number] @ columns  # each rating's weight in this coefficient
            margins = [_margin(influence, residuals, groups, reach) for groups in groupings.present]
            value, margin = coefficients[number], np.max(margins)
            estimates[number] = value, value - margin, value + margin
    costs = estimates[controls.shape[1] :]
    costs[complaints.sum(axis=0) < FEWEST_COMPLAINTS] = np.nan
    return costs


def _independent_columns(gram: Floats) -> list[int]:
    residual, kept = gram.copy(), []
    for number in range(len(gram)):
        if residual[number, number] > _COLLINEAR * max(gram[number, number], 1):
            residual -= np.outer(residual[number], residual[number]) / residual[number, number]
            kept.append(number)
    return kept


def _margin(influence: Floats, residuals: Floats, groups: Ints, reach: float) -> float:
    """Return a cluster-robust margin of error, by Student's t for the effective group count.

    A few complaints may all have the same rating by chance, and so seem certain. The variance
    therefore includes two further ones, which lie `reach` above and below the others.
    """
    count = effective_number(sum_by(groups, influence**2))
    if count < FEWEST_GROUPS:
        return np.nan
    variance = np.square(sum_by(groups, influence * residuals)).sum() * count / (count - 1)
    unseen = 2 * (influence @ influence * reach) ** 2
    return float(student(count - 1) * np.sqrt(variance + unseen))
