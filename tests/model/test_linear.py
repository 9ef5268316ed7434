import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from studies import compute, stored

import reviewfit
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, VALIDATION
from reviewfit.scoring.metrics import Rated, Ratings, Scored
from reviewfit.scoring.names import METRICS
from reviewfit.store import read_table

KINDS = [
    {},
    {
        "ngrams": 3,
        "min_df": 2,
        "tf": "binary",
        "scaling": "nb",
        "row_norm": "l2",
        "loss": "logistic",
    },
    {"phrases": 40, "rare": "bin", "min_df": 4, "max_df": "40%", "tf": "log", "scaling": "idf"},
    {"ngrams": 2, "rare": "bin", "min_df": 3, "stem": "porter", "stopwords": "english"},
    {"tf": "count", "scaling": "standard", "row_norm": "l2", "selection": "chi2"},
    {"tf": "count", "scaling": "standard", "solver": "sgd"},
    {"scaling": "minmax", "row_norm": "l2", "selection": "frequency", "penalty": "l1"},
    {"scaling": "idf_raw", "solver": "gd"},
    {"scaling": "l2", "features": "all", "lambda": "tune"},
    {"subwords": True, "negation": True, "ending": 4, "stem": "porter", "rare": "bin", "min_df": 3},
    {"loss": "multinomial", "tf": "log", "scaling": "standard", "row_norm": "l2", "lambda": 1e-3},
    {"loss": "multinomial", "solver": "gd", "rare": "bin", "min_df": 4, "tolerance": 1e-3},
]
# Their points share their fits with those of the kinds.
MEMBERS = {"shifted": [0, 4], "trigrams": [1], "subwords": [9], "multinomial": [10], "same": [5]}
BLENDS = {"pair": ["shifted", "same"], "mixed": ["trigrams", "subwords", "multinomial", "shifted"]}
PAIR, MIXED = len(KINDS), len(KINDS) + 1
every_kind = pytest.mark.parametrize("kind", range(len(KINDS) + len(BLENDS)))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    grid = {"features": 300, "penalty": "ridge", "lambda": 1e-5, "points": KINDS}
    blends = {
        name: {"blend": members, "blend_weights": "equal"} for name, members in BLENDS.items()
    }
    experiments = {"e": grid, **blends}
    experiments |= {
        name: grid | {"points": [KINDS[k] for k in kinds]} for name, kinds in MEMBERS.items()
    }
    summary = compute(folder, experiments, {"s": {"path": "builtin:sample", "neutral": "keep"}})
    parts = Partition.load(stored(folder, "split", "arrow"))
    everything = read_table(stored(folder, "read", "arrow"))["text"]
    texts, validation = (everything.filter(parts.part == p).to_pylist() for p in (TEST, VALIDATION))
    models = [reviewfit.load(folder / path) for path in summary.model]
    return (
        summary,
        models,
        texts,
        parts.y[parts.part == TEST],
        (validation, parts.y[parts.part == VALIDATION]),
    )


@every_kind
def test_predict_gives_exactly_the_tables_metrics(study, kind):
    summary, models, texts, y, _ = study
    scores, row = models[kind].predict(texts), summary.iloc[kind]
    ratings = models[kind].ratings(texts)
    rated = Rated(y, y, Ratings(*ratings.to_numpy().T))
    metrics = Scored(y, scores, 3.0, models[kind].log_odds, rated).metrics()
    assert metrics == row[list(METRICS)].dropna().to_dict()
    assert row.rating_accuracy == pytest.approx(np.mean(ratings.likely_rating == y))
    assert row.rating_rmse_low < row.rating_rmse < row.rating_rmse_high < y.std()
    assert ratings.p_negative.mean() == pytest.approx(np.mean(y < 3), abs=0.03)
    assert row.auc == pytest.approx(roc_auc_score(y[y != 3] > 3, scores[y != 3]), abs=1e-12)
    assert row.auc > 0.75


@every_kind
def test_contributions_add_up_to_the_score(study, kind):
    model = study[1][kind]
    for text in [*study[2][:3], "", "Größe zzz, not a <b>Wonderful</b> plot 👍"]:
        told = model.explain(text)
        total = sum(term.contribution for term in told.terms)
        assert told.score == model.predict([text, "and another text"])[0]
        assert told.intercept + told.shift + total == pytest.approx(told.score)


@every_kind
@pytest.mark.parametrize("share", [0.01, 0.8, 1])
def test_a_threshold_is_the_lowest_that_catches_its_share(study, kind, share):
    model, (texts, y) = study[1][kind], study[4]
    negative = model.predict(np.array(texts)[y < 3])
    assert np.mean(negative < model.threshold(share)) < share
    assert np.mean(negative <= model.threshold(share)) >= share


@pytest.mark.parametrize(
    ("kind", "members"), list(zip((PAIR, MIXED), BLENDS.values(), strict=True))
)
def test_a_blend_is_the_mean_of_its_members_best_standardised_scores(study, kind, members):
    summary, models, texts, _, (validation, y) = study
    best = [models[summary.query(f"experiment == '{name}' and best").index[0]] for name in members]
    known = np.array([model.predict(validation) for model in best]).T
    new = np.array([model.predict(texts) for model in best]).T
    scaler = StandardScaler().fit(known)
    average = scaler.transform(known).mean(axis=1)
    slope, offset = _sigmoid_calibration(average[y != 3], (y[y != 3] > 3) * 1)
    expected = -slope * scaler.transform(new).mean(axis=1) - offset
    assert models[kind].predict(texts) == pytest.approx(expected, abs=1e-3)
    table = models[kind].table().set_index("term")
    assert set(table.index) == {term for model in best for term in model.table().term}
    assert len(table) == summary.n_features[kind]
    assert table.weight["wonderful"] > 0 > table.weight["dull"]


def test_a_multinomial_scores_its_expected_rating_and_lists_its_outer_classes(study):
    model, texts = study[1][10], study[2]
    assert model.predict(texts).tolist() == model.ratings(texts).expected_rating.tolist()
    contrast = (model.weights[:, 4] - model.weights[:, 0]) * model.weighting.scale
    assert model.table().weight.tolist() == contrast.tolist()


def test_no_text_gets_a_rating_outside_the_scale(study):
    model, texts = study[1][0], pd.Series(["Dull", "Wonderful"], index=["a", "b"])
    (blame, praise), ratings = model.predict(texts), model.ratings(texts)
    assert blame < 0 and praise > 6
    assert 1 < ratings.expected_rating["a"] < 2 and 4 < ratings.expected_rating["b"] < 5
    assert model.ratings([]).shape == (0, 3)


@pytest.mark.parametrize("kind", [9, 10, MIXED])
def test_a_model_saves_and_pickles_whole(study, kind, tmp_path):
    model, texts = study[1][kind], study[2][:20]
    model.save(tmp_path / "copy.arrow")
    for copy in (reviewfit.load(tmp_path / "copy.arrow"), pickle.loads(pickle.dumps(model))):
        assert copy.ratings(texts).equals(model.ratings(texts))
        assert copy.table().equals(model.table())


def test_the_bin_counts_rare_and_unseen_terms_but_not_common_or_unselected_ones(study):
    model = study[1][2]
    unselected = next(term for term in model.terms[301:].to_pylist() if " " not in term)
    uses = {
        term.term: term.uses for term in model.explain(f"the. {unselected}. qqq zzz. dull").terms
    }
    assert uses == {"<rare>": 2, "dull": 1}


def test_a_stem_is_shown_with_its_usual_spelling(study):
    table = study[1][3].table().set_index("term")
    assert table.spelling["bore"] == "boring"
    assert table.weight["bore"] < 0


def test_predict_takes_any_iterable_with_gaps_but_not_one_string(study):
    model = study[1][0]
    assert model.predict(iter(["", None, np.nan])).tolist() == [model.intercept] * 3
    assert model.predict([]).size == 0
    for bad in ("one text", [3], pd.DataFrame({"text": ["good"]})):
        with pytest.raises(reviewfit.UserError):
            model.predict(bad)


def test_tuning_on_a_metric_that_is_undefined_on_the_validation_rows_is_refused(monkeypatch):
    monkeypatch.setattr(Scored, "weighted", lambda self, weights: {"auc": np.array([np.nan])})
    texts = [f"{word} story {n}" for n in range(50) for word in ("dull", "fine")]
    with pytest.raises(reviewfit.UserError, match="`metric: auc`, which is undefined on the valid"):
        reviewfit.fit(texts, [1, 5] * 50, lambda_="tune", metric="auc")
