"""What a complaint costs: least squares of the rating on complaints, with groups respected."""

from collections.abc import Sequence

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.scoring.intervals import LEVEL

_ALIASED = 1e-9  # the share of a column's variance that the columns before it must leave


def coefficients(
    y: Floats, complaints: Bools, controls: Floats, segment: Ints, groupings: Sequence[Ints]
) -> Floats:
    """For each column of `complaints`, its coefficient and the two ends of its interval.

    Each segment has an intercept. A column that those before it explain wholly gets NaN. The
    interval is the widest that any of the `groupings` gives.
    """
    sizes = np.bincount(segment)

    def centred(values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(segment, values) / sizes)[segment])

    columns = np.array([centred(own * 1.0) for own in (*controls.T, *complaints.T)])
    gram = columns @ columns.T
    kept = _independent(gram)
    # A coefficient is the product of its row of `influence` with the ratings.
    influence = np.linalg.solve(gram[np.ix_(kept, kept)], columns := columns[kept])
    fitted = influence @ y
    residuals = centred(y) - fitted @ columns
    freedom = y.size - sizes.size - len(kept)
    residuals *= np.sqrt(y.size / freedom) if freedom > 0 else np.nan

    found = np.full((len(gram), 3), np.nan)
    for number, value, own in zip(kept, fitted, influence, strict=True):
        margin = np.max([_margin(own, residuals, groups) for groups in groupings])
        found[number] = value, value - margin, value + margin
    return found[controls.shape[1] :]


def _independent(gram: Floats) -> list[int]:
    left, kept = gram.copy(), []
    for number in range(len(gram)):
        if left[number, number] > _ALIASED * max(gram[number, number], 1):
            left -= np.outer(left[number], left[number]) / left[number, number]
            kept.append(number)
    return kept


def _margin(influence: Floats, residuals: Floats, groups: Ints) -> float:
    """By the cluster-robust variance, and Student's t for the groups that the estimate rests on."""
    from scipy.special import stdtrit

    shares = np.bincount(groups, influence**2)
    effective = shares.sum() ** 2 / (shares @ shares)
    if effective < 1.5:
        return np.nan
    variance = np.square(np.bincount(groups, influence * residuals)).sum()
    error = np.sqrt(variance * effective / (effective - 1))
    return float(stdtrit(effective - 1, (1 + LEVEL) / 2) * error)
