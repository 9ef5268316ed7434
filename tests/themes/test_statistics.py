import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from themes_simulation import rare_cost_coverage

from reviewfit.themes.divisions import Division
from reviewfit.themes.periods import compare_periods, find_trends
from reviewfit.themes.proportions import (
    DesignEffect,
    Groupings,
    Side,
    compare_segments,
    estimate_costs,
    overall_share,
    p_values,
    q_values,
)

SIZE = 3000
ALONE, ONE_LEVEL = np.arange(SIZE), np.zeros(SIZE, int)
SEPARATE = Groupings(ALONE)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_costs_are_least_squares_with_a_cluster_robust_interval(random):
    complaints, controls = random.random((SIZE, 3)) < 0.2, random.normal(size=(SIZE, 2))
    segment, groups = random.integers(5, size=SIZE), ALONE // 10
    complaints[:, 0] = (random.random(SIZE) < 0.3)[groups]
    y = complaints @ [-1, -0.5, 0] + segment + random.normal(size=SIZE)[groups]
    design = np.c_[complaints, controls, np.eye(5)[segment]]
    expected = np.linalg.lstsq(design, y)[0]
    scores = pd.DataFrame(design * (y - design @ expected)[:, None]).groupby(groups).sum()
    bread = np.linalg.inv(design.T @ design)
    unseen = 2 * (np.diag(bread) * np.ptp(y) / 2) ** 2  # two more reviews, at the scale's ends
    errors = np.sqrt(np.diag(bread @ (scores.T @ scores).to_numpy() @ bread) + unseen)

    value, low, high = estimate_costs(y, complaints, controls, segment, Groupings(groups)).T
    assert value == pytest.approx(expected[:3])
    assert (high - low) / 2 == pytest.approx(1.96 * errors[:3], rel=0.03)
    blind, both = (
        np.diff(estimate_costs(y, complaints, controls, segment, groupings)[0, 1:])
        for groupings in (SEPARATE, Groupings(ALONE, groups))
    )
    assert both == pytest.approx(high[0] - low[0])
    assert both > 2.5 * blind


def test_a_cost_that_cannot_be_told_apart_is_missing(random):
    complains, segment = random.random(SIZE) < 0.2, ALONE % 2
    complaints = np.c_[complains, complains, np.zeros(SIZE, bool), segment == 1]
    y = random.normal(size=SIZE) - complains
    costs = estimate_costs(y, complaints, np.ones((SIZE, 1)), segment, SEPARATE)
    assert costs[0, 1] < -1 < costs[0, 2]
    assert np.isnan(costs[1:]).all()


@pytest.mark.parametrize("counts", [(2, 30, 50, 20_000), (0, 30, 3000, 10_000), (60, 200, 40, 210)])
def test_p_is_the_g_tests_and_near_fishers(counts):
    one, of_one, other, of_other = (np.array([float(count)]) for count in counts)
    (p,) = p_values(
        Side(one, of_one, of_one),
        Side(other, of_other, of_other),
        [DesignEffect(np.ones(1), np.array([np.inf]))],
    )
    table = np.array([[counts[0], counts[1] - counts[0]], [counts[2], counts[3] - counts[2]]])
    assert p == pytest.approx(stats.chi2_contingency(table, lambda_="log-likelihood").pvalue)
    exact = 2 * min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert 0.7 * exact < p < 3 * exact


def test_q_is_benjamini_hochbergs_over_the_tested_cells(random):
    p = random.random((7, 5)) ** 3
    p[2] = np.nan
    q = q_values(p)
    assert np.isnan(q[2]).all()
    assert q[~np.isnan(p)] == pytest.approx(stats.false_discovery_control(p[~np.isnan(p)]))


def test_a_shares_interval_is_wilsons_and_copies_do_not_narrow_it():
    complains, copies = np.arange(200) < 30, np.arange(200)
    expected = (0.15, *stats.binomtest(30, 200).proportion_ci(method="wilson"))
    for times in (1, 5):
        interval = overall_share(complains.repeat(times), Groupings(copies.repeat(times)))
        assert interval == pytest.approx(expected, abs=1e-3)


def test_a_segment_of_longer_reviews_is_no_finding_and_a_small_one_is_not_judged(random):
    segment = np.r_[np.full(10, 3), random.integers(3, size=SIZE - 10)]
    long = (random.random(SIZE) < np.where(segment == 0, 0.8, 0.2)) * 1
    chance = 0.05 + 0.25 * long
    complaints = random.random((SIZE, 2)) < np.c_[chance, chance * (1 + (segment == 1))]
    shares = compare_segments(complaints, segment, long, SEPARATE)
    assert shares.share[0, 0] > 2 * shares.share[1, 0]
    assert (shares.q[:3, 0] > 0.05).all()
    assert shares.q[1, 1] < 1e-6
    assert np.isnan(shares.q[3]).all()
    usual = pd.Series(complaints[:, 0]).groupby(long).transform("mean")
    assert shares.expected_share[:, 0] == pytest.approx(usual.groupby(segment).mean().to_numpy())


def test_one_complaint_pasted_many_times_is_no_finding(random):
    cell, complaints = ALONE * 4 // SIZE, random.random((SIZE, 1)) < 0.05
    complaints[-100:], copies = True, np.minimum(ALONE, SIZE - 100)
    for groups, significant in ((ALONE, True), (copies, False)):
        segments = compare_segments(complaints, cell, ONE_LEVEL, Groupings(groups))
        periods = compare_periods(complaints, cell, ONE_LEVEL, ONE_LEVEL, Groupings(groups))
        assert [segments.q[3, 0] < 0.05, periods.q[3, 0] < 0.05] == [significant, significant]


def test_segments_that_are_the_groups_can_still_differ(random):
    segment = ALONE % 3
    complaints = random.random((SIZE, 1)) < 0.1 * (1 + (segment[:, None] == 2))
    assert (
        compare_segments(complaints, segment, ONE_LEVEL, Groupings(ALONE, segment)).q[2, 0] < 1e-6
    )


def test_adjusted_shares_are_those_of_a_complementary_log_log_model(random):
    period = random.integers(3, size=SIZE)
    strata, segment = random.binomial(2, 0.7 - 0.2 * period), random.binomial(3, 0.3 + 0.2 * period)
    complaints = random.random(SIZE) < 0.07 * (1 + strata) * (1 + segment / 3) * (1 + (period == 2))
    shares = compare_periods(complaints[:, None], period, strata, segment, SEPARATE)

    def design(period):
        return np.c_[np.eye(3)[period], np.eye(3)[strata][:, 1:], np.eye(4)[segment][:, 1:]]

    def loss(weights):
        rates = np.exp(design(period) @ weights)
        return -np.where(complaints, np.log(-np.expm1(-rates)), -rates).mean()

    weights = optimize.minimize(loss, np.zeros(8), tol=1e-9).x
    rates = (np.exp(design(np.full(SIZE, number)) @ weights) for number in range(3))
    expected = [np.mean(1 - np.exp(-rate)) for rate in rates]
    assert shares.share[:, 0] == pytest.approx(expected, rel=1e-3)
    assert shares.change[1:, 0] == pytest.approx(np.diff(expected), abs=1e-4)
    assert np.isnan(shares.q[0, 0]) and shares.q[2, 0] < 0.05 < shares.q[1, 0]


def test_periods_with_no_segment_in_common_are_not_compared(random):
    period = ALONE * 2 // SIZE
    complaints = random.random((SIZE, 1)) < 0.1 + 0.2 * period[:, None]
    shares = compare_periods(complaints, period, ONE_LEVEL, period, SEPARATE)
    assert np.isnan([shares.change, shares.q]).all()


def test_a_small_period_is_passed_over(random):
    period = np.repeat([0, 1, 2], [1495, 10, 1495])
    complaints = random.random((SIZE, 1)) < 0.1 + 0.1 * period[:, None]
    shares = compare_periods(complaints, period, ONE_LEVEL, ONE_LEVEL, SEPARATE)
    assert np.isnan(shares.q[:2]).all()
    first, last = (complaints[period == number].mean() for number in (0, 2))
    assert shares.change[2] == pytest.approx(last - first, abs=1e-5)


def test_a_large_change_is_found_across_a_few_groups(random):
    period = ALONE * 2 // SIZE
    complaints = random.random((SIZE, 1)) < 0.1 + 0.3 * period[:, None]
    shares = compare_periods(complaints, period, ONE_LEVEL, ALONE % 6, Groupings(ALONE, ALONE % 6))
    assert shares.q[1, 0] < 0.001


def test_a_segment_that_is_one_review_copied_is_no_finding(random):
    segment, complaints = (ALONE < 40) * 1, random.random((SIZE, 1)) < 0.1
    complaints[:40] = True
    shares = compare_segments(complaints, segment, ONE_LEVEL, Groupings(np.maximum(ALONE, 39)))
    assert shares.q[1, 0] > 0.05


def test_segments_of_unlike_lengths_get_mantel_and_haenszels_p(random):
    segment = ALONE % 2
    long = (random.random(SIZE) < 0.1 + 0.8 * segment) * 1
    complains = random.random(SIZE) < (0.1 + 0.1 * long) * (1 + 0.5 * segment)
    excess = variance = 0
    for stratum in (long == 0, long == 1):
        drawn = stats.hypergeom(stratum.sum(), complains[stratum].sum(), segment[stratum].sum())
        excess += complains[stratum & (segment == 1)].sum() - drawn.mean()
        variance += drawn.var()
    shares = compare_segments(complains[:, None], segment, long, SEPARATE)
    assert stats.norm.isf(shares.q[1, 0] / 2) == pytest.approx(excess / variance**0.5, rel=0.1)


def test_segments_that_fix_the_rating_leave_no_cost(random):
    complaints, y = random.random((SIZE, 2)) < 0.2, 0.1 * (ALONE % 5)
    assert np.isnan(estimate_costs(y, complaints, np.ones((SIZE, 1)), ALONE % 5, SEPARATE)).all()


@pytest.mark.parametrize("complaints", [5, 10])
def test_the_interval_of_a_rare_and_severe_cost_covers(complaints):
    assert rare_cost_coverage(complaints, 600) >= 0.93


def trend_of(percentages, size):
    """Return the trend of years that have exactly these shares of complaints."""
    period = np.repeat(np.arange(len(percentages)), size)
    complaints = (
        np.tile(np.arange(size), len(percentages)) < np.take(percentages, period) * size / 100
    )
    years = np.arange(len(percentages))
    division = Division("date", [str(2000 + year) for year in years], years, period, [])
    controls = 0 * period, 0 * period, Groupings(np.arange(period.size))
    return find_trends(complaints[:, None], division, *controls)[0]


@pytest.mark.parametrize("size", [100, 300, 5000])
def test_a_theme_that_has_fallen_for_years_is_never_called_rising(size):
    trend = trend_of([2, 2, 3, 3, 4, 5, 19, 17, 15, 13, 11, 9], size)
    assert trend.direction == ("falling" if size > 100 else "")
    if trend.direction:
        assert trend.start >= "2006" and (trend.end, trend.last) == ("2011", pytest.approx(0.09))


def test_a_trend_is_cochran_and_armitages_test():
    percentages, size = [10, 14, 18], 200
    complains = (np.arange(size) < np.c_[percentages] * size / 100).ravel()
    z = stats.pearsonr(np.repeat(range(3), size), complains).statistic * np.sqrt(3 * size)
    corrected = z * (1 - 0.5 / (0.08 * size))
    trend = trend_of(percentages, size)  # two runs are tested: the last two years, and all three
    assert trend.q == pytest.approx(4 * stats.norm.sf(corrected), rel=0.02)
    assert (trend.start, trend.change) == ("2000", pytest.approx(0.08))


def test_small_periods_are_joined_for_a_trend():
    trend = trend_of([0] * 7 + [50] * 6, 10)
    assert (trend.direction, trend.end) == ("rising", "2010–2012")
    assert np.isnan(trend_of([10, 90], 20).q) and np.isnan(trend_of([10], 500).q)


def test_adjusting_invents_no_change_in_a_rare_theme(random):
    def has_finding(size=700):
        period, strata, segment = random.integers([[12], [40], [6]], size=(3, size))
        complaints, separate = random.random((size, 7)) < 0.01, Groupings(np.arange(size))
        return (compare_periods(complaints, period, strata, segment, separate).q < 0.05).any()

    assert sum(has_finding() for _ in range(15)) <= 1
