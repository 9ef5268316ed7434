"""Simulate how often the 95% intervals contain the true value.

usage: python benchmarks/simulations/coverage_simulation.py
"""

from collections import Counter

import numpy as np

from reviewfit.scoring.evaluation import bootstrap, interval
from reviewfit.scoring.metrics import Scored


def _two_models(random, reviews, copies):
    y = random.choice([1.0, 2, 4, 5], reviews, p=[0.15, 0.15, 0.3, 0.4])
    first = 1.5 + 0.5 * y + 0.9 * random.normal(size=reviews)
    second = first + 0.5 * random.normal(size=reviews)
    return [
        Scored(y.repeat(copies), scores.repeat(copies), 3.0, False) for scores in (first, second)
    ]


def coverage(trials, reviews, copies):
    """Return the share of trials in which each metric's interval contains the true value."""
    random, covered = np.random.default_rng(0), Counter()
    truth, rival = (model.metrics() for model in _two_models(random, 1_000_000, 1))
    truth["auc_gap"] = rival["auc"] - truth["auc"]
    groups = np.arange(reviews).repeat(copies)
    for _ in range(trials):
        replicates, rival = (
            bootstrap(model, groups) for model in _two_models(random, reviews, copies)
        )
        replicates["auc_gap"] = rival["auc"] - replicates["auc"]
        for name in truth:  # the metrics that these scores define
            low, high = interval(replicates[name])
            covered[name] += low <= truth[name] <= high
    return {name: count / trials for name, count in covered.items()}


if __name__ == "__main__":
    for reviews in (200, 4000):
        print(reviews, coverage(trials=400, reviews=reviews, copies=2))
