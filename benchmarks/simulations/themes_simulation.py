"""Measure how often the theme analysis reports false findings, and misses true ones.

usage: python benchmarks/simulations/themes_simulation.py

Each seed makes synthetic reviews (see planted_reviews.py), and analyses them from the text on.
The script fails if a table has a finding in over 8% of the seeds with nothing planted.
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

from reviewfit.themes.findings import FINDING_Q

MOST_FALSE = 0.08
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
        "periods": (findings.periods["q"] < FINDING_Q).any(),
        "trend": any(theme.trend_q < FINDING_Q for theme in findings.themes),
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
        "change found": findings.periods["q"][period] < FINDING_Q,
        "another change found": (np.delete(findings.periods["q"], flat) < FINDING_Q).any(),
        "change within its interval": within(
            findings.periods, "change", period, true_change(frame)
        ),
    }


def main(seeds):
    print(pd.DataFrame(map(recovered, range(seeds))).mean().to_string(), flush=True)
    rates = pd.DataFrame(
        {
            name: pd.DataFrame(false_findings(seed, *options) for seed in range(seeds)).mean()
            for name, options in NOTHING_PLANTED.items()
        }
    )
    print(f"\nWith nothing planted, the share of {seeds} seeds with a finding:\n{rates.T}")
    return int((rates > MOST_FALSE).any(axis=None))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
