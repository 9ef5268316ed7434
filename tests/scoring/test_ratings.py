import numpy as np
import pytest
from sklearn import metrics

from reviewfit.scoring.metrics import Rated, Ratings, reliability


@pytest.mark.parametrize("seed", range(3))
def test_the_metrics_are_scikit_learns_under_any_weights(seed):
    random = np.random.default_rng(seed)
    y, likely = random.choice([1.0, 2, 3, 5], 12), random.choice([1.0, 4, 5], 12)
    expected, weights = random.uniform(1, 5, 12), random.poisson(1, 12)
    rated = Rated(y, y, Ratings(expected, likely, np.zeros(12)))
    assert rated.agreement.confusion().counts == metrics.confusion_matrix(y, likely).tolist()
    computed = {name: values[0] for name, values in rated.weighted(weights[None] * 1.0).items()}
    y, likely, expected = (values.repeat(weights) for values in (y, likely, expected))
    assert computed == pytest.approx(
        {
            "rating_rmse": metrics.root_mean_squared_error(y, expected),
            "rating_mae": metrics.mean_absolute_error(y, likely),
            "rating_accuracy": metrics.accuracy_score(y, likely),
            "rating_f1": metrics.f1_score(y, likely, average="macro"),
        }
    )


def test_bins_hold_every_row_and_enough_to_judge():
    predicted = np.random.default_rng(0).beta(0.3, 3, 300)
    bins = reliability(predicted, 2 * predicted)
    assert sum(bins.rows) == 300 and min(bins.rows) >= 20 and len(bins.rows) > 2
    assert bins.observed == pytest.approx([2 * mean for mean in bins.predicted])
    assert reliability(np.zeros(3), np.ones(3)).rows == [3]
