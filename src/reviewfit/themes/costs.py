"""What a complaint costs: least squares of the rating on complaints, with groups respected."""

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.margins import student
from reviewfit.themes.groups import ONE_GROUP, Groupings, effective_number, sums

FEWEST_COMPLAINTS = 5
_ALIASED = 1e-9  # the share of a column's variance that the columns before it must leave


def coefficients(
    y: Floats, complaints: Bools, controls: Floats, segment: Ints, groupings: Groupings
) -> Floats:
    """For each column of `complaints`, its coefficient and the two ends of its interval.

    Each segment has an intercept. A column of too few complaints, or that those before it explain
    wholly, gets NaN. The interval is the wider of the two groupings'.
    """
    sizes, columns = np.bincount(segment), np.vstack([controls.T, complaints.T, y], dtype=float)
    for column in columns:
        column -= (sums(segment, column) / sizes)[segment]
    columns, y = columns[:-1], columns[-1]
    gram = columns @ columns.T
    kept, inverse = _independent(gram), np.zeros_like(gram)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(gram[np.ix_(kept, kept)])
    fitted, freedom = inverse @ (columns @ y), y.size - sizes.size - len(kept)

    found = np.full((len(gram), 3), np.nan)
    if freedom > 0 and y @ y > _ALIASED:  # else the segments alone give the ratings
        residuals = (y - fitted @ columns) * np.sqrt(y.size / freedom)
        for number in kept:
            influence = inverse[number] @ columns  # of each rating on this coefficient
            margins = [_margin(influence, residuals, own) for own in groupings if own is not None]
            value, margin = fitted[number], np.max(margins)
            found[number] = value, value - margin, value + margin
    found = found[controls.shape[1] :]
    found[complaints.sum(axis=0) < FEWEST_COMPLAINTS] = np.nan
    return found


def _independent(gram: Floats) -> list[int]:
    left, kept = gram.copy(), []
    for number in range(len(gram)):
        if left[number, number] > _ALIASED * max(gram[number, number], 1):
            left -= np.outer(left[number], left[number]) / left[number, number]
            kept.append(number)
    return kept


def _margin(influence: Floats, residuals: Floats, groups: Ints) -> float:
    """By the cluster-robust variance, and Student's t for the groups that the estimate rests on."""
    number = effective_number(sums(groups, influence**2))
    if number < ONE_GROUP:
        return np.nan
    variance = np.square(sums(groups, influence * residuals)).sum() * number / (number - 1)
    return float(student(number - 1) * np.sqrt(variance))
