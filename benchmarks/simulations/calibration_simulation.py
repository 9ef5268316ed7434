"""Measure how far the rating map is from the true probabilities.

usage: python benchmarks/simulations/calibration_simulation.py
"""

import numpy as np
from scipy.stats import norm

from reviewfit.training.calibration import learn_classes, learn_rating_map

STARS = np.arange(1.0, 6)
CUTS = np.array([-np.inf, -1.5, -1.1, -0.6, 0.2, np.inf])  # a J shape: 14% are negative


def reviews(random, size):
    """Return scores, stars and true probabilities. The score is nonlinear in the signal."""
    signal = 0.85 * random.normal(size=size)
    noise = np.sqrt(1 - 0.85**2)
    y = STARS[np.searchsorted(CUTS, signal + noise * random.normal(size=size)) - 1]
    probabilities = np.diff(norm.cdf((CUTS - signal[:, None]) / noise))
    return signal + 0.5 * np.maximum(signal, 0) ** 2, y, probabilities


def errors(rows, trials):
    """Return the mean error of p_negative, its bias, and the RMSE above the best possible."""
    random, results = np.random.default_rng(rows), []
    scores, y, probabilities = reviews(random, 20_000)
    classes = learn_classes(y, 3.0)
    truth = classes.ratings(probabilities)
    for _ in range(trials):
        learned = learn_rating_map(*reviews(random, rows)[:2], classes)
        estimate = classes.ratings(learned.probabilities(scores))
        rmse, best = (np.sqrt(np.mean((r.expected_rating - y) ** 2)) for r in (estimate, truth))
        gap = estimate.p_negative - truth.p_negative
        results.append((np.abs(gap).mean(), gap.mean(), rmse - best))
    return np.mean(results, axis=0)


if __name__ == "__main__":
    for rows in (30, 100, 1000, 100_000):
        print(rows, errors(rows, trials=200).round(4))
