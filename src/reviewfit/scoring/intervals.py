"""Bootstrap intervals. Whole groups are resampled, because copies are not separate evidence."""

import math

import numpy as np

from reviewfit.arrays import Floats, Hashes
from reviewfit.scoring.metrics import Scored

LEVEL = 0.95
MAX_REPLICATES, MIN_REPLICATES = 1000, 200
_MAX_DRAWS = 10_000_000  # rows x replicates. Large test sets get fewer replicates
_DRAWS_AT_ONCE = 1 << 16


def bootstrap(scored: Scored, groups: Hashes, limit: int = MAX_REPLICATES) -> dict[str, Floats]:
    """Return each metric's replicates. Each group is drawn a Poisson(1) number of times.

    The draws depend on the groups alone, so two models' replicates on the same rows are paired.
    """
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    count = min(max(_MAX_DRAWS // groups.size, MIN_REPLICATES), limit)
    # A lookup table that turns a uniform 16-bit number into a Poisson count.
    cumulative = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
    poisson = np.searchsorted(cumulative, (np.arange(1 << 16) + 0.5) / (1 << 16)) * 1.0
    random, step = np.random.default_rng(0), max(_DRAWS_AT_ONCE // groups.size, 1)
    batches = []
    for first in range(0, count, step):
        shape = min(step, count - first), distinct.size
        draws = random.integers(1 << 16, size=shape, dtype=np.uint16)
        batches.append(scored.weighted(poisson.take(draws.take(group_of_row, axis=1))))
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def interval(replicates: Floats) -> tuple[float, float] | None:
    """Return the central 95% of the finite replicates, or None if there are none."""
    defined = replicates[np.isfinite(replicates)]
    if not defined.size:
        return None
    low, high = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
    return float(low), float(high)


def effective_size(groups: Hashes) -> float:
    """Return Kish's effective sample size, assuming that the rows of a group score the same."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(groups.size**2 / (sizes @ sizes)) if groups.size else 0.0
