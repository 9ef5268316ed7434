"""Which of several points is the best, and which others the test rows cannot tell from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.intervals import interval
from reviewfit.scoring.names import DECIDING


@dataclass(frozen=True)
class Candidate:
    """What the choice looks at, for one point on one split."""

    diverged: bool
    validation: Mapping[str, float]
    test: Mapping[str, float]  # decides only where there are no validation rows


def ranking_key(splits: Sequence[Candidate], metric: str) -> tuple[float, ...]:
    """Higher is better: the mean of `metric` over the splits, then that of AUC, then of accuracy.

    A point that lacks the metric comes after those that have it, and one that diverged comes last.
    """

    def mean(name: str) -> float:
        values = [(split.validation or split.test).get(name) for split in splits]
        return fmean(-inf if value is None else DECIDING[name] * value for value in values)

    return not any(split.diverged for split in splits), mean(metric), mean("auc"), mean("accuracy")


def best_index(points: Sequence[Sequence[Candidate]], metric: str) -> int:
    """The first of the best points, each given as its candidates on the same splits."""
    return max(range(len(points)), key=lambda index: ranking_key(points[index], metric))


def winning_shares(redrawn: Sequence[Sequence[float]], metric: str) -> list[float]:
    """For each point's replicates, the share of the draws that it wins. Equals share a win."""
    values = DECIDING[metric] * np.array(redrawn)
    values = values[:, np.isfinite(values).all(axis=0)]
    wins = values == values.max(axis=0)
    return list((wins / wins.sum(axis=0)).sum(axis=1) / max(values.shape[1], 1))


def deciding_metric(wanted: str, results: Iterable[Mapping[str, float]]) -> str:
    """The wanted metric, or AUC if none of the results has it."""
    return wanted if any(wanted in metrics for metrics in results) else "auc"


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with the paired 95% interval."""

    value: float
    low: float
    high: float

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high


def paired_difference(one: Estimates, other: Estimates, metric: str) -> Difference | None:
    """Both must be of the same test rows, so that their bootstraps made the same draws."""
    if metric not in one.replicates or metric not in other.replicates:
        return None
    ends = interval(np.subtract(one.replicates[metric], other.replicates[metric]))
    return Difference(one.values[metric] - other.values[metric], *(ends or (0.0, 0.0)))
