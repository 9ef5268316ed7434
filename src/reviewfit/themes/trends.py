"""Find each theme's most recent trend: a rise or a fall that lasts until the latest period."""

import numpy as np
from scipy.special import ndtr

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import FINDING_Q, Trend
from reviewfit.themes.periods import compare_periods
from reviewfit.themes.proportions import Groupings, q_values

_GROWTH = 1.6  # each run of periods that is tested is about this much longer than the last
_OPPOSED = 1.645  # a z of this size in a shorter run rules out the opposite trend in a longer one


def find_trends(
    complaints: Bools, periods: Division, strata: Ints, segment: Ints, groupings: Groupings
) -> list[Trend]:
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
    q = q_values(np.array([trend.q for trend in trends]))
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
