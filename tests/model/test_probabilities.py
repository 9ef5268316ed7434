"""Probabilities are calibrated on the validation rows."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.calibration import _sigmoid_calibration

import reviewfit
from reviewfit.sklearn import ReviewClassifier
from reviewfit.training.calibration import platt_scaling

# So strong a penalty leaves a model's own chances close to the share of the class.
TIMID = {"preset": "tfidf", "ngrams": 1, "lambda_": 1e-2, "validation": 0.3}


@pytest.fixture(scope="module")
def halves():
    reviews = reviewfit.sample().query("rating != 3")
    return reviews[:2000], reviews[2000:]


def calibration_error(chances, outcomes):
    """Return the mean gap between chance and outcome over fifths of the rows."""
    fifths = np.array_split(np.argsort(chances), 5)
    return np.mean([abs(chances[rows].mean() - outcomes[rows].mean()) for rows in fifths])


def test_platt_scaling_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    positive = random.random(300) < 0.3
    scores = positive + random.normal(size=300)
    slope, intercept = _sigmoid_calibration(scores, positive)
    assert platt_scaling(scores, positive) == pytest.approx((-intercept, -slope), rel=1e-3)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_the_classifiers_chances_match_the_observed_rates(halves, loss):
    train, test = halves
    classifier = ReviewClassifier(loss=loss, **TIMID).fit(train.text, train.rating > 3)
    raw = ReviewClassifier(loss=loss, **TIMID | {"validation": 0}).fit(train.text, train.rating > 3)
    outcomes = (test.rating > 3).to_numpy()
    chances = classifier.predict_proba(test.text)[:, 1]
    assert calibration_error(raw.predict_proba(test.text)[:, 1], outcomes) > 0.1
    assert calibration_error(chances, outcomes) < 0.04
    assert classifier.predict(test.text).tolist() == (chances > 0.5).tolist()


@pytest.mark.parametrize("refit", [False, True])
def test_a_multinomial_models_p_negative_is_calibrated_and_saved(halves, tmp_path, refit):
    train, test = halves
    reviewfit.fit(train.text, train.rating, loss="multinomial", refit=refit, **TIMID).save(
        tmp_path / "m.arrow"
    )
    chances = reviewfit.load(tmp_path / "m.arrow").ratings(test.text).p_negative.to_numpy()
    assert calibration_error(chances, (test.rating < 3).to_numpy()) < 0.04


def test_the_decision_function_is_the_log_odds_of_predict_proba(halves):
    train, test = halves
    classifier = ReviewClassifier(**TIMID).fit(train.text, train.rating > 3)
    log_odds = logit(classifier.predict_proba(test.text)[:, 1])
    assert classifier.decision_function(test.text) == pytest.approx(log_odds)
