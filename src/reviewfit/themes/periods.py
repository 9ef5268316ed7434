"""Find changes and trends in complaints over time, adjusted for review lengths and segments.

A review complains with probability 1 − exp(−rate). The rate is its period's level times its
exposure, which is a factor for its length times one for its segment. This model is exact if
clauses complain independently, and it stays below 1 for a common theme. With one stratum of length
and one segment, it gives the plain shares.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.evaluation import wilson
from reviewfit.themes import proportions
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import FEWEST_REVIEWS, FINDING_Q, Trend
from reviewfit.themes.proportions import Groupings, Side, ratio, renumber, sum_by

_SMALLEST_SEGMENT = 10  # smaller segments share one factor, as separate factors would fit noise
_WIDEST_INTERVAL = 0.5  # an adjusted share with a wider interval is not reported
_MOST_SWEEPS, _TOLERANCE = 200, 1e-5
_FEWEST_TO_ADJUST = 20  # complaints in the two periods that are compared
_EXPOSURE_BINS = 200
_GROWTH = 1.6  # each run of periods that is tested is about this much longer than the last
_OPPOSED = 1.645  # a z of this size in a shorter run rules out the opposite trend in a longer one


class PeriodShares(NamedTuple):
    """Shares of reviews that complain. Each array is periods by themes, or one theme's column."""

    share: Floats  # if the period had the lengths and segments of all periods together
    low: Floats
    high: Floats
    effective_reviews: Floats  # how many independent reviews would give as precise a trend
    change: Floats
    change_low: Floats
    change_high: Floats
    q: Floats


def compare_periods(
    complaints: Bools, period: Ints, strata: Ints, segment: Ints, groupings: Groupings
) -> PeriodShares:
    """Compare each period with the previous one that is large enough. Period -1 means no date."""
    reviews = np.bincount(period[period >= 0])
    tested = np.flatnonzero(reviews >= FEWEST_REVIEWS)
    rows = np.isin(period, tested)
    table = np.full((len(PeriodShares._fields), reviews.size, complaints.shape[1]), np.nan)
    pooled = np.where(np.bincount(segment)[segment] >= _SMALLEST_SEGMENT, segment, -1)
    periods, lengths, segments = (renumber(values[rows]) for values in (period, strata, pooled))
    groupings = Groupings(*(grouping[rows] for grouping in groupings.present))
    for theme, complains in enumerate(complaints.T):
        if tested.size > 1 and complains[rows].any():
            column = _theme_shares(complains[rows], periods, lengths, segments, groupings)
            table[:, tested, theme] = column
    shares = PeriodShares(*table)
    return shares._replace(q=proportions.q_values(shares.q))


def _theme_shares(
    complains: Bools, period: Ints, strata: Ints, segment: Ints, groupings: Groupings
) -> PeriodShares:
    """Return one theme's column, with p-values in the field `q`."""
    level, exposure = _fit_rates(complains, period, [strata, segment])
    counts, reviews = sum_by(period, complains), np.bincount(period) * 1.0
    period_exposure, share = sum_by(period, exposure), counts / reviews
    risk = _probability(exposure * (level @ period_exposure / period_exposure.sum()))
    period_risk, identity = sum_by(period, risk), np.eye(reviews.size)
    # Contrast each period with the previous one, then with the mean of all, and last take a slope.
    from_mean = identity - (period_risk / period_risk.sum())[:, None]
    slope = period_risk * (np.arange(reviews.size) @ from_mean)
    contrasts = np.c_[np.diff(identity), from_mean, slope]
    inflation = _variance_inflation(risk, period, strata, segment, contrasts)
    step_inflation, level_inflation, slope_inflation = np.split(inflation, [reviews.size - 1, -1])
    steps = csr_array(np.diff(np.diag(ratio(np.ones(reviews.size), period_risk))))
    effects = proportions.design_effects(complains, risk, period, groupings, steps)

    # Map the ends of a raw share's interval to levels, and those levels to adjusted shares.
    scale = np.where(counts > 0, ratio(level, _rate(share)), ratio(reviews, period_exposure))
    bins = np.arange(exposure.size) * _EXPOSURE_BINS // exposure.size  # quantiles of the exposure
    weights = np.bincount(bins) / bins.size
    exposures = ratio(sum_by(bins, np.sort(exposure)), np.bincount(bins) * 1.0)

    def adjusted_share(levels: Floats) -> Floats:
        return np.asarray(_probability(np.outer(levels, exposures)) @ weights)

    def margins(span: slice, effect: Floats) -> list[Floats]:
        ends = wilson(share[span], reviews[span] / effect)
        return [np.abs(adjusted_share(scale[span] * _rate(end)) - adjusted[span]) for end in ends]

    adjusted, widest = adjusted_share(level), proportions.widest_effect(effects)
    effect = np.r_[widest[0], widest]
    below, above = margins(np.s_[:], effect * level_inflation)
    earlier_below, earlier_above = margins(np.s_[:-1], widest * step_inflation)
    later_below, later_above = margins(np.s_[1:], widest * step_inflation)
    change = np.diff(adjusted)
    low = change - np.hypot(later_below, earlier_above)  # Newcombe's interval
    high = change + np.hypot(later_above, earlier_below)
    later, earlier = _sides(level, exposure, period, counts, reviews)
    p = proportions.p_values(later, earlier, effects, step_inflation)
    # A few complaints cannot determine the factors, so the plain shares must differ as well.
    later, earlier = (side._replace(risk=side.reviews) for side in (later, earlier))
    plain_p = proportions.p_values(later, earlier, effects)
    p = np.where(counts[1:] + counts[:-1] < _FEWEST_TO_ADJUST, np.maximum(p, plain_p), p)

    shown = (below + above < _WIDEST_INTERVAL) & (period_exposure > 0)
    effective = period_risk / risk.mean() / effect / np.maximum(level_inflation, slope_inflation)
    levels = [adjusted, adjusted - below, adjusted + above, effective]
    shares = np.where(shown, levels, np.nan)
    changes = np.where(shown[1:] & shown[:-1], [change, low, high, p], np.nan)
    return PeriodShares(*shares, *np.pad(changes, ((0, 0), (1, 0)), constant_values=np.nan))


def _probability(rate: Floats) -> Floats:
    return np.asarray(-np.expm1(-rate))


def _rate(probability: Floats) -> Floats:
    return np.asarray(-np.log1p(-np.minimum(probability, 1 - 1e-6)))


def _fit_rates(complains: Bools, period: Ints, controls: Sequence[Ints]) -> tuple[Floats, Floats]:
    """Return each period's level and each review's exposure, fitted by maximum likelihood.

    Each sweep rakes the factors to the expected numbers of complaining clauses.
    """
    rows, exposure = np.flatnonzero(complains), np.full(period.size, complains.mean())
    n_periods, *sizes = (int(values.max()) + 1 for values in (period, *controls))
    level = _rate(sum_by(period, complains) / np.bincount(period)) / complains.mean()
    for _ in range(_MOST_SWEEPS):
        review_level = level[period]
        rates = review_level[rows] * exposure[rows]
        clauses = rates / _probability(rates)  # the expected number, if there is at least one
        for control, size in zip(controls, sizes, strict=True):
            target = sum_by(control[rows], clauses, size)
            exposure *= ratio(target, sum_by(control, exposure * review_level))[control]
        previous = level
        level = ratio(sum_by(period[rows], clauses, n_periods), sum_by(period, exposure))
        if np.abs(level - previous).max() < _TOLERANCE:
            break
    return level, exposure


def _variance_inflation(
    risk: Floats, period: Ints, strata: Ints, segment: Ints, contrasts: Floats
) -> Floats:
    """Return the factor by which fitting the strata and segments raises each contrast's variance.

    A contrast is a column of weights for the periods' log levels.
    """
    periods = len(contrasts)
    parameters, risk_twice = np.r_[period, periods + strata], np.tile(risk, 2)
    size = int(parameters.max()) + 1
    cross = sum_by(period * size + periods + strata, risk, size * size).reshape(size, size)
    information = cross + cross.T + np.diag(sum_by(parameters, risk_twice) + 1e-6)
    by_segment = csr_array((risk_twice, (np.tile(segment, 2), parameters)))
    segment_weight = ratio(np.ones(by_segment.shape[0]), sum_by(segment, risk))
    information -= ((by_segment.T * segment_weight) @ by_segment).toarray()
    padded = np.pad(contrasts, ((0, size - periods), (0, 0)))
    variances = (padded * np.linalg.solve(information, padded)).sum(axis=0)
    without_controls = (1 / (sum_by(period, risk) + 1e-6)) @ contrasts**2
    return np.asarray(np.maximum(ratio(variances, without_controls), 1))


def _sides(
    level: Floats, exposure: Floats, period: Ints, counts: Floats, reviews: Floats
) -> tuple[Side, Side]:
    """Return the later and the earlier period of each step, with risks at their pooled level."""
    total = sum_by(period, exposure)
    expected = level * total
    pooled = ratio(expected[1:] + expected[:-1], total[1:] + total[:-1])
    later_risk = sum_by(period, _probability(exposure * np.r_[0, pooled][period]))[1:]
    earlier_risk = sum_by(period, _probability(exposure * np.r_[pooled, 0][period]))[:-1]
    return Side(counts[1:], reviews[1:], later_risk), Side(counts[:-1], reviews[:-1], earlier_risk)


def find_trends(
    complaints: Bools, periods: Division, strata: Ints, segment: Ints, groupings: Groupings
) -> list[Trend]:
    """Return each theme's most recent rise or fall that lasts until the latest period."""
    block, names = periods.blocks()
    shares = compare_periods(complaints, block, strata, segment, groupings)
    trends = []
    for share, reviews in zip(shares.share.T, shares.effective_reviews.T, strict=True):
        if (known := np.flatnonzero(~np.isnan(share))).size < 2:
            trends.append(Trend())
            continue
        length, p = _latest_trend(share[known], reviews[known])
        first, last = known[-length], known[-1]
        trends.append(Trend(p, names[first], float(share[first]), names[last], float(share[last])))
    q = proportions.q_values(np.array([trend.q for trend in trends]))
    return [trend._replace(q=value) for trend, value in zip(trends, q.tolist(), strict=True)]


def _latest_trend(share: Floats, reviews: Floats) -> tuple[int, float]:
    """Return the length of the run that has the latest trend, and its Bonferroni p-value.

    That is the shortest run with a significant slope, extended while the evidence grows.
    """
    lengths = np.unique(np.minimum(np.round(2 * _GROWTH ** np.arange(20)), share.size)).astype(int)
    z = np.array([_slope(share[-length:], reviews[-length:]) for length in lengths])
    strength = np.abs(z)
    for number, length in enumerate(lengths):
        # The latest share must agree with the slope, so that a chart shows the same direction.
        earlier = np.array([share[-length], np.average(share[-length:], weights=reviews[-length:])])
        sign = np.sign(z[number])
        if (sign * (share[-1] - earlier) <= 0).any() or (sign * z[:number] < -_OPPOSED).any():
            strength[number] = 0
    p = np.minimum(2 * ndtr(-strength) * lengths.size, 1)
    if not (p < FINDING_Q).any():
        return share.size, float(p.min())
    best = int(np.argmax(p < FINDING_Q))
    while best + 1 < lengths.size and strength[best + 1] > strength[best]:
        best += 1
    return int(lengths[best]), float(p[best])


def _slope(share: Floats, reviews: Floats) -> float:
    """Return the z of the Cochran-Armitage test for a trend, with a continuity correction."""
    steps, mean = np.arange(share.size), np.average(share, weights=reviews)
    centred = steps - np.average(steps, weights=reviews)
    total, variance = (reviews * share) @ centred, mean * (1 - mean) * (reviews @ centred**2)
    return float((total - np.clip(total, -0.5, 0.5)) / np.sqrt(max(float(variance), 1e-12)))
