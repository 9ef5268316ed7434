"""Studies and models that use an encoder."""

import json
import pickle
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from studies import SAMPLE, compute, nodes_of, without_drawing, write_reviews
from tiny_bert import POSITIONS, reference_embedding, token_ids, write_tiny_bert

import reviewfit
from reviewfit.analysis.examples import Examples
from reviewfit.cli.main import main
from reviewfit.io.sample import sample_rows
from reviewfit.sklearn import ReviewClassifier
from reviewfit.store import read_table

ROWS = [(s, text) for s, text, *_ in sample_rows()[:700] if len(token_ids(text)) <= POSITIONS][:300]
STARS, TEXTS = map(np.array, zip(*ROWS, strict=True))
TUNED = {"penalty": "ridge", "lambda": "tune"}


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("encoded")
    datasets = {"d": {"path": write_reviews(folder / "r.csv", ROWS), "shards": 3}}
    datasets["d"]["split"] = {"test": 0.2, "inner_folds": 3}
    losses = ["squared", "logistic", "multinomial"]
    experiments = {
        "words": {"features": 40, **TUNED},
        "embedding": {"encoder": str(tiny), "loss": losses, "condition": True, **TUNED},
        "sample": {"encoder": str(tiny), "train_size": 100, **TUNED},
        "mixed": {"encoder": ["none", str(tiny)], "features": [1, 2], **TUNED},
        "both": {"blend": ["words", "sample"], "blend_weights": "equal", "test_on": "d"},
    }
    with without_drawing("mixed-grid"):
        summary = compute(folder / "out", experiments, datasets, ["provenance"])
    return (
        folder / "out",
        summary,
        [reviewfit.load(folder / "out" / path) for path in summary.model],
    )


@pytest.fixture(scope="module")
def embeddings(tiny):
    return np.array([reference_embedding(tiny, token_ids(text)) for text in TEXTS])


@pytest.mark.parametrize("solver", ["exact", "gd", "sgd"])
@pytest.mark.parametrize(
    ("keys", "reference"),
    [
        ({"penalty": "ridge"}, Ridge(alpha=300 * 1e-3)),
        ({"penalty": "l1"}, Lasso(alpha=1e-3 / 2, tol=1e-10, max_iter=100_000)),
        ({"penalty": "ridge", "loss": "logistic"}, LogisticRegression(tol=1e-10)),
    ],
)
def test_every_solver_matches_scikit_learn(tiny, embeddings, solver, keys, reference):
    settings = {"lambda_": 1e-3, "encoder_precision": "float32", "max_iterations": 5000, **keys}
    model = reviewfit.fit(TEXTS, STARS, encoder=tiny, solver=solver, **settings)
    if model.log_odds:
        sided = STARS != 3
        reference.set_params(C=1 / (2 * sided.sum() * 1e-3)).fit(
            embeddings[sided], STARS[sided] > 3
        )
        expected = reference.decision_function(embeddings)
    else:
        expected = reference.fit(embeddings, STARS).predict(embeddings)
    np.testing.assert_allclose(model.predict(TEXTS), expected, atol=1e-3)


def test_the_multinomial_loss_matches_scikit_learn(tiny, embeddings):
    keys = {"loss": "multinomial", "lambda_": 1e-3, "encoder_precision": "float32"}
    model = reviewfit.fit(TEXTS, STARS, encoder=tiny, **keys)
    reference = LogisticRegression(C=1 / (2 * 300 * 1e-3), tol=1e-10).fit(embeddings, STARS)
    expected = reference.predict_proba(embeddings) @ reference.classes_
    np.testing.assert_allclose(model.ratings(TEXTS).expected_rating, expected, atol=1e-3)


def test_a_saved_model_gives_exactly_the_studys_test_scores(study):
    folder, summary, models = study
    scores = reviewfit.results(folder).predictions.query("part == 'test'")
    for (_, row), model in zip(summary.iterrows(), models, strict=True):
        rows = scores[(scores.experiment == row.experiment) & (scores.point == row.point)]
        texts = TEXTS[rows.id - 1]
        for copy in (model, pickle.loads(pickle.dumps(model))):
            assert copy.predict(texts).tolist() == rows.score.tolist()
        assert model.predict(texts[3:4])[0] == rows.score.iloc[3]
        assert model.ratings(texts).expected_rating.tolist() == rows.expected_rating.tolist()
    transfer = pd.read_csv(folder / "transfer/both.csv")
    assert transfer.auc.tolist() == pytest.approx(summary.auc[-1:].tolist())


def test_the_sentences_contributions_add_up_to_the_score(study):
    for model in (model for model in study[2] if model.encoders):
        for text in ("A wonderful story. But the plot is dull!", "", "!!!", " ".join(TEXTS[:9])):
            parts = model.explain(text)
            total = sum(part.contribution for part in parts.terms)
            assert parts.score == model.predict([text])[0]
            assert parts.intercept + parts.shift + total == pytest.approx(parts.score)


def test_a_sentence_counts_by_its_own_score_and_an_unread_one_not_at_all(study):
    model = study[2][1]
    by_score = sorted(["Dull dull.", "Wonderful wonderful."], key=lambda s: model.predict([s])[0])
    parts = {part.term: part.contribution for part in model.explain(" ".join(by_score)).terms}
    assert parts[by_score[1]] - parts[by_score[0]] == pytest.approx(
        np.ptp(model.predict(by_score)) / 2
    )
    filler = " ".join(TEXTS[:4])
    parts = model.explain(f"{filler} Unread words. {filler}").terms
    assert [part.contribution for part in parts if part.term == "Unread words."] == [0]


def test_terms_come_from_the_word_models(study):
    folder, summary, models = study
    terms = reviewfit.results(folder).terms.groupby("experiment").term.apply(set)
    assert set(terms.index) == {"words", "mixed", "both"}
    assert terms["both"] == terms["words"]
    assert summary.query("experiment == 'mixed' and best").encoder.item() != "none"
    mixed = summary.query("experiment == 'mixed'")[["tf", "encoder_precision"]].fillna("")
    assert mixed.tf.tolist() == ["length", "length", "", ""]
    assert mixed.encoder_precision.tolist() == ["", "", "int8", "int8"]
    assert "This model has no terms" in (folder / "terms/embedding-negative.md").read_text()
    assert Examples.load(folder / "nodes/examples/d.json").terms["negative"]
    assert list(models[1].table()) == list(models[0].table()) and models[1].table().empty
    assert "model of words alone is far faster" in (folder / "summary.txt").read_text()
    assert "mean-pooled embedding" in (folder / "report.html").read_text()


def test_a_blend_is_judged_on_the_rows_that_all_its_members_scored(study):
    scores = reviewfit.results(study[0]).predictions.query("part == 'validation'")
    ids = scores.groupby("experiment").id.apply(set)
    assert ids["both"] == ids["sample"] < ids["words"]
    assert len(ids["both"]) == 100


def test_all_points_folds_and_sizes_share_one_set_of_embeddings(tiny):
    def embed_nodes(experiments, **dataset):
        datasets = {"d": SAMPLE["sample"] | {"shards": 2, **dataset}}
        return {
            key
            for key in nodes_of({"datasets": datasets, "experiments": experiments})
            if key[0] == "embed"
        }

    one = {"encoder": str(tiny)}
    grid = one | {"lambda": [1, 2], "tf": ["log", "count"], "train_size": [50, "all"]}
    assert len(embed_nodes({"a": one})) == 2
    assert embed_nodes({"a": grid, "b": one | {"resamples": 3}}) == embed_nodes({"a": one})
    assert len(embed_nodes({"a": grid}, split={"folds": 4, "inner_folds": 3})) == 2
    rules = Counter(rule for rule, _ in nodes_of({"datasets": SAMPLE, "experiments": {"a": grid}}))
    assert (rules["encoder"], rules["fit"], rules["vocab"]) == (1, 4, 0)


def test_with_train_size_only_the_sample_and_the_held_out_rows_are_encoded(tiny, tmp_path):
    datasets = {"d": {"path": write_reviews(tmp_path / "r.csv", ROWS)}}
    experiments = {"e": {"encoder": str(tiny), "train_size": [20, 50], "refit": True, **TUNED}}
    with without_drawing():
        summary = compute(tmp_path, experiments, datasets, ["report", "splits"])
    (stored,) = tmp_path.glob("nodes/embed/*")
    held_out = (pd.read_parquet(tmp_path / "splits/d.parquet").part != "train").sum()
    assert len(read_table(stored)) == 50 + held_out
    assert summary.n_train.diff()[1] == 30


def test_outer_folds_test_every_row_once(tiny, tmp_path):
    datasets = {"d": {"path": write_reviews(tmp_path / "r.csv", ROWS)}}
    datasets["d"]["split"] = {"folds": 3, "inner_folds": 2}
    experiments = {"e": {"encoder": str(tiny), "train_size": 60, **TUNED}}
    compute(tmp_path, experiments, datasets, ["predictions"])
    scores = pd.read_parquet(tmp_path / "predictions/e.parquet")
    assert sorted(scores.query("part == 'test'").id) == list(range(1, 301))
    assert scores.query("part == 'validation'").groupby("resample").size().tolist() == [60] * 3


def test_a_model_refuses_other_weights_and_follows_a_moved_folder(tiny, tmp_path, capsys):
    folder, saved = shutil.copytree(tiny, tmp_path / "first"), tmp_path / "model.arrow"
    model = reviewfit.fit(TEXTS, STARS, encoder=folder)
    model.save(saved)
    expected = model.predict(TEXTS[:5]).tolist()
    moved = folder.rename(tmp_path / "moved")
    assert reviewfit.load(saved, encoder=moved).predict(TEXTS[:5]).tolist() == expected
    with pytest.raises(reviewfit.UserError, match=r"model\.safetensors differs from the file"):
        reviewfit.load(saved, write_tiny_bert(tmp_path / "other", seed=1)).predict(["dull"])
    assert main(["explain", str(saved), TEXTS[0], "--json", "--encoder", str(moved)]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == expected[0]


def test_a_folder_whose_weights_were_replaced_gives_a_new_encoder(tmp_path):
    scores = []
    for seed in (0, 1):
        shutil.rmtree(tmp_path / "e", ignore_errors=True)
        folder = write_tiny_bert(tmp_path / "e", seed)
        scores.append(reviewfit.fit(TEXTS, STARS, encoder=folder, lambda_=1e-3).predict(["dull"]))
    assert scores[0] != scores[1]


def test_predict_writes_every_column_for_an_encoder(study, tmp_path):
    folder, summary, models = study
    texts = ["Write to me at a@b.org. A dull plot.", "", "zzz"]
    new = write_reviews(tmp_path / "new.csv", [(n, t) for n, t in enumerate(texts)], ["n", "text"])
    for index in (1, len(models) - 1):
        words = [str(folder / summary.model[index]), new, "--text", "text", "--catch", "0.8"]
        assert main(["predict", *words, "--reasons", "-o", str(tmp_path / "out.csv")]) == 0
        out = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
        assert out.score.tolist() == pytest.approx(models[index].predict(texts))
        assert out.note.tolist() == ["", "no_text", ""]
        assert out.reason[2] == "zzz"
        assert "a@b.org" not in str(models[index].explain(texts[0]))


def test_counts_cannot_be_encoded(tiny, tmp_path):
    lines = [f"good:{n} w{n}:1 #label#:{('positive', 'negative')[n % 2]}" for n in range(1, 60)]
    (tmp_path / "r.review").write_text("\n".join(lines))
    with pytest.raises(reviewfit.UserError, match="An encoder needs the reviews' text"):
        compute(
            tmp_path / "out",
            {"e": {"encoder": str(tiny)}},
            {"d": {"path": str(tmp_path / "r.review")}},
        )


def test_an_estimator_takes_an_encoder(tiny):
    classifier = ReviewClassifier(encoder=str(tiny), inner_folds=3)
    assert cross_val_score(classifier, TEXTS, STARS > 3, scoring="roc_auc", cv=2).mean() > 0.7
    assert "on tiny embeddings" in repr(classifier.fit(TEXTS, STARS > 3).model_)
