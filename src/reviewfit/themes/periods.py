"""Whether complaints change from one period to the next, apart from lengths and segments."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.margins import wilson
from reviewfit.themes.groups import Groupings, discounts, numbered, ratio, sums, widest
from reviewfit.themes.proportions import FEWEST_REVIEWS, Side, p_values, q_values
from reviewfit.themes.rates import Rates, chance_of, inflation, rate_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SMALLEST_SEGMENT = 10  # smaller ones share a term, as one each would be fitted to noise
_WIDEST_INTERVAL = 0.5  # of an adjusted share that still says something


class PeriodShares(NamedTuple):
    """Each has an entry for each period: a row of themes, once they are put together."""

    share: Floats
    adjusted_share: Floats  # if the period had the lengths and segments of all periods together
    adjusted_low: Floats
    adjusted_high: Floats
    change: Floats
    change_low: Floats
    change_high: Floats
    q: Floats


@dataclass(frozen=True)
class _AgainstTheLast:
    weight: Floats  # one over each period's risk

    def squares(self, by_group: "csr_array") -> Floats:
        steps = by_group[:, 1:] * self.weight[1:] - by_group[:, :-1] * self.weight[:-1]
        return np.asarray((steps * steps).sum(axis=0))

    def effective_groups(self, risk: "csr_array") -> Floats:
        shares = risk[:, 1:] * self.weight[1:] ** 2 + risk[:, :-1] * self.weight[:-1] ** 2
        return ratio(shares.sum(axis=0) ** 2, (shares * shares).sum(axis=0))


def compare_periods(
    complaints: Bools, period: Ints, strata: Ints, segment: Ints, groupings: Groupings
) -> PeriodShares:
    """Each against the last one before it that is large enough to judge. -1 is no period."""
    dated = period >= 0
    reviews = np.bincount(period[dated])
    judged = np.flatnonzero(reviews >= FEWEST_REVIEWS)
    rows = np.isin(period, judged)
    found = np.full((len(PeriodShares._fields), reviews.size, complaints.shape[1]), np.nan)
    pooled = np.where(np.bincount(segment)[segment] >= _SMALLEST_SEGMENT, segment, -1)
    periods, lengths, segments = (numbered(own[rows]) for own in (period, strata, pooled))
    for theme, complains in enumerate(complaints.T):
        if judged.size > 1 and complains[rows].any():
            own = _of_theme(complains[rows], periods, lengths, segments, groupings.of_rows(rows))
            found[:, judged, theme] = own
        found[0, :, theme] = sums(period[dated], complains[dated]) / reviews
    shares = PeriodShares(*found)
    return shares._replace(q=q_values(shares.q))


def _of_theme(
    complains: Bools, period: Ints, strata: Ints, segment: Ints, groupings: Groupings
) -> PeriodShares:
    """With p in the place of q."""
    rates = Rates.fit(complains, period, [strata, segment])
    counts, reviews = sums(period, complains), np.bincount(period) * 1.0
    exposure, share = sums(period, rates.exposure), counts / reviews
    risk = chance_of(rates.exposure * (rates.level @ exposure / exposure.sum()))
    risks, identity = sums(period, risk), np.eye(reviews.size)
    contrasts = np.c_[np.diff(identity), identity - (risks / risks.sum())[:, None]]
    of_steps, of_levels = np.split(
        inflation(risk, period, strata, segment, contrasts), [reviews.size - 1]
    )
    steps = _AgainstTheLast(ratio(np.ones(risks.size), risks))
    discounted = discounts(complains, risk, period, groupings, steps)

    # A share's interval, carried over to the level and from there to the adjusted share.
    scale = np.where(counts > 0, ratio(rates.level, rate_of(share)), ratio(reviews, exposure))
    adjusted, effect = rates.share_at(rates.level), widest(discounted)

    def reach(own: slice, effect: Floats) -> list[Floats]:
        ends = wilson(share[own], reviews[own] / effect)
        return [np.abs(rates.share_at(scale[own] * rate_of(end)) - adjusted[own]) for end in ends]

    below, above = reach(np.s_[:], np.r_[effect[0], effect] * of_levels)
    (old_down, old_up), (down, up) = (
        reach(own, effect * of_steps) for own in (np.s_[:-1], np.s_[1:])
    )
    change = np.diff(adjusted)
    low, high = change - np.hypot(down, old_up), change + np.hypot(up, old_down)  # Newcombe's
    p = p_values(*_sides(rates, period, counts, reviews), [d.times(of_steps) for d in discounted])

    shown = (below + above < _WIDEST_INTERVAL) & (exposure > 0)
    levels = np.where(shown, [adjusted, adjusted - below, adjusted + above], np.nan)
    changes = np.where(shown[1:] & shown[:-1], [change, low, high, p], np.nan)
    return PeriodShares(share, *levels, *np.pad(changes, ((0, 0), (1, 0)), constant_values=np.nan))


def _sides(rates: Rates, period: Ints, counts: Floats, reviews: Floats) -> tuple[Side, Side]:
    """The later and the earlier period of each step, with their risks at one level for both."""
    exposure = sums(period, rates.exposure)
    expected = rates.level * exposure
    common = ratio(expected[1:] + expected[:-1], exposure[1:] + exposure[:-1])
    as_later, as_earlier = (
        sums(period, chance_of(rates.exposure * level[period]))
        for level in (np.r_[0, common], np.r_[common, 0])
    )
    later = Side(counts[1:], reviews[1:], as_later[1:])
    return later, Side(counts[:-1], reviews[:-1], as_earlier[:-1])
