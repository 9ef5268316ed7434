"""A model's metrics on the validation and test rows, with intervals for the latter."""

from dataclasses import dataclass, field, replace

import numpy as np

from reviewfit.arrays import Hashes
from reviewfit.record import Record
from reviewfit.scoring.intervals import bootstrap, interval
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING


@dataclass(frozen=True)
class Estimates:
    """By the metric's name. One that is not defined, such as a logistic model's RMSE, is absent."""

    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    replicates: dict[str, list[float]] = field(default_factory=dict)  # of the deciding metrics

    def without(self, metric: str) -> "Estimates":
        values = {name: value for name, value in self.values.items() if name != metric}
        return Estimates(values, {n: ends for n, ends in self.intervals.items() if n != metric})


@dataclass(frozen=True)
class Evaluation(Record):
    """A fit whose scores are not finite has only the counts and the constant's metrics."""

    n_groups: int  # these three count test rows
    n_positive: int
    n_negative: int
    constant: dict[str, float]  # the test metrics of the best constant
    test: Estimates = field(default_factory=Estimates)
    validation: dict[str, float] = field(default_factory=dict)
    roc: tuple[list[float], list[float]] | None = None  # false- and true-positive rates


def estimate(scored: Scored, groups: Hashes) -> Estimates:
    """The metrics, and their intervals unless all rows are one group."""
    values = scored.metrics()
    if np.unique(groups).size < 2:
        return Estimates(values)
    replicates = bootstrap(scored, groups)
    intervals = {name: ends for name in values if (ends := interval(replicates[name]))}
    paired = {name: replicates[name].tolist() for name in DECIDING if name in values}
    return Estimates(values, intervals, paired)


def evaluate(test: Scored, groups: Hashes, validation: Scored, constant: float) -> Evaluation:
    """`groups` are those of the test rows, and `constant` the score that the baseline gives all."""
    counts = Evaluation(
        n_groups=np.unique(groups).size,
        n_positive=int((test.y > test.midpoint).sum()),
        n_negative=int((test.y < test.midpoint).sum()),
        constant=replace(test, scores=np.full(test.y.size, constant)).metrics(),
    )
    if not (np.isfinite(test.scores).all() and np.isfinite(validation.scores).all()):
        return counts
    false, true = (rates.round(5).tolist() for rates in test.curve())
    return replace(
        counts,
        test=estimate(test, groups),
        validation=validation.metrics() if validation.y.size else {},
        roc=(false, true),
    )
