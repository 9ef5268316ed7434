"""How far the rating map is from the true chances.

usage: python benchmarks/simulations/calibration_simulation.py
"""

import numpy as np
from scipy.stats import norm

from reviewfit.model.rating_classes import RatingClasses
from reviewfit.model.rating_map import RatingMap

STARS = np.arange(1.0, 6)
CUTS = np.array([-np.inf, -1.5, -1.1, -0.6, 0.2, np.inf])  # a J shape: 14% are negative


def reviews(random, size):
    """Scores, stars and true chances. The score is a bent function of the signal."""
    signal = 0.85 * random.normal(size=size)
    noise = np.sqrt(1 - 0.85**2)
    y = STARS[np.searchsorted(CUTS, signal + noise * random.normal(size=size)) - 1]
    chances = np.diff(norm.cdf((CUTS - signal[:, None]) / noise))
    return signal + 0.5 * np.maximum(signal, 0) ** 2, y, chances


def errors(rows, trials):
    """Means over the trials: the error of p_negative, its bias, and the RMSE above the best."""
    random, found = np.random.default_rng(rows), []
    scores, y, chances = reviews(random, 20_000)
    classes = RatingClasses.of(y, 3.0)
    truth = classes.ratings(chances)
    for _ in range(trials):
        learned = RatingMap.learn(*reviews(random, rows)[:2], classes)
        ours = classes.ratings(learned.chances(scores))
        rmse, least = (np.sqrt(np.mean((own.expected_rating - y) ** 2)) for own in (ours, truth))
        gap = ours.p_negative - truth.p_negative
        found.append((np.abs(gap).mean(), gap.mean(), rmse - least))
    return np.mean(found, axis=0)


if __name__ == "__main__":
    for rows in (30, 100, 1000, 100_000):
        print(rows, errors(rows, trials=200).round(4))
