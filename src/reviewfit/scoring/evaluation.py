"""A model's validation metrics, and its test metrics with confidence intervals.

The bootstrap resamples whole groups, because copies are not separate evidence.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from reviewfit.arrays import Floats, Hashes
from reviewfit.record import Record
from reviewfit.scoring.metrics import Classified, Confusion, Reliability, Scored, reliability
from reviewfit.scoring.names import DECIDING, METRIC_INFO

LEVEL = 0.95
MAX_REPLICATES, MIN_REPLICATES = 1000, 200
_MAX_DRAWS = 10_000_000  # rows x replicates. Large test sets get fewer replicates
_DRAWS_AT_ONCE = 1 << 16
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
_MIN_GROUPS_FOR_BOOTSTRAP = 5  # groups with the rarer outcome, correct or incorrect
# With fewer validation rows than this, in total or in one class, the best point is partly luck.
_FEW_ROWS, _FEW_IN_CLASS = 1000, 100


def bootstrap(scored: Scored, groups: Hashes) -> dict[str, Floats]:
    """Return each metric's replicates. Each group is drawn a Poisson(1) number of times.

    The draws depend on the groups alone, so two models' replicates on the same rows are paired.
    """
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    count = min(max(_MAX_DRAWS // groups.size, MIN_REPLICATES), MAX_REPLICATES)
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


def count_groups(groups: Hashes) -> int:
    return np.unique(groups, return_counts=True)[0].size  # with counts it sorts, which is faster


def effective_size(groups: Hashes) -> float:
    """Return Kish's effective sample size, assuming that the rows of a group score the same."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(groups.size**2 / (sizes @ sizes)) if groups.size else 0.0


def wilson(share: Floats, reviews: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of Wilson's 95% interval for each share."""
    z2_over_n = Z**2 / reviews
    middle = share + z2_over_n / 2
    margin = np.sqrt(z2_over_n * share * (1 - share) + z2_over_n**2 / 4)
    low, high = (middle - margin) / (1 + z2_over_n), (middle + margin) / (1 + z2_over_n)
    return np.maximum(low, 0), np.minimum(high, 1)


def metric_intervals(
    values: Mapping[str, float], replicates: Mapping[str, Floats], scored: Scored, groups: Hashes
) -> dict[str, tuple[float, float]]:
    """Return the bootstrap's intervals, extended to Wilson's where a model makes few errors.

    A bootstrap can only resample observed errors, so without errors its interval has no width.
    """
    intervals = {name: ends for name in values if (ends := interval(replicates[name]))}
    side = scored.side
    n_positive, n_negative = effective_size(groups[side > 0]), effective_size(groups[side < 0])
    sample_sizes = {  # of the metrics that are proportions, or multiples of one
        "accuracy": effective_size(groups[side != 0]),
        "auc": min(n_positive, n_negative),
        **dict.fromkeys(("average_precision", "lift", "f1"), n_positive),
        **dict.fromkeys(("negative_average_precision", "negative_lift", "negative_f1"), n_negative),
        **dict.fromkeys(("rating_accuracy", "rating_f1"), effective_size(groups)),
    }
    with_few_errors = set()  # or with few correct decisions
    for name, (counted, correct) in scored.decisions.items():
        n_rarer = min(count_groups(groups[counted & rows]) for rows in (correct, ~correct))
        if n_rarer < _MIN_GROUPS_FOR_BOOTSTRAP:
            with_few_errors.add(name)
    for name in sample_sizes.keys() & intervals.keys():
        best, reviews, (low, high) = METRIC_INFO[name].largest, sample_sizes[name], intervals[name]
        share = min(values[name] / best, 1.0)
        if name in with_few_errors or math.isclose(high, best) or not high:
            lowest, highest = wilson(np.array(share), np.array(reviews))
            intervals[name] = min(low, best * float(lowest)), max(high, best * float(highest))
    if values.get("rating_mae") == 0:  # an error would be at least one step of the scale
        step = np.diff(np.unique(scored.y)).min()
        intervals["rating_mae"] = 0.0, float(step * (1 - intervals["rating_accuracy"][0]))
    return intervals


def student(freedom: Floats | float) -> Floats:
    """Return the critical t of a two-sided 95% interval, for these degrees of freedom."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + LEVEL) / 2))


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
    n_positive, n_negative = int((test.side > 0).sum()), int((test.side < 0).sum())
    counts = Evaluation(count_groups(groups), n_positive, n_negative, constant.metrics())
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
