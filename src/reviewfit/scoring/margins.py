"""Closed-form intervals: Wilson's for a proportion, and Student's t for an estimate."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes
from reviewfit.scoring.intervals import LEVEL, effective_size
from reviewfit.scoring.metrics import LIFT_AT, Scored

_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
_MIN_GROUPS_FOR_BOOTSTRAP = 5  # groups with the rarer outcome, correct or incorrect

Intervals = dict[str, tuple[float, float]]


def wilson(share: Floats, reviews: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of Wilson's 95% interval for each share."""
    z2_over_n = _Z**2 / reviews
    middle = share + z2_over_n / 2
    margin = np.sqrt(z2_over_n * share * (1 - share) + z2_over_n**2 / 4)
    low, high = (middle - margin) / (1 + z2_over_n), (middle + margin) / (1 + z2_over_n)
    return np.maximum(low, 0), np.minimum(high, 1)


def widen_intervals(
    intervals: Intervals, values: Mapping[str, float], scored: Scored, groups: Hashes
) -> Intervals:
    """Return the bootstrap's intervals, extended to Wilson's where a model makes few errors.

    A bootstrap can only resample observed errors, so without errors its interval has no width.
    """
    side = np.sign(scored.y - scored.midpoint)
    n_positive, n_negative = effective_size(groups[side > 0]), effective_size(groups[side < 0])
    n_sided, n_all = effective_size(groups[side != 0]), effective_size(groups)
    proportions = {  # each metric's best value, and its effective sample size
        "accuracy": (1.0, n_sided),
        "auc": (1.0, min(n_positive, n_negative)),
        "average_precision": (1.0, n_positive),
        "negative_average_precision": (1.0, n_negative),
        "lift": (1 / LIFT_AT, n_positive),
        "negative_lift": (1 / LIFT_AT, n_negative),
        "rating_accuracy": (1.0, n_all),
        "rating_f1": (1.0, n_all),
    }
    with_few_errors = {
        name
        for name, (counted, correct) in scored.decisions.items()
        if _has_rare_outcome(groups[counted], correct[counted])
    }
    wider = dict(intervals)
    for name in proportions.keys() & intervals.keys():
        (best, reviews), (low, high) = proportions[name], intervals[name]
        share = min(values[name] / best, 1.0)
        if name in with_few_errors or math.isclose(high, best):
            lowest, highest = wilson(np.array(share), np.array(reviews))
            wider[name] = min(low, best * float(lowest)), max(high, best * float(highest))
    if values.get("rating_mae") == 0:  # an error would be at least one step of the scale
        step = np.diff(np.unique(scored.y)).min()
        wider["rating_mae"] = 0.0, float(step * (1 - wider["rating_accuracy"][0]))
    return wider


def _has_rare_outcome(groups: Hashes, correct: Bools) -> bool:
    """Return True if hardly any group has an error, or hardly any has a correct decision."""
    rarer = min(np.unique(groups[rows]).size for rows in (correct, ~correct))
    return rarer < _MIN_GROUPS_FOR_BOOTSTRAP


def student(freedom: Floats | float) -> Floats:
    """Return the critical t of a two-sided 95% interval, for these degrees of freedom."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + LEVEL) / 2))
