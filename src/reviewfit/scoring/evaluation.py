"""A model's metrics on the validation and test rows, with intervals for the latter."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from reviewfit.arrays import Hashes
from reviewfit.record import Record
from reviewfit.scoring.intervals import FEWEST_REPLICATES, bootstrap, effective_size, interval
from reviewfit.scoring.margins import widened
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING
from reviewfit.scoring.ratings import Confusion, Rated, Reliability, reliability

# With fewer validation rows than these, in all or of one class, a choice is much a matter of luck.
_FEW_ROWS, _FEW_OF_A_CLASS = 1000, 100


@dataclass(frozen=True)
class Estimates:
    """By the metric's name. One that is not defined, such as a logistic model's RMSE, is absent."""

    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    replicates: dict[str, list[float]] = field(default_factory=dict)  # of the deciding metrics
    independent_rows: float = 0.0
    # For the metrics that count a model's decisions: each group's correct ones, or its error.
    by_group: dict[str, list[float]] = field(default_factory=dict)
    counted_rows: dict[str, int] = field(default_factory=dict)  # what an accuracy is a share of

    def without_replicates(self) -> "Estimates":
        """Drop what only a paired comparison needs, which is most of the record."""
        return replace(self, replicates={}, by_group={})

    def without(self, metric: str) -> "Estimates":
        values = {name: value for name, value in self.values.items() if name != metric}
        return Estimates(values, {n: ends for n, ends in self.intervals.items() if n != metric})


@dataclass(frozen=True)
class RatingChecks:
    """How the test rows' ratings and chances came true."""

    confusion: Confusion
    negative: Reliability  # of `p_negative`
    expected: Reliability  # of `expected_rating`
    deciles: bool  # a likely rating counts as right if it is in the label's decile

    @classmethod
    def of(cls, rated: Rated, midpoint: float) -> Self:
        return cls(
            rated.confusion(),
            reliability(rated.ratings.p_negative, (rated.y < midpoint) * 1.0),
            reliability(rated.ratings.expected_rating, rated.y),
            not np.array_equal(rated.y, rated.truth),
        )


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
    checks: RatingChecks | None = None
    # The deciding metrics on bootstrap draws of the validation rows, if those are few.
    redrawn: dict[str, list[float]] = field(default_factory=dict)

    @property
    def n_sided(self) -> int:
        """The test rows that the metrics of two classes count."""
        return self.n_positive + self.n_negative


def estimate(scored: Scored, groups: Hashes) -> Estimates:
    """The metrics, and their intervals unless all rows are one group."""
    values = scored.metrics()
    if np.unique(groups).size < 2:
        return Estimates(values)
    replicates = bootstrap(scored, groups)
    intervals = {name: ends for name in values if (ends := interval(replicates[name]))}
    paired = {name: replicates[name].tolist() for name in DECIDING if name in values}
    member_of = np.unique(groups, return_inverse=True)[1]
    by_row = {name: correct * 1.0 for name, (_, correct) in scored.decisions.items()}
    if rated := scored.rated:
        by_row["rating_mae"] = np.abs(rated.y - rated.ratings.likely_rating)
    return Estimates(
        values=values,
        intervals=widened(intervals, values, scored, groups),
        replicates=paired,
        independent_rows=effective_size(groups),
        by_group={name: np.bincount(member_of, rows).tolist() for name, rows in by_row.items()},
        counted_rows={name: int(rows.sum()) for name, (rows, _) in scored.decisions.items()},
    )


def evaluate(
    test: Scored, groups: Hashes, validation: Scored, validation_groups: Hashes, constant: Scored
) -> Evaluation:
    """`groups` are those of the test rows, and `constant` is the baseline on them."""
    counts = Evaluation(
        n_groups=np.unique(groups).size,
        n_positive=int((test.y > test.midpoint).sum()),
        n_negative=int((test.y < test.midpoint).sum()),
        constant=constant.metrics(),
    )
    if not (np.isfinite(test.scores).all() and np.isfinite(validation.scores).all()):
        return counts
    false, true = (rates.round(5).tolist() for rates in test.curve())
    return replace(
        counts,
        test=estimate(test, groups),
        validation=validation.metrics() if validation.y.size else {},
        roc=(false, true),
        checks=RatingChecks.of(test.rated, test.midpoint) if test.rated else None,
        redrawn=_redrawn(validation, validation_groups),
    )


def _redrawn(validation: Scored, groups: Hashes) -> dict[str, list[float]]:
    y, midpoint = validation.y, validation.midpoint
    rarer = min(np.sum(y > midpoint), np.sum(y < midpoint))
    if not y.size or (y.size >= _FEW_ROWS and rarer >= _FEW_OF_A_CLASS):
        return {}
    replicates = bootstrap(validation, groups, FEWEST_REPLICATES)
    return {name: replicates[name].tolist() for name in DECIDING if name in replicates}
