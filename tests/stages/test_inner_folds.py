"""Cross-validation within the training rows, and the weights of a blend."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from studies import compute, stored, write_reviews

import reviewfit
from reviewfit.config.grid import read_study
from reviewfit.config.specs import TrainingRows
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TRAIN, VALIDATION
from reviewfit.io.sample import sample_rows
from reviewfit.text.tokens import words_of
from reviewfit.training.blending import learn_weights
from reviewfit.training.fit_report import FitResult

ROWS = [row[:2] for row in sample_rows()[:300]]
STARS, TEXTS = map(np.array, zip(*ROWS, strict=True))
NB = {"preset": "nb-logistic", "ngrams": 1}


def run(folder, experiments, rows=ROWS, header=("rating", "text"), **split):
    folder.mkdir(exist_ok=True)
    dataset = {"path": write_reviews(folder / "r.csv", rows, header)}
    dataset["split"] = {"test": 0.2, "inner_folds": 4, **split}
    return compute(folder, experiments, {"d": dataset}, ["predictions", "splits"])


def inner_folds(folder):
    split = Partition.load(stored(folder, "split", "arrow"))
    return [split.training_on(TrainingRows(fold=fold)).part for fold in range(4)]


def reference_scores(train, lambda_):
    """Score all rows by naive Bayes scaling and logistic regression, learned from `train` alone."""
    counter = CountVectorizer(analyzer=lambda text: words_of([text])[0], binary=True, min_df=2)
    x = counter.fit(TEXTS[train]).transform(TEXTS).toarray()
    p, q = (1 + x[train & side].sum(axis=0) for side in (STARS > 3, STARS < 3))
    x = x * np.log(p / p.sum() / (q / q.sum()))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    sided = train & (STARS != 3)
    model = LogisticRegression(C=1 / (2 * sided.sum() * lambda_), tol=1e-10)
    return model.fit(x[sided], STARS[sided] > 3).decision_function(x)


def test_out_of_fold_scores_and_the_final_model_match_scikit_learn(tmp_path):
    row = run(tmp_path, {"e": NB}).iloc[0]
    parts = pd.read_parquet(tmp_path / "splits/d.parquet").part
    training = (parts == "train").to_numpy()
    assert set(parts) == {"train", "test"} and row.n_train == training.sum()

    expected, folds = reference_scores(training, row.lambda_value), inner_folds(tmp_path)
    model = reviewfit.load(tmp_path / row.model)
    np.testing.assert_allclose(model.predict(TEXTS), expected, atol=1e-3)
    assert np.array_equal(sum(part == VALIDATION for part in folds), training)
    for part in folds:
        scores = reference_scores(part == TRAIN, row.lambda_value)
        expected[part == VALIDATION] = scores[part == VALIDATION]
    exported = pd.read_parquet(tmp_path / "predictions/e.parquet")
    np.testing.assert_allclose(exported.score, expected, atol=1e-3)
    assert np.array_equal(exported.part == "validation", training)

    sided = training & (STARS != 3)
    assert row.val_auc == pytest.approx(roc_auc_score(STARS[sided] > 3, expected[sided]), abs=1e-3)
    path = FitResult.load(stored(tmp_path, "fit", "arrow")).report.path
    loss = np.logaddexp(0, -np.sign(STARS - 3) * expected)[sided].mean()
    assert path.final_loss == pytest.approx(loss, rel=1e-3)
    assert path.lambdas[np.argmin(path.values)] == pytest.approx(row.lambda_value)
    negative = exported.score[training & (STARS < 3)]
    assert model.threshold(0.8) == np.quantile(negative, 0.8, method="inverted_cdf")


def test_selection_is_redone_in_each_fold(tmp_path):
    """With random labels, terms that were selected on all training rows would look predictive."""
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.integers(3000, size=100)) for _ in range(400)]
    rows = list(zip(random.choice([1, 5], 400), texts, strict=True))
    summary = run(tmp_path, {"e": {"features": 50, "tf": "binary", "lambda": 1e-3}}, rows)
    assert abs(summary.val_auc[0] - 0.5) < 0.1


def test_the_test_rows_change_nothing_and_a_supplied_validation_part_trains(tmp_path):
    def blend(folder, change):
        parts = ["train", "dev", "test"] * 100
        rows = [(*(change(*r) if p == "test" else r), p) for r, p in zip(ROWS, parts, strict=True)]
        experiments = {"blend": {"blend": ["a", "b"]}, "a": NB, "b": {"preset": "tfidf"}}
        summary = run(folder, experiments, rows, ("rating", "text", "part"), column="part")
        assert set(summary.n_train) == {200}
        return reviewfit.load(folder / summary.model[0])

    first = blend(tmp_path / "first", lambda stars, text: (stars, text))
    second = blend(tmp_path / "second", lambda stars, text: (6 - stars, text[:40]))
    assert first.ratings(TEXTS).equals(second.ratings(TEXTS))


def test_copies_and_groups_stay_in_one_fold(tmp_path):
    rows = [(*row, n // 3) for n, row in enumerate(ROWS[:150])] + [(*r, "") for r in ROWS[:50]]
    run(tmp_path, {"e": NB}, rows, ("rating", "text", "shop"), group="shop")
    fold = sum((1 + number) * (p == VALIDATION) for number, p in enumerate(inner_folds(tmp_path)))
    assert np.array_equal(fold[:50], fold[150:])
    assert not np.ptp(fold[:150].reshape(-1, 3), axis=1).any()


def test_fit_cross_validates_a_small_file_and_trains_on_all_of_it(tmp_path):
    rows = [(*row, "train") for row in ROWS] + [(1, "dull", "test"), (5, "superb", "test")]
    summary = run(tmp_path, {"e": NB}, rows, ("rating", "text", "p"), column="p", inner_folds=5)
    model = reviewfit.fit(TEXTS[::-1], STARS[::-1], **NB)
    in_study = reviewfit.load(tmp_path / summary.model[0])
    pd.testing.assert_frame_equal(model.ratings(TEXTS), in_study.ratings(TEXTS), atol=1e-5)
    assert reviewfit.fit(TEXTS, STARS).training.reviews == 300
    assert reviewfit.fit(TEXTS, STARS, validation=0.2).training.reviews < 250


def test_refit_changes_nothing_and_early_stopping_follows_the_folds(tmp_path):
    stopping = {"solver": "gd", "early_stopping": [True, False], "tf": "binary"}
    summary = run(tmp_path, {"refit": NB | {"refit": [False, True]}, "stopping": stopping})
    assert summary.model[0] == summary.model[1]
    assert summary.status[2] == "stopped_early" and summary.iterations[2] < summary.iterations[3]
    assert summary.rmse[2] < summary.rmse[3] and summary.val_rmse[2] < summary.val_rmse[3]


@pytest.mark.filterwarnings("error")
def test_a_rating_that_a_fold_lacks_does_not_break_the_multinomial_loss():
    rows = np.flatnonzero((STARS != 2) | (np.cumsum(STARS == 2) == 1))
    model = reviewfit.fit(TEXTS[rows], STARS[rows], loss="multinomial", ngrams=1, features=100)
    assert model.training.status == "converged"
    assert np.corrcoef(model.predict(TEXTS), STARS)[0, 1] > 0.6


def test_too_few_reviews_and_conflicting_keys_are_explained():
    with pytest.raises(reviewfit.UserError, match=r"at least two negative.*have 1, in one fold"):
        reviewfit.fit(TEXTS[:10], [1] + [5] * 9)
    with pytest.raises(reviewfit.UserError, match="cannot be combined with `validation`"):
        reviewfit.fit(TEXTS, STARS, inner_folds=3, validation=0.1)
    dataset = {"path": "r.csv", "split": {"inner_folds": 3}}
    study = read_study({"datasets": {"d": dataset}, "experiments": {"e": NB}})
    assert read_study(study.resolved()) == study
    dataset["split"]["validation"] = 0.1
    with pytest.raises(reviewfit.UserError, match="cannot be combined with `validation`"):
        read_study({"datasets": {"d": dataset}, "experiments": {"e": NB}})


def members(noise, size=2000):
    """Return standardised scores that show the class with this much noise, and the classes."""
    random = np.random.default_rng(0)
    positive = random.random(size) < 0.7
    scores = positive + np.array(noise)[:, None] * random.normal(size=(len(noise), size))
    return (scores - scores.mean(1, keepdims=True)) / scores.std(1, keepdims=True), positive


def test_learned_weights_match_a_bounded_logistic_regression():
    scores, positive = members([0.5, 1, 2, 1])
    scores[3] *= -1  # without the bound, this member would get a negative weight

    def loss(x):
        return np.logaddexp(0, (1 - 2 * positive) * (x[0] + x[1:] @ scores)).sum()

    expected = minimize(loss, np.ones(5), bounds=[(None, None)] + [(0, None)] * 4).x[1:]
    weights = learn_weights(scores, positive)
    np.testing.assert_allclose(weights, expected / expected.sum(), atol=0.005)
    assert weights[3] == 0


def test_similar_members_keep_equal_weights():
    assert learn_weights(*members([1, 1.05], size=50_000)).tolist() == [0.5, 0.5]


def test_a_weak_member_does_not_spoil_a_blend(tmp_path):
    weak = {"features": 3, "selection": "frequency", "lambda": 1e-3}
    blends = {kind: {"blend": ["a", "b"], "blend_weights": kind} for kind in ("learned", "equal")}
    rows = [row[:2] for row in sample_rows()[:800]]
    auc = run(tmp_path, {"a": NB, "b": weak, **blends}, rows).set_index("experiment").auc
    assert auc["learned"] > auc["a"] - 0.005 > auc["equal"] + 0.02


def test_with_fewer_groups_than_folds_each_group_is_a_fold():
    texts = [f"{('bad', 'good')[n % 2]} w{n % 7} x{n} y{n}" for n in range(90)]
    five, three = (
        reviewfit.fit(texts, [1, 5] * 45, groups=np.arange(90) % 3, inner_folds=folds, **NB)
        for folds in (5, 3)
    )
    assert five.ratings(texts).equals(three.ratings(texts))


def test_a_constant_member_is_left_out_of_a_blend(tmp_path):
    constant = {"penalty": "l1", "lambda": 100}
    summary = run(tmp_path, {"a": NB, "b": constant, "c": {"blend": ["a", "b"]}}, inner_folds=None)
    assert summary.blend_shares[2] == "1.000 + 0.000"
    assert len(reviewfit.load(tmp_path / summary.model[2]).members) == 1
