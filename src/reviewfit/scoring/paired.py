"""Paired tests of the difference between two models on the same test rows."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.scoring.evaluation import LEVEL, Estimates, Z, interval, student
from reviewfit.scoring.names import METRIC_INFO

# On these metrics, two models may differ in only a few reviews. Each maps to the entry of
# `Estimates.by_group` that shows in which groups they differ.
_BY_DECISIONS = {
    **dict.fromkeys(("accuracy", "f1", "negative_f1"), "accuracy"),
    **dict.fromkeys(("rating_mae", "rating_f1"), "rating_mae"),
    "rating_accuracy": "rating_accuracy",
}
_MIN_GROUPS_FOR_BOOTSTRAP = 30  # groups in which the two models differ


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with the paired 95% interval."""

    value: float
    low: float
    high: float
    error: float  # the standard error
    freedom: float  # its degrees of freedom. With 0, there is no test
    exact_p: float | None = None  # replaces Student's t where a metric counts decisions
    adjusted_p: float | None = None  # after Holm's correction, for a difference from a baseline

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high if self.exact_p is None else self.exact_p >= 1 - LEVEL

    @property
    def p_value(self) -> float:
        """Return the two-sided p-value: the exact one, or else Student's.

        A p-value counted from 200 replicates could not be small enough for Holm's correction.
        """
        from scipy.special import stdtr

        if self.exact_p is not None:
            return self.exact_p
        if not self.error:
            return float(not self.value)
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


def paired_difference(first: Estimates, second: Estimates, metric: str) -> Difference | None:
    """Return `first` minus `second`, or None if either lacks the metric.

    Both must come from the same test rows, so that their bootstraps made the same draws.
    """
    if metric not in first.values or metric not in second.values:
        return None
    value = first.values[metric] - second.values[metric]
    if metric not in first.replicates:  # the test rows are all in one group
        return Difference(value, math.nan, math.nan, math.nan, freedom=0)
    replicates = np.subtract(first.replicates[metric], second.replicates[metric])
    defined = replicates[np.isfinite(replicates)]
    low, high = interval(defined) or (0.0, 0.0)
    error = float(defined.std()) if defined.size else 0.0
    difference = Difference(value, low, high, error, max(first.independent_rows - 1, 1))
    if first is second or metric not in _BY_DECISIONS:
        return difference
    decisions = _BY_DECISIONS[metric]
    gains = np.subtract(first.by_group[decisions], second.by_group[decisions])
    if metric in first.counted_rows:
        return _accuracy_difference(difference, gains, first.counted_rows[metric])
    # If k groups differ, the same model wins all k by chance in 2 of 2^k cases.
    min_p = min(2.0 ** (1 - int(np.count_nonzero(gains))), 1.0)
    return replace(difference, exact_p=min_p) if min_p > difference.p_value else difference


def _accuracy_difference(difference: Difference, gains: Floats, rows: int) -> Difference:
    """Return the difference with its exact p, and a safer interval where few groups differ.

    `gains` is the difference in the number of correct decisions, for each group.
    """
    difference = replace(difference, exact_p=sign_flip_test(gains.astype(np.int64)))
    if np.count_nonzero(gains) >= _MIN_GROUPS_FOR_BOOTSTRAP:
        return difference
    # As Bonett and Price do, add one imagined review in favour of each model.
    error = math.sqrt(gains @ gains + 2 - gains.sum() ** 2 / (gains.size + 2)) / rows
    margin = error * float(student(difference.freedom))
    low, high = max(difference.value - margin, -1), min(difference.value + margin, 1)
    return replace(difference, low=low, high=high, error=error)


def sign_flip_test(gains: Ints) -> float:
    """Return the probability of a sum this far from 0 if the sign of each gain were random.

    Where every group is one review, this is McNemar's exact test.
    """
    from scipy.special import gammaln

    probabilities = np.ones(1)  # of each possible total of the positive gains
    for size, count in zip(*np.unique(np.abs(gains[gains != 0]), return_counts=True), strict=True):
        wins, for_size = np.arange(count + 1), np.zeros(size * count + 1)
        log_ways = gammaln(count + 1) - gammaln(wins + 1) - gammaln(count - wins + 1)
        for_size[::size] = np.exp(log_ways - count * math.log(2))
        probabilities = np.convolve(probabilities, for_size)
    smaller_side = min(gains[gains > 0].sum(), -gains[gains < 0].sum())
    return min(2 * float(probabilities[: smaller_side + 1].sum()), 1.0)


def difference_over_splits(differences: Sequence[Difference], test_per_train: float) -> Difference:
    """Return the mean difference over the splits, by the corrected resampled t-test.

    The splits share training rows, so the mean of k splits has 1/k + `test_per_train` times the
    variance of one. That variance is the bootstrap variance within a split, plus any excess
    between the k values. Satterthwaite's rule combines the degrees of freedom of these two terms.
    """
    values, count = [split.value for split in differences], len(differences)
    if count == 1:
        return differences[0]
    tested = [split for split in differences if split.freedom]
    within = statistics.fmean([split.error**2 for split in tested] or [0.0])
    excess = max(statistics.variance(values) - within, 0.0)
    freedom = count - 1.0
    if within:
        min_freedom = min(split.freedom for split in tested)  # resamples may all test the same rows
        freedom = (within + excess) ** 2 / (within**2 / min_freedom + excess**2 / (count - 1))
    mean = statistics.fmean(values)
    error = math.sqrt((within + excess) * (1 / count + test_per_train))
    margin = error * float(student(freedom))
    return Difference(mean, mean - margin, mean + margin, error, freedom)


def interval_over_splits(
    splits: Sequence[Estimates], metric: str, test_per_train: float
) -> tuple[float, float]:
    """Return the 95% interval of a metric's mean, corrected as in `difference_over_splits`."""

    def estimate(split: Estimates) -> Difference:
        low, high = split.intervals.get(metric, (0.0, 0.0))
        freedom = max(split.independent_rows - 1, 1) if metric in split.intervals else 0
        return Difference(split.values[metric], low, high, (high - low) / (2 * Z), freedom)

    mean = difference_over_splits([estimate(split) for split in splits], test_per_train)
    info = METRIC_INFO[metric]
    return max(mean.low, 0.0), mean.high if info.lower_is_better else min(mean.high, info.largest)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values after Holm's correction, which controls the family-wise error rate."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(stepped, 1)[np.argsort(order)]]
