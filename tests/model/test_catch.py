"""What `--catch` says of its threshold."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import beta, norm

from reviewfit.io.rows import TRAIN, VALIDATION
from reviewfit.training.calibration import calibrate


def learnt(scores, groups):
    """From negative validation rows, behind two training rows."""
    part = np.r_[TRAIN, TRAIN, np.full(len(scores), VALIDATION)]
    partition = SimpleNamespace(
        part=part,
        y=np.r_[5.0, np.ones(len(scores) + 1)],
        group=np.r_[0, 0, groups],
        validating=part == VALIDATION,
        midpoint=3,
        classes=(),
    )
    return calibrate(partition, np.asarray(scores, float))


@pytest.mark.parametrize("copies", [1, 3, 8])
def test_the_interval_is_that_of_an_order_statistic_and_copies_do_not_narrow_it(copies):
    reviews = np.arange(50).repeat(copies)
    expected = (0.8, *beta(40, 11).interval(0.95))
    assert learnt(reviews, reviews).caught(0.8) == pytest.approx(expected)


def test_reviews_that_tie_with_the_threshold_count_as_caught():
    calibration = learnt([1, 2, 3, 4, 5, 6, 7, 7, 7, 8], np.arange(10))
    assert (calibration.threshold(0.7), calibration.caught(0.7)[0]) == (7, 0.9)


def test_the_interval_covers_the_true_share_with_uneven_numbers_of_copies():
    random, covered = np.random.default_rng(0), []
    for _ in range(500):
        groups = np.arange(20).repeat(random.geometric(0.3, 20))
        calibration = learnt(random.normal(size=20)[groups], groups)
        _, low, high = calibration.caught(0.8)
        covered.append(low <= norm.cdf(calibration.threshold(0.8)) <= high)
    assert 0.92 < np.mean(covered) < 0.99
