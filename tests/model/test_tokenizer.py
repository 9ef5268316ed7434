"""A model reads new text by the token rules that it was fitted with."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest
from studies import ROOT, compute, write_reviews

import reviewfit
from reviewfit.analysis.examples import passages
from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.sklearn import ReviewClassifier

TEXTS = [f"l'accueil w{n} {face}" for n in range(30) for face in (":-(", ":-)")]
STARS = [1, 5] * 30


@pytest.fixture(scope="module")
def model():
    return reviewfit.fit(TEXTS, STARS, ngrams=1, lambda_=1e-3)


@pytest.mark.parametrize(
    ("keys", "version"),
    [
        ({}, NEWEST_TOKENIZER),
        ({"tokenizer": 1}, 1),
        ({"preset": None}, NEWEST_TOKENIZER),
        ({"preset": None, "tokenizer": 1}, 1),
    ],
)
def test_a_fit_takes_the_newest_unless_told(keys, version):
    keys = {"penalty": "ridge", "lambda_": 1e-3, **keys}
    estimator = ReviewClassifier(**keys).fit(TEXTS, STARS)
    for fitted in (reviewfit.fit(TEXTS, STARS, **keys), estimator.model_):
        assert fitted.wording.tokenizer == version
        assert ("accueil" in fitted.terms.to_pylist()) == (version > 1)


def test_a_saved_model_keeps_its_version(model, tmp_path):
    model.save(tmp_path / "model.arrow")
    loaded = reviewfit.load(tmp_path / "model.arrow")
    sad, happy = loaded.predict(["=(", ":D"])
    assert [sad, happy] == model.predict([":-(", ":-)"]).tolist()
    assert sad < 2 < 4 < happy
    assert {term.term for term in loaded.explain("d’accueil ;)").terms} == {"accueil", ":)"}
    assert reviewfit.load(ROOT / "tests/released/1.0.0/model.arrow").wording.tokenizer == 1


def test_an_unknown_version_is_refused(model, tmp_path):
    replace(model, wording=replace(model.wording, tokenizer=9)).save(tmp_path / "model.arrow")
    with pytest.raises(reviewfit.UserError, match=r"fitted with tokenizer 9.*Upgrade"):
        reviewfit.load(tmp_path / "model.arrow")
    with pytest.raises(reviewfit.UserError, match=r"`tokenizer` is `9`.*from 1 to 2"):
        reviewfit.fit(TEXTS, STARS, tokenizer=9)


def test_passages_show_the_terms_as_they_were_written(model):
    text, terms = "İyi [b]Maß[/b] L'Accueil :-)) ok", model.terms.to_pylist()
    columns = {terms.index("accueil"): [0], terms.index(":)"): [0]}
    assert list(passages(model, columns, pa.array([text], pa.large_string())).values()) == [
        [("İyi Mass L'", "Accueil", " :-)) ok")],
        [("İyi Mass L'Accueil ", ":-))", " ok")],
    ]


def test_a_study_transfers_between_versions(tmp_path):
    rows = [(*row, part) for part in ("train", "test") for row in zip(STARS, TEXTS, strict=True)]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
    new = {"path": path, "split": {"column": "part", "validation": 0}, "duplicates": "ignore"}
    keys = {"test_on": ["old", "new"], "stopwords": "french", "penalty": "ridge", "lambda": 1e-3}
    out = tmp_path / "out"
    summary = compute(out, {"e": keys}, {"old": {**new, "tokenizer": 1}, "new": new})
    terms = [set(reviewfit.load(out / path).terms.to_pylist()) for path in summary.model]
    assert (terms[0] - terms[1], terms[1] - terms[0]) == ({"l'accueil"}, {"accueil", ":)", ":("})
    table = pd.read_csv(out / "transfer/e.csv").set_index(["train", "test"])
    assert (table.auc["old", "new"], table.auc["new", "old"]) == (0.5, 1)
    assert set(table.copies_in_training) == {60}
