"""Which of several points is the best."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from reviewfit.scoring.names import DECIDING


@dataclass(frozen=True)
class Candidate:
    """What the choice looks at, for one point on one split."""

    diverged: bool
    validation: Mapping[str, float]
    test: Mapping[str, float]  # decides only where there are no validation rows
    refitted: bool = False  # it has its first fit's validation scores, and has learned from more


def ranking_key(splits: Sequence[Candidate], metric: str) -> tuple[float, ...]:
    """Higher is better: the mean of `metric` over the splits, then that of AUC, then of accuracy.

    A point that lacks the metric comes after those that have it, and one that diverged comes last.
    Among equals, a refitted one comes first.
    """

    def mean(name: str) -> float:
        values = [(split.validation or split.test).get(name) for split in splits]
        return fmean(-inf if value is None else DECIDING[name] * value for value in values)

    sound = not any(split.diverged for split in splits)
    return sound, mean(metric), mean("auc"), mean("accuracy"), splits[0].refitted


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
