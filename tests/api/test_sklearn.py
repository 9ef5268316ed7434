import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import reviewfit
from reviewfit.config.points import GridPoint
from reviewfit.sklearn import ReviewClassifier, ReviewRegressor

QUICK = {"ngrams": 1, "features": 200, "lambda_": 1e-3}
both = pytest.mark.parametrize("kind", [ReviewClassifier, ReviewRegressor])


def targets(kind, reviews):
    return reviews.stars if kind is ReviewRegressor else np.where(reviews.stars > 3, "up", "down")


@both
def test_in_a_pipeline_a_search_and_a_pickle(kind, reviews):
    columns = ColumnTransformer([("text", "passthrough", ["body"])])
    name, y = f"{kind.__name__.lower()}__lambda_", targets(kind, reviews)
    search = GridSearchCV(make_pipeline(columns, kind(**QUICK)), {name: [1e3, 1e-3]}, cv=3)
    search.fit(reviews, y)
    assert search.best_params_ == {name: 1e-3}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.predict(reviews).tolist() == search.predict(reviews).tolist()


def test_cross_validation_with_the_defaults():
    reviews = reviewfit.sample()
    aucs = cross_val_score(
        ReviewClassifier(), reviews.text, reviews.rating > 3, cv=2, scoring="roc_auc"
    )
    assert aucs.min() > 0.7
    assert cross_val_score(ReviewRegressor(), list(reviews.text), reviews.rating, cv=2).min() > 0.15


def test_the_regressor_is_fit_with_every_row_and_stays_within_any_scale(reviews):
    scores = reviewfit.fit(reviews.body, reviews.stars, **QUICK).predict(reviews.body)
    assert scores.max() > 5
    expected = scores.clip(1, 5)
    for shift in (0, -1, 95.5):  # a rating of 0 is a rating
        regressor = ReviewRegressor(**QUICK).fit(reviews.body, reviews.stars + shift)
        assert regressor.predict(reviews.body) == pytest.approx(expected + shift)


@pytest.mark.parametrize("classes", [[0, 1], [-1, 1], ["bad", "good"], [False, True], [7, 30]])
def test_the_classifier_keeps_the_names_of_the_classes(reviews, classes):
    y = np.array(classes)[(reviews.stars > 3).astype(int)]
    classifier = ReviewClassifier(**QUICK).fit(reviews.body, y)
    chances = classifier.predict_proba(reviews.body)
    assert classifier.classes_.tolist() == classes
    assert chances.sum(axis=1) == pytest.approx(1)
    assert classifier.predict(reviews.body).tolist() == [classes[n] for n in chances.argmax(axis=1)]
    assert roc_auc_score(y, chances[:, 1]) > 0.85


@pytest.mark.parametrize("classes", [[1.0, np.nan], ["a", "b", None], [True, False, pd.NA]])
def test_a_missing_label_is_no_class(reviews, classes):
    with pytest.raises(ValueError, match="y is missing in"):
        ReviewClassifier().fit(reviews.body, pd.Series(classes * (900 // len(classes))))


def test_a_squared_loss_classifies_without_chances(reviews):
    classifier = ReviewClassifier(preset="tfidf", loss="squared", **QUICK)
    assert (
        classifier.fit(reviews.body, reviews.stars > 3).score(reviews.body, reviews.stars > 3) > 0.8
    )
    assert not hasattr(classifier, "predict_proba")


@both
def test_the_estimator_conventions(kind, reviews):
    estimator = kind(lambda_=0.5)
    assert repr(clone(estimator)) == f"{kind.__name__}(lambda_=0.5)"
    assert (is_classifier(estimator), is_regressor(estimator)).count(True) == 1
    assert GridPoint.model_fields.keys() - estimator.get_params().keys() <= {"dataset", "loss"}
    with pytest.raises(NotFittedError):
        estimator.predict(["text"])
    with pytest.raises(ValueError, match=r"two different ratings|two or more classes"):
        estimator.fit(reviews.body, np.ones(len(reviews)))


@both
@pytest.mark.parametrize(
    ("keys", "texts", "message"),
    [
        ({}, "one text", "must be a list"),
        ({}, ["too", "few"], "There are 2 texts"),
        ({}, range(900), "must be a string"),
        ({"penalty": "lass"}, None, "`penalty` is `lass`"),
    ],
)
def test_bad_input_is_a_value_error(kind, keys, texts, message, reviews):
    with pytest.raises(ValueError, match=message):
        kind(**keys).fit(texts or reviews.body, targets(kind, reviews))


@both
def test_a_sample_weight_counts_as_repeated_rows(kind, reviews):
    keys = {"preset": None, "penalty": "ridge", "lambda_": 1e-3, "tolerance": 1e-9, "tf": "count"}
    weights, y = np.arange(len(reviews)) % 3, np.asarray(targets(kind, reviews))
    weighted = kind(**keys).fit(reviews.body, y, sample_weight=weights)
    repeated = kind(**keys).fit(reviews.body.repeat(weights), y.repeat(weights))
    method = "predict" if kind is ReviewRegressor else "predict_proba"
    expected = getattr(repeated, method)(reviews.body)
    np.testing.assert_allclose(getattr(weighted, method)(reviews.body), expected, atol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_class_weights_change_the_predictions_and_not_the_mean_probability(loss):
    reviews = reviewfit.sample()
    train, test = reviews[:2000], reviews[2000:]
    plain, balanced = (
        ReviewClassifier(preset="tfidf", features=200, loss=loss, class_weight=kind).fit(
            train.text, train.rating < 3
        )
        for kind in (None, "balanced")
    )
    assert balanced.predict(test.text).mean() > 1.5 * plain.predict(test.text).mean()
    share = balanced.predict_proba(test.text)[:, 1].mean()
    assert share == pytest.approx((test.rating < 3).mean(), abs=0.025)


@pytest.mark.parametrize(
    "keys", [{}, {"validation": 0}, {"validation": 0.1}, {"rating_scale": [-5, 5]}]
)
def test_the_regressor_needs_no_ratings_on_both_sides_of_the_scale(keys, reviews):
    ratings = np.where(reviews.stars > 3, 5.0, 4.0)
    ratings[0] = 1
    assert ReviewRegressor(**keys).fit(reviews.body, ratings).score(reviews.body, ratings) > 0.2
