"""Intervals that have a formula: Wilson's for a share, and Student's for an estimate."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes
from reviewfit.scoring.intervals import LEVEL, effective_size
from reviewfit.scoring.metrics import LIFT_AT, Scored

_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
_FEWEST_FOR_BOOTSTRAP = 5  # groups with the rarer outcome, correct or incorrect

Intervals = dict[str, tuple[float, float]]


def wilson(share: Floats, reviews: Floats) -> tuple[Floats, Floats]:
    """The ends of each share's interval."""
    pull = _Z**2 / reviews
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)
    return np.maximum(low, 0), np.minimum(high, 1)


def widened(
    intervals: Intervals, values: Mapping[str, float], scored: Scored, groups: Hashes
) -> Intervals:
    """Return the bootstrap's intervals, extended to Wilson's where a model makes few errors.

    A bootstrap only redraws the errors that it has seen, so without any its interval is a point.
    """
    side = np.sign(scored.y - scored.midpoint)
    positive, negative = effective_size(groups[side > 0]), effective_size(groups[side < 0])
    sided, everyone = effective_size(groups[side != 0]), effective_size(groups)
    shares = {  # each metric's best value, and the independent reviews that it rests on
        "accuracy": (1.0, sided),
        "auc": (1.0, min(positive, negative)),
        "average_precision": (1.0, positive),
        "negative_average_precision": (1.0, negative),
        "lift": (1 / LIFT_AT, positive),
        "negative_lift": (1 / LIFT_AT, negative),
        "rating_accuracy": (1.0, everyone),
        "rating_f1": (1.0, everyone),
    }
    with_few_errors = {
        name
        for name, (counted, correct) in scored.decisions.items()
        if _is_one_sided(groups[counted], correct[counted])
    }
    wider = dict(intervals)
    for name in shares.keys() & intervals.keys():
        (best, reviews), (low, high) = shares[name], intervals[name]
        share = min(values[name] / best, 1.0)
        if name in with_few_errors or math.isclose(high, best):
            lowest, highest = wilson(np.array(share), np.array(reviews))
            wider[name] = min(low, best * float(lowest)), max(high, best * float(highest))
    if values.get("rating_mae") == 0:  # an error would be at least one step of the scale
        step = np.diff(np.unique(scored.y)).min()
        wider["rating_mae"] = 0.0, float(step * (1 - wider["rating_accuracy"][0]))
    return wider


def _is_one_sided(groups: Hashes, correct: Bools) -> bool:
    """Return True if hardly any group has an error, or hardly any has a correct decision."""
    rarer = min(np.unique(groups[rows]).size for rows in (correct, ~correct))
    return rarer < _FEWEST_FOR_BOOTSTRAP


def student(freedom: Floats | float) -> Floats:
    """The multiple of a standard error that gives an interval."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + LEVEL) / 2))
