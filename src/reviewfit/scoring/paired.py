"""Whether two models that were tested on the same rows differ."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.intervals import LEVEL, interval
from reviewfit.scoring.margins import student

# The metrics on which two models may differ in just a few reviews, each with the entry of
# `Estimates.by_group` that shows where they do.
_BY_DECISIONS = {
    "accuracy": "accuracy",
    "rating_accuracy": "rating_accuracy",
    "rating_mae": "rating_mae",
    "rating_f1": "rating_mae",
}
_FEWEST_FOR_BOOTSTRAP = 30  # groups in which the two differ


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with the paired 95% interval."""

    value: float
    low: float
    high: float
    error: float  # the standard error
    freedom: float  # its degrees of freedom. With 0, there is no test
    exact_p: float | None = None  # replaces Student's t where a metric counts decisions

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high if self.exact_p is None else self.exact_p >= 1 - LEVEL

    @property
    def p_value(self) -> float:
        """Return the two-sided p-value: the exact one, or else Student's.

        It is not counted from the replicates, as a count of 200 cannot go low enough for a
        correction over many rows.
        """
        from scipy.special import stdtr

        if self.exact_p is not None:
            return self.exact_p
        if not self.error:
            return float(not self.value)
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


def paired_difference(one: Estimates, other: Estimates, metric: str) -> Difference | None:
    """Both must be of the same test rows, so that their bootstraps made the same draws."""
    if metric not in one.replicates or metric not in other.replicates:
        return None
    replicates = np.subtract(one.replicates[metric], other.replicates[metric])
    defined = replicates[np.isfinite(replicates)]
    low, high = interval(defined) or (0.0, 0.0)
    error = float(defined.std()) if defined.size else 0.0
    value = one.values[metric] - other.values[metric]
    difference = Difference(value, low, high, error, max(one.independent_rows - 1, 1))
    if one is other or metric not in _BY_DECISIONS:
        return difference
    decisions = _BY_DECISIONS[metric]
    gains = np.subtract(one.by_group[decisions], other.by_group[decisions])
    if metric in one.counted_rows:
        return _of_accuracies(difference, gains, one.counted_rows[metric])
    # If k groups differ, chance alone lets the same model win them all in 2 of 2^k cases.
    least_p = min(2.0 ** (1 - int(np.count_nonzero(gains))), 1.0)
    return replace(difference, exact_p=least_p) if least_p > difference.p_value else difference


def _of_accuracies(difference: Difference, gains: Floats, rows: int) -> Difference:
    """Return the difference with its exact p, and a safer interval where few groups differ.

    `gains` has the correct decisions of one model minus the other's, for each group.
    """
    difference = replace(difference, exact_p=sign_flip_test(gains.astype(np.int64)))
    if np.count_nonzero(gains) >= _FEWEST_FOR_BOOTSTRAP:
        return difference
    # As Bonett and Price do, add one imagined review in favour of each model.
    error = math.sqrt(gains @ gains + 2 - gains.sum() ** 2 / (gains.size + 2)) / rows
    value, margin = difference.value, error * float(student(difference.freedom))
    return replace(
        difference, low=max(value - margin, -1), high=min(value + margin, 1), error=error
    )


def sign_flip_test(gains: Ints) -> float:
    """Return the chance of a sum this far from 0, if each gain could as well have been a loss.

    Where every group is one review, this is McNemar's exact test.
    """
    from scipy.special import gammaln

    chances = np.ones(1)  # of each total that the gains with a positive sign can have
    for size, count in zip(*np.unique(np.abs(gains[gains != 0]), return_counts=True), strict=True):
        wins, of_size = np.arange(count + 1), np.zeros(size * count + 1)
        ways = gammaln(count + 1) - gammaln(wins + 1) - gammaln(count - wins + 1)
        of_size[::size] = np.exp(ways - count * math.log(2))
        chances = np.convolve(chances, of_size)
    smaller_side = min(gains[gains > 0].sum(), -gains[gains < 0].sum())
    return min(2 * float(chances[: smaller_side + 1].sum()), 1.0)


def plain_difference(one: Estimates, other: Estimates, metric: str) -> Difference | None:
    """With no interval and no test: test rows that are one group have no bootstrap."""
    if metric not in one.values or metric not in other.values:
        return None
    return Difference(one.values[metric] - other.values[metric], math.nan, math.nan, math.nan, 0)


def difference_over_splits(differences: Sequence[Difference], test_per_train: float) -> Difference:
    """Their mean, by the corrected resampled t-test.

    The splits share training rows, so the mean of k of them has 1/k + `test_per_train` times the
    variance of one. That variance is what the test rows alone give it, which the bootstraps know
    well, and any excess that the k values show. Satterthwaite's rule joins their freedoms.
    """
    values, count = [own.value for own in differences], len(differences)
    if count == 1:
        return differences[0]
    tested = [own for own in differences if own.freedom]
    within = statistics.fmean([own.error**2 for own in tested] or [0.0])
    excess = max(statistics.variance(values) - within, 0.0)
    freedom = count - 1.0
    if within:
        least = min(own.freedom for own in tested)  # resamples may all test the same rows
        freedom = (within + excess) ** 2 / (within**2 / least + excess**2 / (count - 1))
    mean = statistics.fmean(values)
    error = math.sqrt((within + excess) * (1 / count + test_per_train))
    margin = error * float(student(freedom))
    return Difference(mean, mean - margin, mean + margin, error, freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them keeps to the level."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(stepped, 1)[np.argsort(order)]]
