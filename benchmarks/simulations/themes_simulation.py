"""How often themes find what is not there, and miss what is.

usage: python benchmarks/simulations/themes_simulation.py

Each seed makes synthetic reviews (see planted_reviews.py), and takes them from the text to the
findings. It fails if a table has a finding in over 8% of the seeds with nothing planted.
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

from reviewfit.themes.findings import FINDING

MOST_FALSE = 0.08
NOTHING_PLANTED = {
    "8 hotels, by year": ({}, {}),
    "100 hotels, by month": ({"hotels": 100}, {"date": "date"}),
    "500 reviews": ({"size": 500}, {}),
    "200 groups": ({"chains": 200}, {"group": "chain"}),
}


def false_findings(seed, making, analysing):
    found = analysed(planted(seed, effects=False, **making), **analysing)
    return {
        "segments": (found.segments["q"] < FINDING).any(),
        "periods": (found.periods["q"] < FINDING).any(),
        "trend": any(theme.trend_q < FINDING for theme in found.themes),
    }


def recovered(seed):
    frame = planted(seed)
    found, themes = analysed(frame), list(COSTS)
    segment = found.segments.names.index(BAD_HOTEL), themes.index(BAD_THEME)
    period = YEARS.index(CHANGE_YEAR), themes.index(CHANGED_THEME)
    flat = np.ravel_multi_index(period, (len(YEARS), len(themes)))
    share = true_share(frame[frame.hotel == BAD_HOTEL], BAD_THEME)

    def within(table, name, at, truth):
        return table[f"{name}_low"][at] <= truth <= table[f"{name}_high"][at]

    def covered(field, truth):
        ends = ((getattr(own, field), truth(own.name)) for own in found.themes)
        return np.mean([low <= value <= high for (_, low, high), value in ends])

    return {
        "cost within its interval": covered("stars", COSTS.get),
        "share within its interval": covered("complaint_share", lambda t: true_share(frame, t)),
        "bad segment found": found.segments["q"][segment] < FINDING,
        "its share within its interval": within(found.segments, "share", segment, share),
        "change found": found.periods["q"][period] < FINDING,
        "another change found": (np.delete(found.periods["q"], flat) < FINDING).any(),
        "change within its interval": within(found.periods, "change", period, true_change(frame)),
    }


def main(seeds):
    print(pd.DataFrame(map(recovered, range(seeds))).mean().to_string(), flush=True)
    rates = pd.DataFrame(
        {
            name: pd.DataFrame(false_findings(seed, *how) for seed in range(seeds)).mean()
            for name, how in NOTHING_PLANTED.items()
        }
    )
    print(f"\nWith nothing planted, the share of {seeds} seeds with a finding:\n{rates.T}")
    return int((rates > MOST_FALSE).any(axis=None))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
