"""Reviews that are not independent, and how much less they prove than separate ones."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.margins import student

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ONE_GROUP = 1.5  # groups with an effective number under this count as one


class Groupings(NamedTuple):
    """Each review's number. The two are kept apart: one stock phrase would join all groups."""

    copies: Ints
    groups: Ints | None = None  # the user's

    def of_rows(self, rows: Bools) -> "Groupings":
        return Groupings(self.copies[rows], None if self.groups is None else self.groups[rows])


class Discount(NamedTuple):
    """For each of some comparisons."""

    design_effect: Floats  # its variance over that of separate reviews
    freedom: Floats  # of that variance

    def times(self, factor: Floats) -> "Discount":
        return Discount(self.design_effect * factor, self.freedom)


class Contrasts(Protocol):
    """Comparisons between cells, each a weighted sum of them. Matrices are of groups by cells."""

    def squares(self, by_group: "csr_array") -> Floats:
        """For each comparison, the sum over the groups of the square of its weighted sum."""

    def effective_groups(self, risk: "csr_array") -> Floats:
        """For each comparison, how many groups of equal weight it rests on."""


def discounts(
    complains: Bools, risk: Floats, cell: Ints, groupings: Groupings, contrasts: Contrasts
) -> list[Discount]:
    """One for each grouping. `risk` is each review's chance to complain if no cell differed.

    Copies are judged by that, so that one review pasted many times proves no more than it alone.
    The user's groups may be few and large, and are judged by their spread within each cell.
    """
    from scipy.sparse import csr_array

    def design_effect(residuals: Floats, groups: Ints) -> Floats:
        by_row = csr_array((residuals, cell, np.arange(cell.size + 1)))
        by_group = csr_array((residuals, (groups, cell)))
        return ratio(contrasts.squares(by_group), contrasts.squares(by_row))

    effect = np.maximum(design_effect(complains - risk, groupings.copies), 1)
    found = [Discount(effect, np.full(effect.size, np.inf))]
    if groupings.groups is not None:
        residuals = complains - risk * ratio(sums(cell, complains), sums(cell, risk))[cell]
        number = contrasts.effective_groups(csr_array((risk, (groupings.groups, cell))))
        several = number >= ONE_GROUP  # one alone has no spread to be judged by
        effect = design_effect(residuals, groupings.groups) * ratio(number, (number - 1) * several)
        found.append(Discount(np.maximum(effect, 1), np.where(several, number - 1, np.inf)))
    return found


def widest(discounts: list[Discount]) -> Floats:
    """The design effect that gives a normal interval the width of the widest."""
    each = [own.design_effect * (student(own.freedom) / student(np.inf)) ** 2 for own in discounts]
    return np.asarray(np.max(each, axis=0))


def effective_number(weights: Floats) -> float:
    """Of groups with such weights."""
    return float(weights.sum() ** 2 / (weights @ weights))


def ratio(above: Floats, below: Floats) -> Floats:
    """0 where nothing is below."""
    return np.asarray(np.divide(above, below, out=np.zeros(above.size), where=below > 0))


def sums(level: Ints, values: Floats | Bools, levels: int = 0) -> Floats:
    return np.asarray(np.bincount(level, values, levels), float)


def numbered(values: Ints) -> Ints:
    """From 0, without gaps."""
    return np.unique(values, return_inverse=True)[1]
