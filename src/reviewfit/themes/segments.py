"""Test whether a segment has more or fewer complaints than the rest, at equal review lengths."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.intervals import wilson
from reviewfit.themes import proportions
from reviewfit.themes.findings import FEWEST_REVIEWS
from reviewfit.themes.proportions import Groupings, Side, ratio, sum_by

_LEAST_OVERLAP = 0.1


class SegmentShares(NamedTuple):
    """Shares of reviews that complain. Each array is segments by themes."""

    share: Floats
    share_low: Floats
    share_high: Floats
    expected_share: Floats  # the share among all reviews of the same lengths
    q: Floats


@dataclass(frozen=True)
class _SegmentContrasts:
    """The `Contrasts` of each segment with all the others."""

    risk_share: Floats  # each segment's share of the total risk

    def sum_of_squares(self, by_group: csr_array) -> Floats:
        totals = by_group.sum(axis=1)
        squares = (by_group * by_group).sum(axis=0) - 2 * self.risk_share * (totals @ by_group)
        return np.asarray(squares + self.risk_share**2 * (totals @ totals))

    def effective_groups(self, risk: csr_array) -> Floats:
        """Count only the groups within the segment, which is usually the smaller side."""
        return ratio(risk.sum(axis=0) ** 2, (risk * risk).sum(axis=0))


def compare_segments(
    complaints: Bools, segment: Ints, strata: Ints, groupings: Groupings
) -> SegmentShares:
    reviews, stratum_sizes, by_theme = np.bincount(segment) * 1.0, np.bincount(strata), []
    tested = np.minimum(reviews, segment.size - reviews) >= FEWEST_REVIEWS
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
        contrasts = _SegmentContrasts(risk_share)
        effects = proportions.design_effects(complains, risk, segment, groupings, contrasts)
        # A segment that dominates its strata largely sets its expected share, so it deviates less.
        stratified_variance = factors @ (stratum_share * (1 - stratum_share))
        plain_variance = inside.risk * (1 - risk_share) * (1 - risk.mean())
        overlap = np.clip(ratio(stratified_variance, plain_variance), _LEAST_OVERLAP, 1)
        p = proportions.p_values(inside, outside, [effect.times(overlap) for effect in effects])
        p[~tested | ~complains.any()] = np.nan
        low, high = wilson(share, reviews / proportions.widest_effect(effects))
        by_theme.append([share, low, high, inside.risk / reviews, p])
    shares = SegmentShares(*np.transpose(by_theme, (1, 2, 0)))
    return shares._replace(q=proportions.q_values(shares.q))
