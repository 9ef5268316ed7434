"""Evaluating a model: its validation metrics, and its test metrics with intervals."""

from dataclasses import dataclass, field, replace

import numpy as np

from reviewfit.arrays import Hashes
from reviewfit.record import Record
from reviewfit.scoring.intervals import (
    bootstrap,
    count_groups,
    effective_size,
    metric_intervals,
)
from reviewfit.scoring.metrics import Classified, Confusion, Reliability, Scored, reliability
from reviewfit.scoring.names import DECIDING

# With fewer validation rows than this, in total or in one class, the best point is partly luck.
_FEW_ROWS, _FEW_IN_CLASS = 1000, 100


@dataclass(frozen=True)
class Estimates:
    """Metrics and their intervals, by name. An undefined metric is left out."""

    values: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    replicates: dict[str, list[float]] = field(default_factory=dict)  # of the deciding metrics
    independent_rows: float = 0.0  # the effective sample size
    # For the exact paired tests: each group's number of correct decisions, or its absolute error.
    by_group: dict[str, list[float]] = field(default_factory=dict)
    counted_rows: dict[str, int] = field(default_factory=dict)  # each accuracy's denominator

    def without_replicates(self) -> "Estimates":
        """Return a much smaller copy, without the data that only paired tests need."""
        return replace(self, replicates={}, by_group={})


@dataclass(frozen=True)
class RatingChecks:
    """The calibration curves of the test rows' predicted ratings."""

    negative: Reliability  # of `p_negative`
    expected: Reliability  # of `expected_rating`
    deciles: bool  # a likely rating counts as correct if it is in the label's decile


@dataclass(frozen=True)
class Evaluation(Record):
    """A model's results on one split. If its scores are not finite, only four fields are set."""

    n_groups: int  # these three counts are of the test rows
    n_positive: int
    n_negative: int
    constant: dict[str, float]  # the test metrics of the best constant
    test: Estimates = field(default_factory=Estimates)
    validation: dict[str, float] = field(default_factory=dict)
    n_validation: int = 0  # the rows that `validation` is computed from
    roc: tuple[list[float], list[float]] | None = None  # false- and true-positive rates
    confusion: Confusion | None = None  # of ratings, or of unordered classes
    checks: RatingChecks | None = None
    few_validation_rows: bool = False


def estimate(scored: Scored, groups: Hashes) -> Estimates:
    """Return the metrics, with intervals unless all rows are in one group."""
    values = scored.metrics()
    if count_groups(groups) < 2:
        return Estimates(values)
    replicates = bootstrap(scored, groups)
    group_of_row = np.unique(groups, return_inverse=True)[1]
    by_row = {name: correct * 1.0 for name, (_, correct) in scored.decisions.items()}
    if rated := scored.rated:
        by_row["rating_mae"] = np.abs(rated.y - rated.ratings.likely_rating)
    return Estimates(
        values=values,
        intervals=metric_intervals(values, replicates, scored, groups),
        replicates={name: replicates[name].tolist() for name in DECIDING if name in values},
        independent_rows=effective_size(groups),
        by_group={name: np.bincount(group_of_row, rows).tolist() for name, rows in by_row.items()},
        counted_rows={name: int(rows.sum()) for name, (rows, _) in scored.decisions.items()},
    )


def evaluate(test: Scored, groups: Hashes, validation: Scored, constant: Scored) -> Evaluation:
    """Evaluate a model. `groups` and the `constant` baseline belong to the test rows."""
    counts = Evaluation(
        n_groups=count_groups(groups),
        n_positive=int((test.side > 0).sum()),
        n_negative=int((test.side < 0).sum()),
        constant=constant.metrics(),
    )
    if not (np.isfinite(test.scores).all() and np.isfinite(validation.scores).all()):
        return counts
    evaluation = replace(
        counts,
        test=estimate(test, groups),
        validation=validation.metrics() if validation.y.size else {},
        n_validation=validation.y.size,
        few_validation_rows=_has_few_rows(validation),
    )
    if isinstance(test, Classified):
        return replace(evaluation, confusion=test.agreement.confusion())
    false_rates, true_rates = (rates.round(5).tolist() for rates in test.roc_curve())
    evaluation = replace(evaluation, roc=(false_rates, true_rates))
    if not (rated := test.rated):
        return evaluation
    checks = RatingChecks(
        negative=reliability(rated.ratings.p_negative, (test.side < 0) * 1.0),
        expected=reliability(rated.ratings.expected_rating, rated.y),
        deciles=not np.array_equal(rated.y, rated.truth),
    )
    return replace(evaluation, confusion=rated.agreement.confusion(), checks=checks)


def _has_few_rows(validation: Scored) -> bool:
    classes = validation.y if isinstance(validation, Classified) else validation.side
    sizes = np.unique(classes[validation.side != 0], return_counts=True)[1]
    return bool(sizes.size and (validation.y.size < _FEW_ROWS or sizes.min() < _FEW_IN_CLASS))
