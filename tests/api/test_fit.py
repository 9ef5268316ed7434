import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from studies import compute, write_reviews

import reviewfit
from reviewfit.config.experiments import presets

POINTS = {
    **{name: preset.keys for name, preset in presets(1).items() if name != "embedding"},
    "plain": {"features": 60},
    "auto": {"features": 60, "lambda": "0.5*auto", "stem": "porter", "stopwords": "english"},
    "binned": {"phrases": 9, "rare": "bin", "min_df": 9, "scaling": "standard", "lambda": 1e-3},
    "sgd": {"solver": "sgd", "penalty": "ridge", "lambda": 1e-4, "early_stopping": True},
}
QUICK = {"ngrams": 1, "features": 80, "lambda_": 1e-3}


@pytest.fixture(scope="module")
def study(tmp_path_factory, reviews):
    """The workflow's model for each of the points, trained on these reviews."""
    folder = tmp_path_factory.mktemp("study")
    rows = [(stars, text, "train") for stars, text in zip(reviews.stars, reviews.body, strict=True)]
    rows += [(1, "dull", "test"), (5, "superb", "test")]
    path = write_reviews(folder / "r.csv", rows, ("rating", "text", "part"))
    datasets = {"d": {"path": path, "split": {"column": "part", "validation": 0.1}, "tokenizer": 2}}
    summary = compute(folder / "out", POINTS, datasets, seed=3).set_index("experiment")
    return {name: reviewfit.load(folder / "out" / path) for name, path in summary.model.items()}


@pytest.mark.filterwarnings("ignore:The unpenalised problem has many solutions")
@pytest.mark.filterwarnings("ignore:A fit without a penalty")
@pytest.mark.parametrize("name", POINTS)
def test_fit_gives_the_workflows_weights(study, reviews, name):
    keys = {key.replace("lambda", "lambda_"): value for key, value in POINTS[name].items()}
    arguments = {"preset": name} if name in presets(1) else {"preset": None, **keys}
    model = reviewfit.fit(reviews.body, reviews.stars, seed=3, validation=0.1, **arguments)
    pd.testing.assert_frame_equal(model.table(), study[name].table(), check_exact=True)
    assert (model.intercept, model.training) == (study[name].intercept, study[name].training)


def test_it_writes_nothing_and_its_model_saves_and_pickles(reviews, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = reviewfit.fit(reviews.body, reviews.stars, **QUICK)
    assert os.listdir() == []
    scores = model.predict(reviews.body).tolist()
    model.save("deep/model.arrow")
    for copy in (reviewfit.load("deep/model.arrow"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(reviews.body).tolist() == scores
    monkeypatch.setenv("HOME", str(tmp_path / "deep"))
    model.save("~/home.arrow")
    assert reviewfit.load("~/home.arrow").intercept == reviewfit.load("deep/home.arrow").intercept
    with pytest.raises(reviewfit.UserError, match="deep is a folder"):
        model.save("deep")
    kept = len(reviews)  # no row validates, as nothing needs it
    assert repr(model) == (
        f"<Model: linear regression on 80 terms, lambda 0.001, {kept} reviews, labels 1 to 5>"
    )


def test_columns_of_any_kind_and_order_give_the_same_model(reviews):
    reviews = reviews[reviews.stars != 3]
    liked = reviews.stars > 3
    expected = reviewfit.fit(list(reviews.body), list(liked.astype(int)), **QUICK).weights
    for texts, labels, keys in [
        (reviews.body.to_numpy(), liked.to_numpy(), {}),
        (iter(reviews.body[::-1]), (float(one) for one in liked[::-1]), {}),
        (
            reviews.body.astype("string"),
            liked.map({True: "pos", False: "neg"}).astype("category"),
            {},
        ),
        (reviews.body, reviews.stars, {"positive": [4, 5]}),
        (reviews.body, reviews.stars, {"positive": np.array([4, 5]), "negative": range(1, 3)}),
    ]:
        assert reviewfit.fit(texts, labels, **QUICK, **keys).weights == pytest.approx(expected)


def test_groups_validate_together(reviews):
    groups = np.arange(len(reviews)) // 300
    texts = [f"{text} n{n} " * 2 for n, text in enumerate(reviews.body.str[:30])]
    keys = {**QUICK, "neutral": "keep", "validation": 0.3}
    assert reviewfit.fit(texts, reviews.stars, groups=groups, **keys).training.reviews == 600


def test_rows_that_are_left_out_and_a_fit_that_stops_short_are_warned_of(reviews):
    texts, labels = [*reviews.body, None, "fine"], [*reviews.stars, 5, np.nan]
    with pytest.warns(UserWarning, match=r"1 no text \(first at row 901\), 1 unrated"):
        reviewfit.fit(texts, labels, **QUICK)
    with pytest.warns(UserWarning, match="Not converged"):
        reviewfit.fit(reviews.body, reviews.stars, **QUICK, solver="gd", max_iterations=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"texts": "one text"}, "`texts` must be a list or a column"),
        ({"labels": 5}, "`labels` must be a list or a column"),
        ({"texts": [], "labels": []}, "no texts"),
        ({"labels": [1, 5]}, "40 texts, but 2 labels"),
        ({"groups": [1]}, "40 texts, but 1 groups"),
        ({"texts": [1, 2] * 20}, "must be a string"),
        ({"labels": [5] * 40}, "both classes"),
        ({"labels": ["cat", "dog"] * 20}, "`cat`.*`positive` and `negative`"),
        ({"lamda": 1}, "Did you mean `lambda_`"),
        ({"features": [1, 2]}, "one value for `features`"),
        ({"lambda_": np.logspace(-5, -3, 3)}, "one value for `lambda_`"),
        ({"stopwords": ["the", "a"]}, "a file of words"),
        ({"features": 0}, "arguments of `fit`: `features` is `0`"),
        ({"preset": "tf-idf"}, "Did you mean `tfidf`"),
        ({"validation": 1}, "`validation` is `1`"),
        ({"l1_ratio": 0.5}, "`l1_ratio` needs `penalty: elasticnet`"),
        ({"sample_weight": [1.0]}, "texts, but 1 weights"),
        ({"covariates": {"price": [1.0]}}, "texts, but 1 values of `price`"),
        ({"covariates": ["price"]}, "must be a DataFrame"),
    ],
)
def test_bad_input_is_a_user_error_that_names_the_cause(given, message):
    arguments = {"texts": [f"{w} book {n}" for n in range(20) for w in ("bad", "good")]}
    with pytest.raises(reviewfit.UserError, match=message):
        reviewfit.fit(**{**arguments, "labels": [1, 5] * 20, **given})


def test_importing_and_reading_change_no_global_state(tmp_path):
    write_reviews(tmp_path / "r.csv", [(5, 'say "hi"\r' + "x" * 200_000), (1, "bad")])
    program = """if True:
        import csv, gc, importlib, logging, os, pkgutil, signal, sys
        import matplotlib, pandas, sklearn.base

        def state():
            handlers = signal.getsignal(signal.SIGINT), list(logging.root.handlers)
            settings = {k: v for k, v in dict.items(matplotlib.rcParams) if k != "backend"}
            return settings, csv.field_size_limit(), dict(os.environ), gc.get_threshold(), handlers

        before = state()
        import reviewfit
        assert "snakemake" not in sys.modules and "numba" not in sys.modules
        for module in pkgutil.walk_packages(reviewfit.__path__, "reviewfit."):
            if module.name != "reviewfit.__main__":
                importlib.import_module(module.name)
        assert reviewfit.cli.main.main(["inspect", "r.csv", "--json"]) == 0
        assert state() == before
    """
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert '"kept": 2' in ran.stdout
