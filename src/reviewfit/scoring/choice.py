"""Choosing the best of several points."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from reviewfit.scoring.names import DECIDING


@dataclass(frozen=True)
class Candidate:
    """The results of one point on one split that decide its rank."""

    diverged: bool
    validation: Mapping[str, float]
    test: Mapping[str, float]  # decides only where there are no validation rows
    refitted: bool = False  # refitted with the validation rows; `validation` is the first fit's


def ranking_key(splits: Sequence[Candidate], metric: str) -> tuple[float, ...]:
    """Return a key that is higher for a better point.

    Points rank by the mean of `metric` over the splits, then by AUC, then by accuracy, and then a
    refitted point comes first. A missing metric ranks lowest, and a diverged point comes last.
    """

    def mean(name: str) -> float:
        values = [(split.validation or split.test).get(name) for split in splits]
        return fmean(-inf if value is None else DECIDING[name] * value for value in values)

    diverged = any(split.diverged for split in splits)
    return not diverged, mean(metric), mean("auc"), mean("accuracy"), splits[0].refitted


def best_index(points: Sequence[Sequence[Candidate]], metric: str) -> int:
    """Return the index of the first best point. Each point has one candidate for each split."""
    return max(range(len(points)), key=lambda index: ranking_key(points[index], metric))


def winning_shares(replicates: Sequence[Sequence[float]], metric: str) -> list[float]:
    """Return the share of the bootstrap draws that each point wins. Tied points share a win."""
    values = DECIDING[metric] * np.array(replicates)
    values = values[:, np.isfinite(values).all(axis=0)]
    wins = values == values.max(axis=0)
    return list((wins / wins.sum(axis=0)).sum(axis=1) / max(values.shape[1], 1))


def deciding_metric(requested: str, results: Iterable[Mapping[str, float]]) -> str:
    return requested if any(requested in metrics for metrics in results) else "auc"
