"""Class weights and sample weights in studies, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import compute_sample_weight
from studies import compute

import reviewfit

LAMBDA = 1e-3
COUNTS = {"tf": "count", "penalty": "ridge", "lambda": LAMBDA, "tolerance": 1e-9}
IN_PYTHON = {"preset": None, **COUNTS, "tolerance": 1e-6}


def skewed(size, seed=0):
    """Reviews of which a tenth are negative, with words that depend a little on the rating."""
    random = np.random.default_rng(seed)
    rating = random.choice([1, 2, 4, 5], size, p=[0.05, 0.05, 0.3, 0.6])
    words = random.normal(10 + 1.5 * rating[:, None], 8, (size, 8)).clip(0, 40).astype(int)
    text = [" ".join(f"w{word}" for word in row) for row in words]
    return pd.DataFrame({"rating": rating, "text": text, "w": random.integers(0, 4, size)})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, reviews = tmp_path_factory.mktemp("weights"), skewed(1500)
    reviews.to_csv(folder / "r.csv", index=False)
    plain = {"path": str(folder / "r.csv"), "split": {"test": 0.3}}
    grid = {"loss": ["squared", "logistic", "multinomial"], "class_weight": ["none", "balanced"]}
    datasets = {"plain": plain, "weighted": plain | {"weight": "w"}}
    summary = compute(folder / "out", {"e": COUNTS | grid}, datasets, rules=["splits"])
    return folder / "out", summary.set_index(["dataset", "loss", "class_weight"]), reviews


def parts(folder, dataset):
    return pd.read_parquet(folder / f"splits/{dataset}.parquet").set_index("id").part


@pytest.mark.parametrize("class_weight", ["none", "balanced"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "multinomial"])
@pytest.mark.parametrize("dataset", ["plain", "weighted"])
def test_the_fit_is_scikit_learns(study, dataset, loss, class_weight):
    folder, summary, reviews = study
    part, row = parts(folder, dataset), summary.loc[dataset, loss, class_weight]
    train, test = (reviews.iloc[part.index[part == name] - 1] for name in ("train", "test"))
    weights = train.w * 1.0 if dataset == "weighted" else np.ones(len(train))
    vectorizer, model = CountVectorizer().fit(train.text), reviewfit.load(folder / row.model)
    x, x_test = (vectorizer.transform(rows.text).toarray() for rows in (train, test))
    if loss == "squared":
        if class_weight == "balanced":
            totals = pd.Series(np.asarray(weights)).groupby(train.rating.to_numpy()).sum()
            weights = weights * compute_sample_weight((1 / totals).to_dict(), train.rating)
        peer = Ridge(weights.sum() * LAMBDA).fit(x, train.rating, weights)
        assert model.predict(test.text) == pytest.approx(peer.predict(x_test), abs=1e-6)
        return
    peer = LogisticRegression(
        C=1 / (2 * weights.sum() * LAMBDA),
        class_weight=None if class_weight == "none" else class_weight,
        solver="newton-cg",
        tol=1e-11,
    ).fit(x, train.rating > 3 if loss == "logistic" else train.rating, weights)
    if loss == "logistic":
        assert model.predict(test.text) == pytest.approx(peer.decision_function(x_test), abs=1e-5)
        assert row.f1 == pytest.approx(metrics.f1_score(test.rating > 3, peer.predict(x_test)))
    else:
        assert model.ratings(test.text).likely_rating.tolist() == peer.predict(x_test).tolist()


def test_weights_keep_the_test_rows_and_a_zero_leaves_a_row_out_of_the_others(study):
    folder, _, reviews = study
    plain, weighted = parts(folder, "plain"), parts(folder, "weighted")
    used = (plain == "test") | (reviews.w.to_numpy() > 0)
    assert weighted.equals(plain[used])


def test_the_log_loss_of_a_weighted_fit_is_taken_after_restoring_the_class_shares(study):
    folder, summary, reviews = study
    part, row = parts(folder, "plain"), summary.loc["plain", "logistic", "balanced"]
    held, test = (reviews.iloc[part.index[part == name] - 1] for name in ("validation", "test"))
    model = reviewfit.load(folder / row.model)
    scores = model.predict(held.text)
    scores, positives = np.r_[scores, scores.mean()], (held.rating > 3).sum() + 0.5
    shift = brentq(lambda shift: expit(scores + shift).sum() - positives, -9, 9)
    expected = metrics.log_loss(test.rating > 3, expit(model.predict(test.text) + shift))
    assert row.log_loss == pytest.approx(expected)


@pytest.mark.parametrize(
    "keys", [{}, {"validation": 0.3}, {"inner_folds": 3}, {"validation": 0.3, "refit": True}]
)
def test_balanced_classes_raise_the_recall_and_keep_the_real_shares(keys):
    train, test = skewed(3000), skewed(4000, seed=1)
    negative = test.rating < 3

    def fitted(**more):
        return reviewfit.fit(train.text, train.rating, **IN_PYTHON, **keys, **more)

    plain, balanced = (fitted(loss="logistic", class_weight=kind) for kind in ("none", "balanced"))
    recalls = [(model.predict(test.text)[negative] < 0).mean() for model in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.2
    positive = balanced.prediction(balanced.predict(test.text))
    assert positive.mean() == pytest.approx(1 - negative.mean(), abs=0.015)
    ratings = fitted(loss="multinomial", class_weight="balanced").ratings(test.text)
    assert ratings.p_negative.mean() == pytest.approx(negative.mean(), abs=0.015)
    assert ratings.expected_rating.mean() == pytest.approx(test.rating.mean(), abs=0.05)
    shares = fitted(task="multiclass", class_weight="balanced").probabilities(test.text).mean()
    assert shares.tolist() == pytest.approx([0.05, 0.05, 0.3, 0.6], abs=0.025)


@pytest.mark.parametrize(("bad", "shown"), [(-1, "`-1`"), (None, "missing"), ("many", "`many`")])
def test_a_weight_that_is_no_number_of_zero_or_more_is_refused(bad, shown):
    reviews = skewed(100)
    with pytest.raises(reviewfit.UserError, match=f"in row 100 it is {shown}"):
        reviewfit.fit(reviews.text, reviews.rating, sample_weight=[2] * 99 + [bad])
