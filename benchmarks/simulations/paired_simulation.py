"""Simulate the false-positive rate of the paired tests. Run this file as a script.

In every trial the models are equally good, so at the level 0.05 a valid test rejects 5% or fewer.
"""

from collections import Counter

import numpy as np

from reviewfit.scoring.evaluation import estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.paired import difference_over_splits, holm, paired_difference

LEVEL, METRICS = 0.05, ("auc", "accuracy", "rmse")


def _stars(random, reviews):
    return random.choice([1.0, 2, 4, 5], reviews, p=[0.15, 0.15, 0.3, 0.4])


def _estimates(y, scores, copies=1):
    scored = Scored(y.repeat(copies), scores.repeat(copies), 3.0, False)
    return estimate(scored, np.arange(y.size).repeat(copies))


def size_on_one_split(trials, reviews, rivals=1):
    """Return the share of trials with any significant difference. Every review has one copy."""
    random, rejected = np.random.default_rng(0), Counter()
    for _ in range(trials):
        y = _stars(random, reviews)
        shared = 1.5 + 0.5 * y + 0.8 * random.normal(size=reviews)
        baseline, *others = (
            _estimates(y, shared + 0.4 * random.normal(size=reviews), copies=2)
            for _ in range(1 + rivals)
        )
        for metric in METRICS:
            p_values = [paired_difference(other, baseline, metric).p_value for other in others]
            rejected[metric] += min(holm(p_values)) < LEVEL
    return {metric: rejected[metric] / trials for metric in METRICS}


def size_over_folds(trials, reviews, terms, folds=5):
    """Return the same share for two regressions, each on `terms` equally informative features."""
    random, rejected = np.random.default_rng(0), Counter()
    for _ in range(trials):
        y, fold = _stars(random, reviews), np.arange(reviews) % folds
        features = 0.15 * y[:, None] + random.normal(size=(reviews, 2 * terms))
        halves = [np.c_[np.ones(reviews), half] for half in np.hsplit(features, 2)]
        pairs = [
            [_estimates(y[test], x[test] @ np.linalg.lstsq(x[~test], y[~test])[0]) for x in halves]
            for test in (fold == number for number in range(folds))
        ]
        for metric in METRICS:
            gaps = [paired_difference(*pair, metric) for pair in pairs]
            rejected[metric] += difference_over_splits(gaps, 1 / (folds - 1)).p_value < LEVEL
    return {metric: rejected[metric] / trials for metric in METRICS}


if __name__ == "__main__":
    for reviews in (50, 200, 2000):
        print(f"{reviews} test reviews", size_on_one_split(1000, reviews))
    print("200 test reviews, five rivals", size_on_one_split(1000, 200, rivals=5))
    print("five folds of 200, 20 terms", size_over_folds(1000, 1000, 20))
    print("five folds of 40, 100 terms", size_over_folds(1000, 200, 100))
