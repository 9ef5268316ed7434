"""Whether two models that were tested on the same rows differ."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.intervals import interval
from reviewfit.scoring.margins import student


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with the paired 95% interval."""

    value: float
    low: float
    high: float
    error: float  # the standard error
    freedom: float  # its degrees of freedom. With 0, there is no test

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high

    @property
    def p_value(self) -> float:
        """Two-sided, from Student's t. It is not counted from the replicates, as a count of 200
        cannot go low enough for a correction over many rows."""
        from scipy.special import stdtr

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
    return Difference(value, low, high, error, max(one.independent_rows - 1, 1))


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
