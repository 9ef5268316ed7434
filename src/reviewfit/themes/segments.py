"""Whether a segment draws more or fewer complaints than the others, at like lengths of review."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.margins import wilson
from reviewfit.themes.groups import Groupings, discounts, ratio, sums, widest
from reviewfit.themes.proportions import FEWEST_REVIEWS, Side, p_values, q_values

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAST_OVERLAP = 0.1


class SegmentShares(NamedTuple):
    """Each has a row for each segment, and a column for each theme."""

    share: Floats
    share_low: Floats
    share_high: Floats
    expected_share: Floats  # of all reviews of the same lengths
    q: Floats


@dataclass(frozen=True)
class _AgainstTheRest:
    part: Floats  # each segment's share of the risk

    def squares(self, by_group: "csr_array") -> Floats:
        totals = by_group.sum(axis=1)
        mixed = (by_group * by_group).sum(axis=0) - 2 * self.part * (totals @ by_group)
        return np.asarray(mixed + self.part**2 * (totals @ totals))

    def effective_groups(self, risk: "csr_array") -> Floats:
        """Its own, which are mostly the fewer."""
        return ratio(risk.sum(axis=0) ** 2, (risk * risk).sum(axis=0))


def compare_segments(
    complaints: Bools, segment: Ints, strata: Ints, groupings: Groupings
) -> SegmentShares:
    from scipy.sparse import csr_array

    reviews, stratum_sizes, columns = np.bincount(segment) * 1.0, np.bincount(strata), []
    judged = np.minimum(reviews, segment.size - reviews) >= FEWEST_REVIEWS
    # By segment and stratum, what Mantel and Haenszel's variance multiplies p (1 − p) by.
    pairs = csr_array((np.ones(segment.size), (segment, strata)))
    size = stratum_sizes[pairs.indices]
    pairs.data *= (size - pairs.data) / np.maximum(size - 1, 1)
    for complains in complaints.T:
        usual = sums(strata, complains) / stratum_sizes
        own = Side(sums(segment, complains), reviews, sums(segment, risk := usual[strata]))
        others = Side(*(values.sum() - values for values in own))
        part, share = own.risk / (risk.sum() or 1), own.complaints / reviews
        discounted = discounts(complains, risk, segment, groupings, _AgainstTheRest(part))
        # A segment with lengths of its own sets much of its own expectation, and strays less.
        overlap = ratio(pairs @ (usual * (1 - usual)), own.risk * (1 - part) * (1 - risk.mean()))
        overlap = np.clip(overlap, _LEAST_OVERLAP, 1)
        p = p_values(own, others, [discount.times(overlap) for discount in discounted])
        ends = wilson(share, reviews / widest(discounted))
        p[~judged | ~complains.any()] = np.nan
        columns.append([share, *ends, own.risk / reviews, p])
    found = SegmentShares(*np.transpose(columns, (1, 2, 0)))
    return found._replace(q=q_values(found.q))
