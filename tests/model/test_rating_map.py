import numpy as np
import pytest
from calibration_simulation import errors, reviews
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression

from reviewfit.training.calibration import learn_classes, learn_rating_map, platt_scaling

FIVE = learn_classes(np.array([1.0, 2, 3, 4, 4, 5, 5, 5]), 3.0)


@pytest.mark.parametrize(
    ("rows", "error", "bias", "excess"), [(100, 0.03, 0.01, 0.02), (100_000, 0.003, 0.002, 0.001)]
)
def test_it_is_close_to_the_true_chances_with_few_rows_and_with_many(rows, error, bias, excess):
    assert (np.abs(errors(rows, trials=20 if rows == 100 else 2)) < [error, bias, excess]).all()


def test_with_few_rows_it_beats_isotonic_regression():
    random, gains = np.random.default_rng(0), []
    scores, y, _ = reviews(random, 5000)
    for _ in range(10):
        few = reviews(random, 100)[:2]
        mapped = FIVE.ratings(learn_rating_map(*few, FIVE).probabilities(scores)).expected_rating
        isotonic = IsotonicRegression(out_of_bounds="clip").fit(*few).predict(scores)
        gains.append(np.mean((isotonic - y) ** 2) - np.mean((mapped - y) ** 2))
    assert np.mean(gains) > 0


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1e-9, 1, -22.9, 1e6]) | st.floats(-9, 9), st.integers(1, 5)),
        min_size=2,
        max_size=40,
    )
)
def test_whatever_the_rows_it_is_monotone_and_rules_out_no_rating(rows):
    scores, y = np.array(rows, float).T
    learned = learn_rating_map(scores, y, FIVE)
    chances = learned.probabilities(
        np.sort(np.r_[-1e300, scores, np.linspace(-30, 30, 200), 1e300])
    )
    expected, likely, negative = FIVE.ratings(chances)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances.min() > 0
    assert min(np.diff(expected).min(), np.diff(likely).min(), np.diff(-negative).min()) > -1e-12
    assert learn_rating_map(scores[::-1], y[::-1], FIVE) == learned


def test_above_ten_values_the_classes_are_deciles():
    y = np.arange(100.0)
    classes = learn_classes(y, 49.5)
    assert classes.values == [4.5 + 10 * decile for decile in range(10)]
    assert classes.n_negative == 5
    assert classes.encode(y).tolist() == (y // 10).tolist()
    assert learn_classes(np.arange(1, 11) / 2, 2.75).values == [n / 2 for n in range(1, 11)]


def test_a_few_negative_labels_are_not_lost_in_their_decile():
    y = np.r_[10.0, 20, np.linspace(50, 100, 98)]
    classes = learn_classes(y, 50)
    assert (classes.values[0], classes.n_negative, len(classes)) == (15, 1, 11)
    worst = classes.ratings(
        learn_rating_map(y.repeat(9), y.repeat(9), classes).probabilities(y[:1])
    )
    assert worst.p_negative[0] > 0.9


@pytest.mark.parametrize("gap", [1, 50], ids=["overlapping", "separated"])
def test_platt_scaling_is_scikit_learns(gap):
    positive = np.arange(120) % 5 > 0
    scores = np.random.default_rng(0).normal(size=120) + gap * positive
    slope, offset = _sigmoid_calibration(scores, positive * 1)
    assert platt_scaling(scores, positive) == pytest.approx((-offset, -slope), rel=1e-3)
