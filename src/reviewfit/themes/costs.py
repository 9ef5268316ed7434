"""Estimate how much lower the reviews with each complaint are rated."""

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.evaluation import student
from reviewfit.themes.proportions import FEWEST_GROUPS, Groupings, effective_number, sum_by

FEWEST_COMPLAINTS = 5
_COLLINEAR = 1e-9  # a column is dropped if the earlier ones leave only this share of its variance


def estimate_costs(
    y: Floats, complaints: Bools, controls: Floats, segment: Ints, groupings: Groupings
) -> Floats:
    """Regress `y` on `complaints` by least squares. Return each column's (coefficient, low, high).

    Each segment has an intercept. A column gets NaN if it has too few complaints, or is collinear
    with the columns before it. The interval is the widest that any grouping gives.
    """
    reach = float(np.ptp(y)) / 2
    sizes, columns = np.bincount(segment), np.vstack([controls.T, complaints.T, y], dtype=float)
    for column in columns:
        column -= (sum_by(segment, column) / sizes)[segment]
    columns, y = columns[:-1], columns[-1]
    gram = columns @ columns.T
    kept, inverse = _independent_columns(gram), np.zeros_like(gram)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(gram[np.ix_(kept, kept)])
    coefficients, freedom = inverse @ (columns @ y), y.size - sizes.size - len(kept)

    estimates = np.full((len(gram), 3), np.nan)
    if freedom > 0 and y @ y > _COLLINEAR:  # otherwise the segments alone determine the ratings
        residuals = (y - coefficients @ columns) * np.sqrt(y.size / freedom)
        for number in kept:
            influence = inverse[number] @ columns  # each rating's weight in this coefficient
            margins = [_margin(influence, residuals, groups, reach) for groups in groupings.present]
            value, margin = coefficients[number], np.max(margins)
            estimates[number] = value, value - margin, value + margin
    costs = estimates[controls.shape[1] :]
    costs[complaints.sum(axis=0) < FEWEST_COMPLAINTS] = np.nan
    return costs


def _independent_columns(gram: Floats) -> list[int]:
    residual, kept = gram.copy(), []
    for number in range(len(gram)):
        if residual[number, number] > _COLLINEAR * max(gram[number, number], 1):
            residual -= np.outer(residual[number], residual[number]) / residual[number, number]
            kept.append(number)
    return kept


def _margin(influence: Floats, residuals: Floats, groups: Ints, reach: float) -> float:
    """Return a cluster-robust margin of error, by Student's t for the effective group count.

    A few complaints may all have the same rating by chance, and so seem certain. The variance
    therefore includes two further ones, which lie `reach` above and below the others.
    """
    count = effective_number(sum_by(groups, influence**2))
    if count < FEWEST_GROUPS:
        return np.nan
    variance = np.square(sum_by(groups, influence * residuals)).sum() * count / (count - 1)
    unseen = 2 * (influence @ influence * reach) ** 2
    return float(student(count - 1) * np.sqrt(variance + unseen))
