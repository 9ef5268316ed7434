"""Contact details, and names in repeated reviews, stay out of what a study writes."""

import re

import pandas as pd
import pytest
from studies import compute, summary_of, write_reviews

import reviewfit
from reviewfit.cli.main import main
from reviewfit.io.sample import sample_rows

pytestmark = pytest.mark.usefixtures("no_figures")

DETAILS = ["zelda.quux@example.org", "+44 20 7946 0958", "4111 1111 1111 1111", "ZX9384756"]
TRACES = re.compile(rb"(?i)quux|example\.org|\b7946\b.0958|4111.1111|9384756")
NAMES = {"brunhilde", "okonkwo", "thaddeus"}
REPEATED = [f"{name} at the desk was rude to us and nobody ever called back" for name in NAMES]
TUNED = {"preset": "tfidf", "ngrams": 1}
QUICK = {"ngrams": 1, "lambda_": 1e-3}


@pytest.fixture(scope="module")
def reviews():
    rows = [row[:2] for row in sample_rows()[:600]]
    for number, (stars, text) in enumerate(rows):
        if stars < 3:
            rows[number] = stars, f"The plot is awful, so write to {DETAILS[number % 4]}. {text}"
    return rows + [(1, f"{text}{ending}") for text in REPEATED for ending in ("", "!", " ever") * 5]


@pytest.fixture(scope="module")
def results(reviews, tmp_path_factory):
    folder = tmp_path_factory.mktemp("privacy")
    dataset = {"path": write_reviews(folder / "r.csv", reviews), "themes": {"plot": ["plot"]}}
    config = {"datasets": {"d": dataset}, "experiments": {"e": TUNED}, "min_reviews": 5}
    compute(folder / "results", rules=["provenance"], **config)
    return folder / "results"


def test_no_file_of_a_study_holds_a_contact_detail(results):
    files = [path for path in results.rglob("*") if path.is_file()]
    assert [path for path in files if TRACES.search(path.read_bytes())] == []
    assert not TRACES.search(
        " ".join(pd.read_parquet(results / "themes/d-reviews.parquet").clause).encode()
    )
    assert "write to <mark>{emailaddress}</mark>." in (results / "report.html").read_text()
    terms = set(reviewfit.results(results).best.table().term)
    assert {"emailaddress", "longnumber"} <= terms and not {"7946", "4111", "zelda"} & terms


def test_names_in_a_family_of_copies_are_not_listed(results):
    model = reviewfit.results(results).best.table().set_index("term")
    strongest = model[model.reviews >= 5].weight.nsmallest(100).index
    assert NAMES & set(strongest)  # so they would be listed if copies counted
    for name in ("terms/e-negative.csv", "profiles/d.md"):
        assert not NAMES & set(re.findall(r"\w+", (results / name).read_text()))
    assert len(pd.read_csv(results / "terms/e-negative.csv")) == 30


@pytest.mark.parametrize("quotes", ["masked", "full", "none"])
def test_quotes_decides_whether_names_and_text_are_shown(tmp_path, quotes):
    rows = [row[:2] for row in sample_rows()[:300]]
    for number, (stars, text) in enumerate(rows):
        if (stars < 3) != (number % 20 == 0):  # so that some are among the model's worst errors
            rows[number] = stars, f"The plot is awful thanks to Brunhilde Okonkwo. {text}"
    dataset = {"path": write_reviews(tmp_path / "r.csv", rows), "themes": {"plot": ["plot"]}}
    compute(tmp_path, {"e": {**TUNED, "ngrams": 2}}, {"d": dataset}, ["provenance"], quotes=quotes)
    sheets = pd.read_excel(tmp_path / "themes/d.xlsx", None, engine="openpyxl").values()
    texts = [(tmp_path / name).read_text() for name in ("report.html", "themes/d.csv")]
    for text in *texts, *(sheet.to_csv() for sheet in sheets):
        assert bool(re.search("(?i)brunhilde|okonkwo", text)) == (quotes == "full")
        assert ("The plot is awful" in text) == (quotes != "none")


def test_predict_masks_what_it_scores_and_quotes_but_not_what_it_copies(results, tmp_path):
    texts = [f"Awful, call {number} now" for number in ("555 010 4477", "0958 7946 20")]
    new = write_reviews(tmp_path / "new.csv", [(text,) for text in texts], ("text",))
    model, out = results / summary_of(results).model[0], tmp_path / "out.csv"
    assert main(["predict", str(model), new, "--keep", "--reasons", "-o", str(out)]) == 0
    scored = pd.read_csv(out)
    assert scored.text.tolist() == texts
    assert set(scored.reason) == {"Awful, call {longnumber} now"}
    assert scored.score.tolist() == pytest.approx(reviewfit.load(model).predict(texts[::-1]))


def test_mask_false_keeps_the_text_as_it_is(reviews, tmp_path):
    stars, texts = zip(*reviews, strict=True)
    datasets = {"d": {"path": write_reviews(tmp_path / "r.csv", reviews), "mask": False}}
    path = compute(tmp_path / "out", {"e": TUNED}, datasets).model[0]
    unmasked = reviewfit.fit(texts, stars, mask=False, **QUICK)
    for model in reviewfit.load(tmp_path / "out" / path), unmasked:
        assert "quux" in [term.term for term in model.explain(DETAILS[0]).terms]
    assert "quux" not in set(reviewfit.fit(texts, stars, **QUICK).table().term)
