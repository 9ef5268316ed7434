"""Simulate the false-positive rate of the paired tests. Run this file as a script.

In every trial the models are equally good, so at the level 0.05 a valid test rejects 5% or fewer.
"""

from collections import Counter

import numpy as np
from scipy.special import ndtr

from reviewfit.scoring.evaluation import estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.paired import (
    difference_over_splits,
    holm,
    interval_over_splits,
    paired_difference,
)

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


def repeated_folds(trials, reviews, terms, folds=5, repetitions=3):
    """Return the share of false findings in AUC, and the coverage of the mean AUC's interval.

    The true AUC is the mean over fresh training sets of the folds' size.
    """
    random, size = np.random.default_rng(0), reviews - reviews // folds

    def draw(count, width):
        y = random.choice([1.0, 5.0], count, p=[0.3, 0.7])
        return y, np.c_[np.ones(count), 0.06 * y[:, None] + random.normal(size=(count, width))]

    def true_auc():
        y, x = draw(size, terms)
        weights = np.linalg.lstsq(x, y)[0][1:]
        return ndtr(0.06 * 4 * weights.sum() / np.sqrt(2 * weights @ weights))

    truth, rejected, covered = np.mean([true_auc() for _ in range(2000)]), 0, 0
    for _ in range(trials):
        y, x = draw(reviews, 2 * terms)
        halves = x[:, : terms + 1], np.delete(x, np.s_[1 : terms + 1], axis=1)
        assignments = [random.permutation(reviews) % folds for _ in range(repetitions)]
        pairs = [
            [_estimates(y[test], h[test] @ np.linalg.lstsq(h[~test], y[~test])[0]) for h in halves]
            for test in (fold == number for fold in assignments for number in range(folds))
        ]
        gaps = [paired_difference(*pair, "auc") for pair in pairs]
        rejected += difference_over_splits(gaps, 1 / (folds - 1)).p_value < LEVEL
        low, high = interval_over_splits([pair[0] for pair in pairs], "auc", 1 / (folds - 1))
        covered += low <= truth <= high
    return {"false findings": rejected / trials, "coverage": covered / trials}


if __name__ == "__main__":
    for reviews in (50, 200, 2000):
        print(f"{reviews} test reviews", size_on_one_split(1000, reviews))
    print("200 test reviews, five rivals", size_on_one_split(1000, 200, rivals=5))
    print("five folds of 200, 20 terms", size_over_folds(1000, 1000, 20))
    print("five folds of 40, 100 terms", size_over_folds(1000, 200, 100))
    print("three times five folds of 200, 20 terms", repeated_folds(1000, 1000, 20))
    print("three times five folds of 40, 60 terms", repeated_folds(1000, 200, 60))
