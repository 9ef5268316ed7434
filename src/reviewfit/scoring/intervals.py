"""Bootstrap intervals. Whole groups are resampled, because copies are not separate evidence."""

import math

import numpy as np

from reviewfit.arrays import Floats, Hashes
from reviewfit.scoring.metrics import Scored

LEVEL = 0.95
MOST_REPLICATES, FEWEST_REPLICATES = 1000, 200
_DRAWS = 10_000_000  # rows x replicates; past it, there are fewer replicates
_DRAWS_AT_ONCE = 1 << 16


def bootstrap(scored: Scored, groups: Hashes, most: int = MOST_REPLICATES) -> dict[str, Floats]:
    """Each metric's replicates. Each group is drawn a Poisson(1) number of times.

    The draws depend on the groups alone, so two models' replicates on the same rows are paired.
    """
    names, member_of = np.unique(groups, return_inverse=True)
    count = min(max(_DRAWS // groups.size, FEWEST_REPLICATES), most)
    cumulative = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
    poisson = np.searchsorted(cumulative, (np.arange(1 << 16) + 0.5) / (1 << 16)) * 1.0
    random, step = np.random.default_rng(0), max(_DRAWS_AT_ONCE // groups.size, 1)
    parts = []
    for first in range(0, count, step):
        draws = random.integers(
            1 << 16, size=(min(step, count - first), names.size), dtype=np.uint16
        )
        parts.append(scored.weighted(poisson.take(draws.take(member_of, axis=1))))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def interval(replicates: Floats) -> tuple[float, float] | None:
    """The central 95% of the replicates that are defined."""
    defined = replicates[np.isfinite(replicates)]
    if not defined.size:
        return None
    low, high = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
    return float(low), float(high)


def effective_size(groups: Hashes) -> float:
    """Kish's: how many independent rows tell as much, if the rows of a group all score alike."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(groups.size**2 / (sizes @ sizes)) if groups.size else 0.0
