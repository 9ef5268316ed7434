"""Design effects: how much copies and groups of reviews increase the variance of a comparison."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.margins import student

if TYPE_CHECKING:
    from scipy.sparse import csr_array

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

    def sum_of_squares(self, by_group: "csr_array") -> Floats:
        """Return, for each contrast, the sum over the groups of its square."""

    def effective_groups(self, risk: "csr_array") -> Floats:
        """Return the effective number of groups of each contrast."""


def design_effects(
    complains: Bools, risk: Floats, cell: Ints, groupings: Groupings, contrasts: Contrasts
) -> list[DesignEffect]:
    """Return the design effect of each grouping.

    `risk` is each review's probability of complaining if no cell differed. Copies' residuals are
    taken from it, so that a review pasted many times is no more evidence than a single one. The
    user's groups may be few and large, so their residuals are taken within each cell.
    """
    from scipy.sparse import csr_array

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
