"""Intervals that have a formula: Wilson's for a share, and Student's for an estimate."""

from statistics import NormalDist

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.scoring.intervals import LEVEL

_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


def wilson(share: Floats, reviews: Floats) -> tuple[Floats, Floats]:
    """The ends of each share's interval."""
    pull = _Z**2 / reviews
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)
    return np.maximum(low, 0), np.minimum(high, 1)


def student(freedom: Floats | float) -> Floats:
    """The multiple of a standard error that gives an interval."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + LEVEL) / 2))
