import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import compute, stored

import reviewfit
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST
from reviewfit.model.passages import coloured
from reviewfit.scoring.metrics import Scored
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
]
every_kind = pytest.mark.parametrize("kind", range(len(KINDS)))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    grid = {"features": 300, "penalty": "ridge", "lambda": 1e-5, "points": KINDS}
    summary = compute(folder, {"e": grid}, {"s": {"path": "builtin:sample", "neutral": "keep"}})
    parts = Partition.load(stored(folder, "split", "arrow"))
    texts = (
        read_table(stored(folder, "read", "arrow"))["text"].filter(parts.part == TEST).to_pylist()
    )
    models = [reviewfit.load(folder / path) for path in summary.model]
    return summary, models, texts, parts.y[parts.part == TEST]


@every_kind
def test_predict_gives_exactly_the_tables_metrics(study, kind):
    summary, models, texts, y = study
    scores, row = models[kind].predict(texts), summary.iloc[kind]
    found = Scored(y, scores, 3.0, row.loss == "logistic").metrics()
    assert found == row[list(METRICS)].dropna().to_dict()
    assert row.auc == pytest.approx(roc_auc_score(y[y != 3] > 3, scores[y != 3]), abs=1e-12)
    assert row.auc > 0.75


@every_kind
def test_contributions_add_up_to_the_score(study, kind):
    model = study[1][kind]
    for text in [*study[2][:3], "", "Größe zzz <b>Wonderful</b> plot 👍"]:
        told = model.explain(text)
        total = sum(term.contribution for term in told.terms)
        assert told.score == model.predict([text, "and another text"])[0]
        assert told.intercept + told.shift + total == pytest.approx(told.score)
        assert sum(share for _, share in coloured(model, text)) == pytest.approx(total)
    assert "".join(piece for piece, _ in coloured(model, "A Dull plot, no?")) == "A Dull plot, no?"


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
