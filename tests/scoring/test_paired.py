import numpy as np
import pytest
from paired_simulation import size_on_one_split
from scipy import stats

from reviewfit.scoring.evaluation import estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.paired import (
    Difference,
    difference_over_splits,
    holm,
    paired_difference,
    sign_flip_test,
)


@pytest.mark.long
def test_equally_good_models_seldom_differ():
    for metric, size in size_on_one_split(trials=150, reviews=80).items():
        assert size <= 0.1, metric  # 0.05, and three standard errors


def test_accuracies_differ_as_by_a_paired_t_test():
    random = np.random.default_rng(0)
    y = random.choice([1.0, 5], 1000)
    scores = [y + spread * random.normal(size=y.size) for spread in (1.8, 2)]
    one, other = (estimate(Scored(y, score, 3.0, False), np.arange(y.size)) for score in scores)
    difference = paired_difference(one, other, "accuracy")
    reference = stats.ttest_rel(*(1.0 * ((score > 3) == (y > 3)) for score in scores))
    assert 0.001 < reference.pvalue < 0.1
    assert difference.value / difference.error == pytest.approx(reference.statistic, rel=0.06)
    assert np.log(difference.p_value) == pytest.approx(np.log(reference.pvalue), rel=0.12)
    assert paired_difference(one, one, "auc").p_value == 1


def test_over_splits_the_t_test_allows_for_shared_training_rows():
    values = [0.01, 0.03, 0.02, 0.05, 0.015]
    splits = [Difference(value, 0, 0, error=0, freedom=99) for value in values]
    plain = stats.ttest_1samp(values, 0)
    assert difference_over_splits(splits, 0).p_value == pytest.approx(plain.pvalue)
    assert difference_over_splits(splits, 0).low == pytest.approx(plain.confidence_interval().low)
    corrected = plain.statistic / np.sqrt(1 + 5 / 4)
    assert difference_over_splits(splits, 1 / 4).p_value == pytest.approx(
        2 * stats.t.sf(corrected, 4)
    )


def test_splits_that_happen_to_agree_prove_nothing():
    splits = [Difference(0.005, -0.03, 0.04, error=0.02, freedom=199)] * 3
    assert difference_over_splits(splits, 1 / 2).p_value > 0.5


def test_splits_that_vary_no_more_than_their_test_rows_have_the_freedom_of_those_rows():
    splits = [Difference(value, 0, 0, error=0.02, freedom=399) for value in (0.03, 0.04, 0.05)]
    expected = 2 * stats.t.sf(0.04 / (0.02 * np.sqrt(1 / 3 + 1 / 2)), 399)
    assert difference_over_splits(splits, 1 / 2).p_value == pytest.approx(expected)


def test_variance_beyond_the_test_rows_has_only_the_freedom_of_the_splits():
    splits = [Difference(value, 0, 0, error=0.01, freedom=99) for value in (0.01, 0.03, 0.05)]
    # Of their variance of 4e-4, the test rows explain one part, and three are in excess.
    assert difference_over_splits(splits, 0).freedom == pytest.approx(16 / (1 / 99 + 9 / 2))


def test_holm_steps_down_and_never_falls():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert (holm([0.6, 0.7]), holm([])) == ([1, 1], [])


def with_errors(size, wrong, groups=None):
    """Return the estimates of a model that is wrong about these rows only."""
    y = np.where(np.arange(size) % 2, 5.0, 1.0)
    scores = y.copy()
    scores[wrong] = 6 - y[wrong]
    return estimate(Scored(y, scores, 3.0, False), np.arange(size) if groups is None else groups)


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (5, 0), (1, 0), (9, 2), (3, 3), (70, 45)])
def test_the_test_of_accuracies_is_mcnemars_exact_test(wins, losses):
    one, other = with_errors(600, slice(losses)), with_errors(600, slice(losses, losses + wins))
    difference = paired_difference(one, other, "accuracy")
    assert difference.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert difference.may_be_zero == (difference.p_value >= 0.05)
    assert difference.low < (wins - losses) / 600 < difference.high


def test_copies_of_one_review_are_one_piece_of_evidence():
    groups = np.maximum(np.arange(600), 19)
    one, other = with_errors(600, slice(0), groups), with_errors(600, slice(22), groups)
    assert paired_difference(one, other, "accuracy").p_value == pytest.approx(2 / 2**3)


def test_the_sign_flip_test_is_that_of_trying_every_sign():
    gains = np.array([3, -1, 1, 1, 2, -2, 0, 5, 1])
    every = stats.permutation_test([gains], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert sign_flip_test(gains) == pytest.approx(every.pvalue)


@pytest.mark.parametrize("errors", [0, 1, 3, 40])
def test_with_hardly_any_errors_the_interval_of_accuracy_holds_wilsons(errors):
    low, high = with_errors(40, slice(errors)).intervals["accuracy"]
    wilson = stats.binomtest(40 - errors, 40).proportion_ci(method="wilson")
    assert low == pytest.approx(wilson.low) and high >= wilson.high - 1e-9


def test_a_perfect_ranking_of_few_reviews_is_not_certain():
    intervals = with_errors(40, slice(0)).intervals
    assert all(intervals[name][0] < 0.9 for name in ("auc", "average_precision"))
