"""Measure how often the theme analysis reports false findings, and misses true ones.

usage: python benchmarks/simulations/themes_simulation.py

Each seed makes synthetic reviews (see planted_reviews.py), and analyses them from the text on.
The script fails if a table has a finding in over 8% of the seeds with nothing planted, or if
the interval of a rare cost covers under 93%.
"""

import sys

import numpy as np
import pandas as pd
from planted_reviews import (
    BAD_HOTEL,
    BAD_THEME,
    CHANGE_YEAR,
    CHANGED_THEME,
    COSTS,
    YEARS,
    analysed,
    planted,
    true_change,
    true_share,
)

from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import FINDING_Q
from reviewfit.themes.periods import compare_periods, find_trends
from reviewfit.themes.proportions import Groupings, estimate_costs, renumber

MOST_FALSE, LEAST_COVERAGE = 0.08, 0.93
NOTHING_PLANTED = {
    "8 hotels, by year": ({}, {}),
    "100 hotels, by month": ({"hotels": 100}, {"date": "date"}),
    "500 reviews": ({"size": 500}, {}),
    "200 groups": ({"chains": 200}, {"group": "chain"}),
}


def false_findings(seed, plant_options, analysis_options):
    findings = analysed(planted(seed, effects=False, **plant_options), **analysis_options)
    return {
        "segments": (findings.segments["q"] < FINDING_Q).any(),
        "periods": (findings.periods["adjusted_q"] < FINDING_Q).any(),
        "trend": any(theme.adjusted_trend.direction for theme in findings.themes),
    }


def recovered(seed):
    frame = planted(seed)
    findings, themes = analysed(frame), list(COSTS)
    segment = findings.segments.names.index(BAD_HOTEL), themes.index(BAD_THEME)
    period = YEARS.index(CHANGE_YEAR), themes.index(CHANGED_THEME)
    flat = np.ravel_multi_index(period, (len(YEARS), len(themes)))
    share = true_share(frame[frame.hotel == BAD_HOTEL], BAD_THEME)

    def within(table, name, at, truth):
        return table[f"{name}_low"][at] <= truth <= table[f"{name}_high"][at]

    def covered(field, truth):
        ends = ((getattr(theme, field), truth(theme.name)) for theme in findings.themes)
        return np.mean([low <= value <= high for (_, low, high), value in ends])

    return {
        "cost within its interval": covered("stars", COSTS.get),
        "share within its interval": covered("complaint_share", lambda t: true_share(frame, t)),
        "bad segment found": findings.segments["q"][segment] < FINDING_Q,
        "its share within its interval": within(findings.segments, "share", segment, share),
        "change found": findings.periods["adjusted_q"][period] < FINDING_Q,
        "trend found": findings.themes[period[1]].adjusted_trend.direction == "rising",
        "another change found": (np.delete(findings.periods["adjusted_q"], flat) < FINDING_Q).any(),
        "change within its interval": within(
            findings.periods, "adjusted_change", period, true_change(frame)
        ),
    }


def false_plain_findings(seed, periods=12, themes=10):
    """Test the plain shares, which the planted reviews' lengths would change in truth."""
    random = np.random.default_rng(seed)
    period = renumber(random.integers(periods, size=1500))
    complaints = random.random((period.size, themes)) < np.linspace(0.02, 0.3, themes)
    controls = 0 * period, 0 * period, Groupings(np.arange(period.size))
    division = Division("date", list(map(str, range(periods))), np.arange(periods), period, [])
    return {
        "periods": (compare_periods(complaints, period, *controls).q < FINDING_Q).any(),
        "trend": any(trend.direction for trend in find_trends(complaints, division, *controls)),
    }


def rare_cost_coverage(complaints, draws, one_star=0.7):
    """Return how often the interval holds the cost of a rare complaint, most with one star."""
    random, size, stars = np.random.default_rng(complaints), 500, np.arange(1, 6)
    usual = np.array([0.05, 0.05, 0.15, 0.3, 0.45])
    severe = one_star * (stars == 1) + (1 - one_star) * usual * (stars > 1) / usual[1:].sum()
    complains, alone, held = np.arange(size) < complaints, np.arange(size), 0
    for _ in range(draws):
        y = np.where(complains, *(random.choice(stars, size, p=p) for p in (severe, usual))) * 1.0
        controls = random.normal(size=(size, 2))
        ((_, low, high),) = estimate_costs(
            y, complains[:, None], controls, 0 * alone, Groupings(alone)
        )
        held += low <= (severe - usual) @ stars <= high
    return float(held / draws)


def main(seeds):
    coverage = {count: rare_cost_coverage(count, 20 * seeds) for count in (5, 10, 20, 50)}
    print("Coverage of a rare cost, by the number of complaints:", coverage)
    print(pd.DataFrame(map(recovered, range(seeds))).mean().to_string(), flush=True)
    rates = pd.DataFrame(
        {
            name: pd.DataFrame(false_findings(seed, *options) for seed in range(seeds)).mean()
            for name, options in NOTHING_PLANTED.items()
        }
    )
    rates["plain shares"] = pd.DataFrame(map(false_plain_findings, range(seeds))).mean()
    print(f"\nWith nothing planted, the share of {seeds} seeds with a finding:\n{rates.T}")
    return int((rates > MOST_FALSE).any(axis=None) or min(coverage.values()) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
