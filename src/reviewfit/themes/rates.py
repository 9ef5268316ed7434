"""A review's chance to complain, as 1 − exp(−rate), where the rate is a product of terms.

That is exact if each sentence has a chance of its own, and it stays under 1 for a common theme.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.themes.groups import ratio, sums

_MOST_SWEEPS, _SETTLED = 200, 1e-5
_TYPICAL_REVIEWS = 200


def chance_of(rate: Floats) -> Floats:
    return np.asarray(-np.expm1(-rate))


def rate_of(chance: Floats) -> Floats:
    return np.asarray(-np.log1p(-np.minimum(chance, 1 - 1e-6)))


@dataclass(frozen=True)
class Rates:
    level: Floats  # each period's term
    exposure: Floats  # each review's product of the other terms

    @classmethod
    def fit(cls, complains: Bools, period: Ints, controls: Sequence[Ints]) -> Self:
        """By maximum likelihood: raking, to the expected counts of complaining sentences."""
        rows, sizes = np.flatnonzero(complains), [int(own.max()) + 1 for own in (period, *controls)]
        exposure = np.full(period.size, complains.mean())
        level: Floats = np.ones(sizes[0])
        for _ in range(_MOST_SWEEPS):
            each = level[period]
            rates = each[rows] * exposure[rows]
            hidden = rates / chance_of(rates)  # given that there is one at least
            for factor, size in zip(controls, sizes[1:], strict=True):
                wanted = sums(factor[rows], hidden, size)
                exposure *= ratio(wanted, sums(factor, exposure * each))[factor]
            before = level
            level = ratio(sums(period[rows], hidden, sizes[0]), sums(period, exposure))
            if np.abs(level - before).max() < _SETTLED:
                break
        return cls(level, exposure)

    def share_at(self, levels: Floats) -> Floats:
        """Of all reviews, if they had each of these levels."""
        exposures, weights = self._typical
        return np.asarray(chance_of(np.outer(levels, exposures)) @ weights)

    @cached_property
    def _typical(self) -> tuple[Floats, Floats]:
        """The mean exposures of runs of like reviews, and the runs' shares."""
        run = np.arange(self.exposure.size) * _TYPICAL_REVIEWS // self.exposure.size
        sizes = np.bincount(run) * 1.0
        return ratio(sums(run, np.sort(self.exposure)), sizes), sizes / run.size


def inflation(risk: Floats, period: Ints, strata: Ints, segment: Ints, contrasts: Floats) -> Floats:
    """By how much the variance of each contrast of periods grows, as the controls are fitted too.

    A contrast is a column of weights for the periods' log levels.
    """
    from scipy.sparse import csr_array

    periods = len(contrasts)
    levels, both = np.r_[period, periods + strata], np.tile(risk, 2)
    size = int(levels.max()) + 1
    cross = sums(period * size + periods + strata, risk, size * size).reshape(size, size)
    information = cross + cross.T + np.diag(sums(levels, both) + 1e-6)
    by_segment = csr_array((both, (np.tile(segment, 2), levels)))
    within = ratio(np.ones(by_segment.shape[0]), sums(segment, risk))
    information -= ((by_segment.T * within) @ by_segment).toarray()
    padded = np.pad(contrasts, ((0, size - periods), (0, 0)))
    variances = (padded * np.linalg.solve(information, padded)).sum(axis=0)
    plain = (1 / (sums(period, risk) + 1e-6)) @ contrasts**2
    return np.asarray(np.maximum(variances / plain, 1))
