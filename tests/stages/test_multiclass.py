"""Unordered classes in studies, in `predict` and in Python, against scikit-learn."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from studies import compute, nodes_of, reviewfit_here, without_drawing

import reviewfit
from reviewfit.cli.main import main
from reviewfit.sklearn import ReviewClassifier

LAMBDA = 1e-3
KEYS = {"tf": "count", "penalty": "ridge", "lambda": LAMBDA, "tolerance": 1e-9}
CLASSES = ["<i>garden</i>", "=toys", "books", "None"]


def labelled(size, classes=CLASSES, seed=0):
    """Texts in which about a third of the words belong to the class. The classes differ in size."""
    random = np.random.default_rng(seed)
    shares = np.linspace(1, 3, len(classes))
    numbers = random.choice(len(classes), size, p=shares / shares.sum())
    owners = np.where(random.random((size, 6)) < 0.3, numbers[:, None], -1)
    owners = np.where(random.random((size, 6)) < 0.1, random.choice(numbers, (size, 6)), owners)
    texts = [
        " ".join(f"t{k + 1}w{random.integers(5 if k >= 0 else 40)}" for k in row) for row in owners
    ]
    return pd.DataFrame({"topic": np.array(classes)[numbers], "text": texts})


def dataset_of(folder, reviews, **keys):
    reviews.to_csv(folder / "r.csv", index=False)
    return {"d": {"path": str(folder / "r.csv"), "label": "topic", "task": "multiclass", **keys}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, reviews = tmp_path_factory.mktemp("multiclass"), labelled(800)
    experiments = {
        "plain": KEYS,
        "tuned": {"preset": "nb-logistic", "class_weight": "balanced", "refit": True},
        "blend": {"blend": ["plain", "tuned"]},
    }
    datasets = dataset_of(folder, reviews, split={"test": 0.25, "validation": 0.2})
    with without_drawing("plain-confusion"):
        compute(
            folder / "out",
            experiments,
            datasets,
            ["splits", "predictions", "report", "terms", "tables"],
        )
    return folder, reviewfit.results(folder / "out"), reviews


def model_of(study, experiment):
    return reviewfit.load(
        study[0] / "out" / study[1].summary.set_index("experiment").model[experiment]
    )


def test_the_probabilities_metrics_and_confusion_matrix_are_scikit_learns(study):
    folder, results, reviews = study
    splits = pd.read_parquet(folder / "out/splits/d.parquet")
    assert splits.label.tolist() == reviews.topic.tolist()
    train, test = reviews[splits.part == "train"], reviews[splits.part == "test"]
    shares = [rows.topic.value_counts(normalize=True).sort_index() for rows in (train, test)]
    assert shares[0].tolist() == pytest.approx(shares[1].tolist(), abs=0.01)
    vectorizer = CountVectorizer().fit(train.text)
    peer = LogisticRegression(C=1 / (2 * len(train) * LAMBDA), solver="newton-cg", tol=1e-11)
    peer.fit(vectorizer.transform(train.text), train.topic)
    x, model, row = (
        vectorizer.transform(test.text),
        model_of(study, "plain"),
        results.summary.iloc[0],
    )
    probabilities = model.probabilities(test.text)[peer.classes_]
    np.testing.assert_allclose(probabilities, peer.predict_proba(x), atol=1e-6)
    assert model.predict(test.text).tolist() == peer.predict(x).tolist()
    assert row.accuracy == pytest.approx(peer.score(x, test.topic))
    assert row.f1 == pytest.approx(metrics.f1_score(test.topic, peer.predict(x), average="macro"))
    assert row.log_loss == pytest.approx(metrics.log_loss(test.topic, peer.predict_proba(x)))
    assert row[["auc", "rmse", "rating_rmse"]].isna().all()
    counts = metrics.confusion_matrix(test.topic, peer.predict(x), labels=model.classes)[2]
    recall = metrics.recall_score(test.topic, peer.predict(x), labels=["books"], average="macro")
    lines = (folder / "out/tables/plain.md").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith("| books |"))
    assert line.startswith(f"| books | {' | '.join(map(str, counts))} |")
    assert line.split(" | ")[-2] == f"{recall:.3f}"


def test_each_class_has_its_own_strongest_terms(study):
    folder, results, _ = study
    strongest = results.terms.query("sign == 'positive' and rank <= 3")
    assert len(strongest) == 3 * 3 * len(CLASSES)
    for name, term in zip(strongest["class"], strongest.term, strict=True):
        assert f"t{CLASSES.index(name) + 1}w" in term
    page = (folder / "out/report.html").read_text()
    assert "Toward &lt;i&gt;garden" in page
    assert "<i>garden" not in page


@pytest.mark.parametrize("experiment", ["plain", "tuned", "blend"])
def test_predict_and_explain_agree_with_the_study(study, experiment, capsys):
    folder, results, reviews = study
    path = folder / "out" / results.summary.set_index("experiment").model[experiment]
    assert not main(["predict", str(path), str(folder / "r.csv"), "--raw"])
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out), keep_default_na=False)
    columns = [f"p_{name}" for name in CLASSES]
    assert printed.columns.tolist() == ["row", "class", *columns, "note"]
    exported = results.predictions.query("experiment == @experiment and part == 'test'")
    rows = printed.set_index("row").loc[exported.id]
    assert rows["class"].tolist() == exported["class"].tolist()
    np.testing.assert_allclose(rows[columns], exported[columns], atol=1e-12)
    model, text = model_of(study, experiment), reviews.text[0]
    explanation = model.explain(text)
    assert explanation.score == pytest.approx(model.scores([text]).max())
    total = explanation.intercept + sum(term.contribution for term in explanation.terms)
    assert total == pytest.approx(explanation.score)
    assert not main(["explain", str(path), text])
    assert f"of the class {printed['class'][0]}; probability" in capsys.readouterr().out


@pytest.mark.parametrize("option", ["--reasons", "--catch=0.8"])
def test_options_for_ratings_are_refused(study, option, capsys):
    model = study[0] / "out" / study[1].summary.model[0]
    assert main(["predict", str(model), str(study[0] / "r.csv"), option])
    assert "needs a model of ratings" in capsys.readouterr().err


def test_folds_balance_and_many_numbered_classes(tmp_path):
    reviews, split = labelled(900, range(12)), {"folds": 3, "inner_folds": 2}
    datasets = dataset_of(tmp_path, reviews, split=split, balance=True, neutral="drop")
    experiments = {"e": {"preset": "tfidf", "ngrams": 1, "features": 60}}
    summary = compute(tmp_path / "out", experiments, datasets, ["splits"], metric="f1")
    tested = pd.read_parquet(tmp_path / "out/splits/d.parquet").query("part == 'test'")
    counts = pd.crosstab(tested.label, tested["resample"])
    assert (counts.sum(axis=1) == reviews.topic.value_counts().min()).all()
    assert np.ptp(counts.to_numpy()) <= 1
    model = reviewfit.load(tmp_path / "out" / summary.model[0])
    assert model.classes == list(map(str, range(12)))
    assert summary.f1.min() > 0.5


def test_spellings_of_one_class_are_joined_and_missing_labels_are_counted():
    reviews = labelled(200, ["books", "toys", "garden"])
    labels = [" Books", "N/A", None, *reviews.topic[3:]]
    with pytest.warns(UserWarning, match="2 unrated"):
        model = reviewfit.fit(reviews.text, labels, task="multiclass", lambda_=LAMBDA)
    assert model.classes == ["books", "garden", "toys"]
    assert set(model.table()["class"]) == set(model.classes)


def test_unknown_words_as_labels_offer_the_key():
    reviews = labelled(200, ["books", "toys", "garden"])
    with pytest.raises(reviewfit.UserError, match="`task: multiclass`"):
        reviewfit.fit(reviews.text, reviews.topic)
    with pytest.raises(reviewfit.UserError, match="at least two `tools` training reviews"):
        reviewfit.fit(reviews.text, ["tools", *reviews.topic[1:]], task="multiclass")
    with pytest.raises(reviewfit.UserError, match="from 2 to 100 classes, and the label has 200"):
        reviewfit.fit(reviews.text, range(200), task="multiclass")


@pytest.mark.parametrize(
    ("experiment", "dataset", "top", "message"),
    [
        ({"loss": "squared"}, {}, {}, "`loss: squared` cannot fit `task: multiclass`"),
        ({"solver": "sgd"}, {}, {}, "`solver: sgd` cannot fit"),
        ({"test_on": "d"}, {}, {}, "test_on` cannot be combined with `task: multiclass`"),
        ({"external": {"x": "x.csv"}}, {}, {}, "external` cannot be combined"),
        ({"dataset": ["d", "stars"]}, {}, {}, "with and without `task: multiclass`"),
        ({}, {"themes": "auto"}, {}, "cannot go with `themes`"),
        ({}, {}, {"metric": "auc"}, "Use one of accuracy, f1, log_loss"),
    ],
)
def test_refusals(experiment, dataset, top, message):
    datasets = {"d": {"path": "r.csv", "task": "multiclass", **dataset}, "stars": {"path": "s.csv"}}
    with pytest.raises(reviewfit.UserError, match=message):
        nodes_of(
            {"datasets": datasets, "experiments": {"e": {"dataset": "d", **experiment}}, **top}
        )


@pytest.mark.parametrize("with_encoder", [False, True])
def test_the_classifier(with_encoder, tiny):
    train, test = labelled(500, [30, 7, -1]), labelled(300, [30, 7, -1], seed=1)
    keys = {"preset": "embedding", "encoder": str(tiny)} if with_encoder else {}
    classifier = ReviewClassifier(**keys).fit(train.text, train.topic)
    probabilities = classifier.predict_proba(test.text)
    assert classifier.classes_.tolist() == [-1, 7, 30]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    predicted = classifier.predict(test.text)
    assert np.array_equal(classifier.classes_[probabilities.argmax(axis=1)], predicted)
    assert classifier.score(test.text, test.topic) > (0.4 if with_encoder else 0.8)
    explained = classifier.model_.explain(test.text[0]).score
    assert explained == pytest.approx(classifier.decision_function(test.text[:1]).max())


def test_the_classifier_uses_the_users_names_in_its_errors_and_its_model():
    reviews = labelled(200, [30, 7, -1])
    assert ReviewClassifier().fit(reviews.text, reviews.topic).model_.classes == ["-1", "7", "30"]
    with pytest.raises(ValueError, match=r"two `class 3: 99` training reviews.*Add `class 3: 99`"):
        ReviewClassifier().fit(reviews.text, [99, *reviews.topic[1:]])
    with pytest.raises(ValueError, match="Every `class 1: 7` review has the sample weight 0"):
        ReviewClassifier().fit(reviews.text, reviews.topic, sample_weight=(reviews.topic != 7) * 1)


def test_one_file_runs_from_the_command_line(tmp_path):
    labelled(300).to_csv(tmp_path / "r.csv", index=False)
    options = ["--label", "topic", "--task", "multiclass", "--encoder", "none"]
    with without_drawing():
        printed = reviewfit_here(tmp_path, "r.csv", *options)
    assert "4 unordered classes" in printed
    assert "macro F1" in printed
    assert reviewfit.results(tmp_path / "results").best.classes == CLASSES
