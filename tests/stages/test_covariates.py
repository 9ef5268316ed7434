"""Covariates in studies, in `predict` and in Python, against a scikit-learn pipeline."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from studies import compute, nodes_of, without_drawing

import reviewfit
from reviewfit.cli.main import main
from reviewfit.io.ratings import has_decimal_comma, parse_numbers
from reviewfit.sklearn import ReviewRegressor

LAMBDA, COLUMNS = 1e-3, ["price", "shop_id", "verified"]
KEYS = {"tf": "count", "row_norm": "l2", "penalty": "ridge", "lambda": LAMBDA, "tolerance": 1e-9}
POINTS = [
    {"name": "text"},
    {"name": "covariates", "covariates": COLUMNS, "features": 0},
    {"name": "+ both", "covariates": COLUMNS},
    {"name": "logistic", "covariates": COLUMNS, "loss": "logistic"},
    {"name": "multinomial", "covariates": COLUMNS, "loss": "multinomial"},
    {"name": "sgd", "covariates": COLUMNS, "solver": "sgd", "max_iterations": 500},
]


@pytest.fixture(scope="module")
def reviews():
    random, size = np.random.default_rng(0), 600
    price, shop = random.uniform(5, 50, size).round(2), random.integers(100, 130, size)
    mood = random.normal(size=size)
    words = random.normal(15 + 4 * mood[:, None], 6, (size, 6)).clip(0, 30).astype(int)
    text = [" ".join(f"w{word}" for word in row) for row in words]
    text[::50] = [f"only{row}" for row in range(0, size, 50)]  # no known term, when held out
    value = mood - price / 15 + shop % 2
    rating = np.array([1, 2, 4, 5])[np.searchsorted(np.quantile(value, [0.2, 0.4, 0.7]), value)]
    price[::17] = np.nan
    columns = {"price": price, "shop_id": shop, "verified": random.random(size) < 0.7}
    return pd.DataFrame({"rating": rating, "text": text, **columns})


@pytest.fixture(scope="module")
def study(tmp_path_factory, reviews):
    folder = tmp_path_factory.mktemp("covariates")
    reviews.to_csv(folder / "r.csv", index=False)
    datasets = {"d": {"path": str(folder / "r.csv"), "split": {"test": 0.3}}}
    experiments = {"e": {**KEYS, "points": POINTS, "baseline": "text", "condition": True}}
    experiments |= {"words": KEYS, "rest": KEYS | {"covariates": COLUMNS, "features": 0}}
    experiments["blend"] = {"blend": ["words", "rest"]}
    with without_drawing():
        compute(
            folder / "out", experiments, datasets, ["splits", "predictions", "report", "tables"]
        )
    return folder, reviewfit.results(folder / "out")


def peer_features(reviews, train, with_text):
    steps = [
        (make_pipeline(StandardScaler(), SimpleImputer()), ["price"]),
        (MissingIndicator(), ["price"]),
        (OneHotEncoder(handle_unknown="ignore"), ["shop_id", "verified"]),
        *[(make_pipeline(CountVectorizer(), Normalizer()), "text")] * with_text,
    ]
    return (
        make_column_transformer(*steps, sparse_threshold=0).fit(reviews[train]).transform(reviews)
    )


@pytest.mark.parametrize("name", [point["name"] for point in POINTS[1:]])
def test_the_fit_is_that_of_a_scikit_learn_pipeline(study, reviews, name):
    folder, results = study
    train = (pd.read_parquet(folder / "out/splits/d.parquet").part == "train").to_numpy()
    x, y = peer_features(reviews, train, name != "covariates"), reviews.rating[train]
    logistic = LogisticRegression(C=1 / (2 * train.sum() * LAMBDA), solver="newton-cg", tol=1e-11)
    if name == "logistic":
        expected = logistic.fit(x[train], y > 3).decision_function(x)
    elif name == "multinomial":
        expected = logistic.fit(x[train], y).predict_proba(x) @ logistic.classes_
    else:
        expected = Ridge(train.sum() * LAMBDA).fit(x[train], y).predict(x)
    model = reviewfit.load(folder / "out" / results.summary.set_index("name").model[name])
    tolerance = 1e-3 if name == "sgd" else 1e-5
    assert model.predict(reviews.text, reviews) == pytest.approx(expected, abs=tolerance)


def test_the_rows_are_paired_and_their_names_stay_as_written(study):
    folder, results = study
    rows = results.summary.set_index("name")
    assert rows.auc["+ both"] > max(rows.auc["text"], rows.auc["covariates"])
    assert rows.p_value["+ both"] < 0.05
    assert rows.covariates["+ both"] == "price + shop_id + verified"
    assert "in its grid" not in (folder / "out/tables/e.md").read_text()
    assert "\n+ both &" in (folder / "out/tables/e.tex").read_text()
    assert "<code>shop_id</code> (categories: 30)" in (folder / "out/report.html").read_text()


@pytest.mark.parametrize("experiment", ["e", "blend"])
def test_predict_reads_the_columns_and_repeats_the_studys_scores(study, experiment, capsys):
    folder, results = study
    row = results.summary[results.summary.experiment == experiment].iloc[-1]
    assert not main(["predict", str(folder / "out" / row.model), str(folder / "r.csv")])
    scores = pd.read_csv(io.StringIO(capsys.readouterr().out)).set_index("row").score
    exported = results.predictions.query("experiment == @experiment and point == @row.point")
    assert scores[exported.id].tolist() == pytest.approx(exported.score.tolist(), abs=1e-12)


def test_a_model_says_what_it_lacks_and_what_it_cannot_do(study, reviews):
    model = reviewfit.load(study[0] / "out" / study[1].summary.model[2])
    assert model.table().set_index("term").weight["[price]"] < 0
    with pytest.raises(reviewfit.UserError, match="needs the covariates `shop_id`, `verified`"):
        model.predict(reviews.text, reviews[["price"]])
    with pytest.raises(reviewfit.UserError, match="`price` holds numbers, but also `cheap`"):
        model.predict(reviews.text, reviews.assign(price="cheap"))
    with pytest.raises(reviewfit.UserError, match="`explain` needs a model of the text alone"):
        model.explain("w1")


def test_a_repeated_header_is_noted_and_an_empty_column_is_refused(
    study, reviews, tmp_path, capsys
):
    (tmp_path / "twice.csv").write_text(2 * reviews[:5].to_csv(index=False))
    model = study[0] / "out" / study[1].summary.model[2]
    assert not main(["predict", str(model), str(tmp_path / "twice.csv")])
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).note[5] == "repeated_header"
    with pytest.raises(reviewfit.UserError, match="`gift` is missing for every review"):
        reviewfit.fit(reviews.text, reviews.rating, covariates={"gift": [None] * len(reviews)})


def test_flags_may_be_spelled_differently_and_new_categories_are_counted(
    study, reviews, tmp_path, capsys
):
    path = study[0] / "out" / study[1].summary.model[2]
    model = reviewfit.load(path)
    for flags in (reviews.verified * 1, reviews.verified.map({True: "Yes", False: "no"})):
        scores = model.predict(reviews.text, reviews.assign(verified=flags))
        assert np.array_equal(scores, model.predict(reviews.text, reviews))
    reviews[:7].assign(shop_id=999).to_csv(tmp_path / "new.csv", index=False)
    assert not main(["predict", str(path), str(tmp_path / "new.csv")])
    assert "`shop_id` is new to the model, and so is ignored: 7." in capsys.readouterr().err
    with pytest.warns(UserWarning, match="a new category for most reviews"):
        reviewfit.fit(reviews.text, reviews.rating, covariates={"userid": reviews.index}, **KEYS)


def test_covariates_add_nodes_and_change_none(study):
    def nodes(covariates):
        datasets = {"d": {"path": str(study[0] / "r.csv")}}
        planned = nodes_of({"datasets": datasets, "experiments": {"e": {"covariates": covariates}}})
        return {key for key in planned if key[0] in ("read", "split", "count", "fit")}

    assert sorted(rule for rule, _ in nodes([[], COLUMNS]) - nodes([])) == ["fit", "read"]
    assert nodes("none") == nodes([]) < nodes(["none", COLUMNS])
    assert nodes(COLUMNS) == nodes([COLUMNS])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"covariates": "Rating"}, "`covariates` names `Rating`, which is the label"),
        ({"covariates": "text"}, "`covariates` names `text`, which is the text"),
        ({"covariates": "prize"}, "no column `prize`, which `covariates` names.*mean `price`"),
        ({"covariates": "price", "test_on": "d"}, "test_on` cannot be combined with `covariates`"),
    ],
)
def test_refusals(study, tmp_path, keys, message):
    with pytest.raises(reviewfit.UserError, match=message):
        compute(tmp_path, {"e": keys}, {"d": {"path": str(study[0] / "r.csv")}})


def test_a_covariate_may_come_from_the_joined_table(reviews, tmp_path):
    shops = pd.DataFrame({"shop_id": range(100, 130), "odd": np.arange(30) % 2})
    shops.to_csv(tmp_path / "shops.csv", index=False)
    reviews.to_csv(tmp_path / "r.csv", index=False)
    reviews.merge(shops, how="left").to_csv(tmp_path / "merged.csv", index=False)
    join = {"path": str(tmp_path / "shops.csv"), "key": "shop_id"}
    datasets = {"joined": {"path": str(tmp_path / "r.csv"), "join": join}}
    datasets["merged"] = {"path": str(tmp_path / "merged.csv")}
    summary = compute(tmp_path / "out", {"e": KEYS | {"covariates": "odd"}}, datasets)
    assert summary.rmse[0] == summary.rmse[1]


@pytest.mark.parametrize(
    "keys",
    [
        {"inner_folds": 3},
        {"validation": 0.2, "refit": True, "scaling": "standard"},
        {"penalty": "elasticnet", "rare": "bin", "class_weight": "balanced"},
        {"preset": "embedding"},
    ],
)
def test_they_help_with_other_settings(reviews, keys, tiny):
    train, test = reviews[:400], reviews[400:]
    keys = keys | {"encoder": str(tiny)} if "preset" in keys else keys
    errors = []
    for columns in (None, COLUMNS):
        estimator = ReviewRegressor(**keys, covariates=columns)
        inputs = ["text", *(columns or ())]
        errors.append(
            1 - estimator.fit(train[inputs], train.rating).score(test[inputs], test.rating)
        )
    assert errors[1] < 0.75 * errors[0]


@pytest.mark.parametrize(
    "spellings",
    [
        ["1299.5", "12", "N/A", "-3"],
        ["$1,299.50", " $12 ", "", "-$3"],
        ["1.299,50 €", "12,0 €", None, "−3"],
        ["1 299,5", "1.2e1", "null", "-3,000"],
    ],
)
def test_numbers_are_read_as_people_write_them(spellings):
    values = pa.array(spellings, pa.large_string())
    numbers, unreadable = parse_numbers(values, has_decimal_comma(values))
    assert numbers.tolist() == pytest.approx([1299.5, 12, np.nan, -3], nan_ok=True)
    assert not unreadable.any()
