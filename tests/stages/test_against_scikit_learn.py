"""Whole studies of the synthetic sample, against a script that shares no code with them."""

import functools
import re

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import diags
from scipy.special import expit
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import normalize
from studies import compute, write_reviews

import reviewfit
from reviewfit.io.sample import sample_rows

PARTS = ("train", "train", "train", "validation", "test")
TFIDF = {"ngrams": 2, "min_df": 40, "tf": "log", "scaling": "idf", "row_norm": "l2"}
NAIVE_BAYES = {"min_df": 10, "tf": "binary", "scaling": "nb", "row_norm": "l2", "loss": "logistic"}
CASES = {
    "least squares": {"min_df": 10, "features": 40},
    "lasso": {"min_df": 10, "features": 60, "tf": "count", "penalty": "l1", "lambda": 1e-2},
    "ridge on tf-idf": {**TFIDF, "penalty": "ridge", "lambda": 1e-3},
    "logistic": {**NAIVE_BAYES, "penalty": "ridge", "lambda": 1e-3},
}
TUNED = {
    "tuned squared": {**TFIDF, "penalty": "ridge", "lambda": "tune"},
    "tuned logistic": {**NAIVE_BAYES, "penalty": "ridge", "lambda": "tune"},
}


@pytest.fixture(scope="module")
def reviews():
    rows = [(stars, text) for stars, text, *_ in sample_rows() if stars != 3]
    frame = pd.DataFrame(rows, columns=["rating", "text"])
    return frame.assign(part=[PARTS[number % len(PARTS)] for number in frame.index])


@pytest.fixture(scope="module")
def study(tmp_path_factory, reviews):
    """The output folder, and the summary with a row for each case."""
    folder = tmp_path_factory.mktemp("against")
    path = write_reviews(folder / "r.csv", reviews.to_numpy(), list(reviews))
    datasets = {"d": {"path": path, "split": {"column": "part"}}}
    points = [{"name": name, **keys} for name, keys in (CASES | TUNED).items()]
    summary = compute(folder / "out", {"e": {"tolerance": 1e-9, "points": points}}, datasets)
    return folder / "out", summary.set_index("name")


@functools.cache
def terms_of(text, ngrams):
    terms = []
    for sentence in re.split(r"[.!?]", text.lower()):
        words = re.findall(r"[a-z0-9]+(?:'[a-z0-9]+)*", sentence)
        for n in range(1, ngrams + 1):
            terms += (" ".join(words[i : i + n]) for i in range(len(words) - n + 1))
    return terms


def feature_matrix(reviews, keys):
    train = (reviews.part == "train").to_numpy()
    vectorizer = CountVectorizer(
        analyzer=lambda text: terms_of(text, keys.get("ngrams", 1)), min_df=keys["min_df"]
    )
    x = vectorizer.fit(reviews.text[train]).transform(reviews.text).astype(float)
    held, stars = x[train].toarray() > 0, reviews.rating[train].to_numpy()
    if "features" in keys:
        information = [
            max(
                metrics.mutual_info_score(None, None, contingency=table.reshape(2, 2))
                for value in (1, 2, 4, 5)
                for table in [np.bincount(2 * term + (stars == value), minlength=4)]
            )
            for term in held.T
        ]
        best = np.argsort(-np.array(information), kind="stable")[: keys["features"]]
        x, held = x[:, best], held[:, best]
    tf = keys.get("tf", "length")
    if tf == "length":
        x = diags([1 / len(terms_of(text, 1)) for text in reviews.text]) @ x
    elif tf != "count":
        x.data = 1 + np.log(x.data) if tf == "log" else np.ones(x.nnz)
    if keys.get("scaling") == "idf":
        x = x @ diags(np.log(len(held) / held.sum(axis=0)))
    elif keys.get("scaling") == "nb":
        p, q = 1 + held[stars > 3].sum(axis=0), 1 + held[stars < 3].sum(axis=0)
        x = x @ diags(np.log((p / p.sum()) / (q / q.sum())))
    return (normalize(x) if "row_norm" in keys else x).toarray()


def fitted_scores(reviews, x, keys, strength):
    train = (reviews.part == "train").to_numpy()
    stars, size = reviews.rating[train], train.sum()
    if keys.get("loss") == "logistic":
        model = LogisticRegression(C=1 / (2 * size * strength), tol=1e-10, solver="newton-cg")
        return model.fit(x[train], stars > 3).decision_function(x)
    if keys.get("penalty") == "l1":
        return Lasso(strength / 2, tol=1e-12).fit(x[train], stars).predict(x)
    return Ridge(size * strength).fit(x[train], stars).predict(x)


@pytest.mark.parametrize("name", CASES)
def test_scores_and_metrics(study, reviews, name):
    (folder, summary), keys = study, CASES[name]
    row, x = summary.loc[name], feature_matrix(reviews, keys)
    expected = fitted_scores(reviews, x, keys, keys.get("lambda", 0))
    assert (row.status, row.n_features) == ("converged", x.shape[1])
    model = reviewfit.load(folder / row.model)
    assert model.predict(reviews.text) == pytest.approx(expected, abs=1e-5)
    for part, prefix in (("test", ""), ("validation", "val_")):
        stars, scores = reviews.rating[reviews.part == part], expected[reviews.part == part]
        logistic = keys.get("loss") == "logistic"
        reference = {
            "auc": metrics.roc_auc_score(stars > 3, scores),
            "average_precision": metrics.average_precision_score(stars > 3, scores),
            "accuracy": metrics.accuracy_score(stars > 3, scores > (0 if logistic else 3)),
            "rmse": np.nan if logistic else metrics.root_mean_squared_error(stars, scores),
        }
        found = {metric: row[prefix + metric] for metric in reference}
        assert found == pytest.approx(reference, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("name", TUNED)
def test_tune_finds_the_least_validation_loss(study, reviews, name):
    chosen, keys = study[1].lambda_value[name], TUNED[name]
    x, held_out = feature_matrix(reviews, keys), (reviews.part == "validation").to_numpy()

    def loss(strength):
        stars, scores = (
            reviews.rating[held_out],
            fitted_scores(reviews, x, keys, strength)[held_out],
        )
        if keys.get("loss") == "logistic":
            return metrics.log_loss(stars > 3, expit(scores))
        return metrics.mean_squared_error(stars, scores)

    assert loss(chosen) <= 1.002 * min(map(loss, np.logspace(-6, -1, 11)))
