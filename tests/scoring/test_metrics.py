import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from reviewfit.scoring.metrics import Classified, Rated, Ratings, Scored
from reviewfit.scoring.names import METRICS


def measured(y, scores, logistic=False):
    return Scored(np.array(y, float), np.array(scores, float), 3.0, logistic).metrics()


def lift(positive, scores, weights):
    false, true, _ = metrics.roc_curve(
        positive, scores, sample_weight=weights, drop_intermediate=False
    )
    last = np.searchsorted(false, 0.01, "right") - 1
    return 100 * np.interp(0.01, false[last : last + 2], true[last : last + 2])


@pytest.mark.parametrize("digits", [0, 1, 9], ids=["many ties", "some", "none"])
def test_metrics_are_those_of_scikit_learn_for_any_weights(digits):
    random = np.random.default_rng(digits)
    y = random.choice([1.0, 2, 3, 4, 5, 5], 900)
    scores, weights = (
        (y + 1.5 * random.normal(size=900)).round(digits),
        random.poisson(1, 900) * 1.0,
    )
    computed = Scored(y, scores, 3.0, False).weighted(weights[None])
    assert np.isnan(computed["log_loss"])  # stars are not probabilities
    computed["log_loss"] = Scored(y, scores - 3, 3.0, True).weighted(weights[None])["log_loss"]
    positive, s, w = (values[y != 3] for values in (y > 3, scores, weights))
    assert {name: values[0] for name, values in computed.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(positive, s, sample_weight=w),
            "rmse": metrics.root_mean_squared_error(y, scores, sample_weight=weights),
            "lift": lift(positive, s, w),
            "accuracy": metrics.accuracy_score(positive, s > 3, sample_weight=w),
            "f1": metrics.f1_score(positive, s > 3, sample_weight=w),
            "negative_f1": metrics.f1_score(~positive, s <= 3, sample_weight=w),
            "log_loss": metrics.log_loss(positive, expit(s - 3), sample_weight=w),
            "average_precision": metrics.average_precision_score(positive, s, sample_weight=w),
            "negative_lift": lift(~positive, -s, w),
            "negative_average_precision": metrics.average_precision_score(
                ~positive, -s, sample_weight=w
            ),
        }
    )


def test_every_metric_has_both_a_formula_and_an_entry_in_the_table():
    y = np.array([1.0, 5])
    scored = Scored(y, y, 3.0, False, Rated(y, y, Ratings(y, y, np.array([1.0, 0]))))
    with_formula = set(scored.weighted(np.ones((1, 2))))
    assert with_formula == set(METRICS), "scoring/names.py must list what `weighted` returns"


@pytest.mark.parametrize("y", [[5, 5, 1, 1], [1, 1, 5, 5]])
def test_order_does_not_decide_ties(y):
    computed = measured(y, [4] * 4)
    assert (computed["auc"], computed["lift"]) == (0.5, pytest.approx(1))


def test_lift_takes_the_top_of_a_vertical_stretch():
    y = [5] * 2 + [1] + [5] * 3 + [1] * 99 + [5] * 5
    assert measured(y, -np.arange(len(y)))["lift"] == pytest.approx(50)
    assert measured([5, 1], [5, 1])["lift"] == pytest.approx(100)


def test_the_logistic_loss_has_no_rmse_and_its_threshold_is_zero():
    computed = measured([5, 5, 1], [0.5, 0, -1], logistic=True)
    assert "rmse" not in computed
    assert computed["accuracy"] == pytest.approx(2 / 3)


def test_the_metrics_of_unordered_classes_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    y, weights = random.choice(4, 500, p=[0.6, 0.3, 0.08, 0.02]), random.poisson(1, 500) * 1.0
    logits = np.eye(4)[y] + random.normal(size=(500, 4))
    computed = Classified(y * 1.0, logits, 1.5, False).weighted(weights[None])
    predicted, weighted = logits.argmax(axis=1), {"sample_weight": weights}
    assert {name: values[0] for name, values in computed.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted, **weighted),
            "f1": metrics.f1_score(y, predicted, average="macro", **weighted),
            "log_loss": metrics.log_loss(y, softmax(logits, axis=1), **weighted),
        }
    )
