"""Whether segments differ in their complaints, and whether one period does from the one before.

A longer review complains of more. So reviews are compared within strata of like length. Each
function gives a column for each theme, and a row for each segment or period.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.themes.proportions import Side, p_values, q_values, wilson

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEWEST_REVIEWS = 30  # of a segment or a period that is judged
_MOST_SWEEPS, _SETTLED = 200, 1e-5
_CONFOUNDED = 100  # times the plain variance, from which a change cannot be told from its controls


class SegmentShares(NamedTuple):
    share: Floats
    share_low: Floats
    share_high: Floats
    expected_share: Floats  # of all reviews of the same lengths
    q: Floats


class PeriodShares(NamedTuple):
    share: Floats
    adjusted_share: Floats  # if the period had the lengths and segments of all periods together
    adjusted_low: Floats
    adjusted_high: Floats
    change: Floats
    change_low: Floats
    change_high: Floats
    q: Floats


def length_strata(tokens: Ints, sentences: Ints) -> Ints:
    """Reviews of one stratum are within about 40% in tokens, and 20% in sentences."""
    steps = (np.log2(np.maximum(size, 1)) for size in (tokens, sentences))
    coarse, fine = (np.floor(n * own).astype(int) for n, own in zip((2, 4), steps, strict=True))
    return numbered(coarse * 256 + fine)


def numbered(values: Ints) -> Ints:
    """From 0, without gaps."""
    return np.unique(values, return_inverse=True)[1]


def compare_segments(
    complaints: Bools, segment: Ints, strata: Ints, groupings: Sequence[Ints]
) -> SegmentShares:
    """Each segment against all others."""
    reviews, columns = np.bincount(segment) * 1.0, []
    judged = np.minimum(reviews, segment.size - reviews) >= FEWEST_REVIEWS
    for complains in complaints.T:
        risk = (_sums(strata, complains) / np.bincount(strata))[strata]
        own = Side(_sums(segment, complains), reviews, _sums(segment, risk))
        others = Side(*(values.sum() - values for values in own))
        part = own.risk / (risk.sum() or 1)

        def variance(sums: "csr_array", part: Floats = part) -> Floats:
            totals = sums.sum(axis=1)
            mixed = (sums * sums).sum(axis=0) - 2 * part * (totals @ sums)
            # A segment that is one group has no spread between groups to be judged by.
            return np.where((sums != 0).sum(axis=0) > 1, mixed + part**2 * (totals @ totals), 0)

        effect = _design_effect(complains - risk, segment, groupings, variance)
        p = np.where(judged & complains.any(), p_values(own, others, effect), np.nan)
        share = own.complaints / reviews
        columns.append([share, *wilson(share, reviews / effect), own.risk / reviews, p])
    found = SegmentShares(*np.transpose(columns, (1, 2, 0)))
    return found._replace(q=q_values(found.q))


def compare_periods(
    complaints: Bools, period: Ints, strata: Ints, segment: Ints, groupings: Sequence[Ints]
) -> PeriodShares:
    """Each period against the last one before it that is large enough to judge."""
    reviews = np.bincount(period)
    judged = np.flatnonzero(reviews >= FEWEST_REVIEWS)
    found = PeriodShares(
        *np.full((len(PeriodShares._fields), reviews.size, complaints.shape[1]), np.nan)
    )
    rows = np.isin(period, judged)
    factors = [numbered(own[rows]) for own in (period, strata, segment)]
    for theme, complains in enumerate(complaints.T):
        found.share[:, theme] = _sums(period, complains) / reviews
        if judged.size > 1 and complains[rows].any():
            estimates = _changes(complains[rows], factors, [groups[rows] for groups in groupings])
            for values, own in zip(found[1:], estimates, strict=True):
                values[judged[-own.size :], theme] = own
    return found._replace(q=q_values(found.q))


def _changes(complains: Bools, factors: list[Ints], groupings: Sequence[Ints]) -> list[Floats]:
    """The fields of `PeriodShares` after `share`, with p for q. The first period has no change."""
    period, risk = factors[0], _risk(complains, factors)
    whole = Side(_sums(period, complains), np.bincount(period) * 1.0, _sums(period, risk))
    before, after = (Side(*(own[part] for own in whole)) for part in (np.s_[:-1], np.s_[1:]))
    weight = _ratio(np.ones(whole.risk.size), whole.risk)

    def variance(sums: "csr_array") -> Floats:
        differences = sums[:, 1:] * weight[1:] - sums[:, :-1] * weight[:-1]
        return np.asarray((differences * differences).sum(axis=0))

    inflation = _inflation(risk, factors)
    effect = inflation * _design_effect(complains - risk, period, groupings, variance)
    scale = risk.mean() * whole.reviews * weight
    adjusted = scale * whole.complaints / whole.reviews

    def reach(side: Side, scale: Floats) -> list[Floats]:
        share = side.complaints / side.reviews
        return [scale * (end - share) for end in wilson(share, side.reviews / effect)]

    # Newcombe's interval for the difference of two shares.
    (old_down, old_up), (down, up) = reach(before, scale[:-1]), reach(after, scale[1:])
    change = np.diff(adjusted)
    found = [change, change - np.hypot(down, old_up), change + np.hypot(up, old_down)]
    found.append(p_values(after, before, effect))
    known = (inflation < _CONFOUNDED) & (before.risk > 0) & (after.risk > 0)
    shown = np.r_[known, False] | np.r_[False, known]
    below, above = np.r_[old_down[0], down], np.r_[old_up[0], up]
    levels = (np.minimum(adjusted + own, 1) for own in (0, below, above))
    return [
        *(np.where(shown, own, np.nan) for own in levels),
        *(np.where(known, own, np.nan) for own in found),
    ]


def _risk(complains: Bools, factors: list[Ints]) -> Floats:
    """Each review's chance to complain, but for the first factor, scaled to the complaints in all.

    The chance is a product of a term for each factor: a log-linear model, which raking fits.
    """
    observed = [_sums(factor, complains) for factor in factors]
    risk = np.ones(complains.size)
    level: Floats = np.ones(observed[0].size)
    for _ in range(_MOST_SWEEPS):
        each = level[factors[0]]
        for factor, wanted in zip(factors[1:], observed[1:], strict=True):
            risk *= _ratio(wanted, _sums(factor, risk * each))[factor]
        level, before = _ratio(observed[0], _sums(factors[0], risk)), level
        if np.abs(level - before).max() < _SETTLED:
            break
    return np.asarray(risk * complains.sum() / risk.sum())


def _inflation(risk: Floats, factors: list[Ints]) -> Floats:
    """By how much the variance of each change grows, as lengths and segments are fitted too."""
    from scipy.sparse import csr_array

    period, strata, segment = factors
    periods, total = int(period.max()) + 1, _sums(period, risk)
    levels, both = np.r_[period, periods + strata], np.tile(risk, 2)
    size = int(levels.max()) + 1
    cross = np.bincount(period * size + periods + strata, risk, size * size).reshape(size, size)
    information = cross + cross.T + np.diag(_sums(levels, both) + 1e-6)
    by_segment = csr_array((both, (np.tile(segment, 2), levels)))
    within = _ratio(np.ones(by_segment.shape[0]), _sums(segment, risk))
    information -= ((by_segment.T * within) @ by_segment).toarray()
    contrasts = np.diff(np.eye(size)[:, :periods])
    variances = (contrasts * np.linalg.solve(information, contrasts)).sum(axis=0)
    plain_precision = _ratio(total[1:] * total[:-1], total[1:] + total[:-1])
    return np.asarray(np.maximum(variances * plain_precision, 1))


def _design_effect(
    residuals: Floats,
    cell: Ints,
    groupings: Sequence[Ints],
    variance: Callable[["csr_array"], Floats],
) -> Floats:
    """By how much groups raise each comparison's variance above that of separate reviews.

    `variance` takes the sums of the residuals, by group and by segment or period.
    """
    from scipy.sparse import csr_array

    separate, *grouped = (
        variance(csr_array((residuals, (groups, cell))))
        for groups in (np.arange(cell.size), *groupings)
    )
    return np.maximum(_ratio(np.max(grouped, axis=0), separate), 1)


def _sums(level: Ints, values: Floats | Bools) -> Floats:
    return np.asarray(np.bincount(level, values), float)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where nothing is below."""
    return np.asarray(np.divide(above, below, out=np.zeros(above.size), where=below > 0))
