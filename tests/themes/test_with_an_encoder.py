"""Themes with an encoder. The tiny one tests the machinery, and the real one the judgements."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import yaml
from emerging_simulation import BANK_COMPLAINTS, BANK_THEMES
from planted_reviews import tagged, theme_reviews
from sklearn.metrics import f1_score
from studies import compute, write_config, write_reviews
from themes.checks import assert_predict_repeats_the_study

import reviewfit
from reviewfit.cli.main import main
from reviewfit.config.encoders import ENGLISH, MULTILINGUAL
from reviewfit.config.grid import read_study
from reviewfit.config.specs import EncoderSpec
from reviewfit.config.theme_lists import read_themes
from reviewfit.encoder.embedding import encoder_for, identify_encoder
from reviewfit.errors import UserError
from reviewfit.io.records import strings
from reviewfit.io.sample import sample_rows
from reviewfit.themes import clauses

LISTS = {"plot": ["plot", "story"], "ending": []}
ROWS = [(stars, text, "ab"[n % 2]) for n, (stars, text, *_) in enumerate(sample_rows()[:200])]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.yaml").write_text(yaml.safe_dump(LISTS))
    write_reviews(tmp_path / "r.csv", ROWS, ("rating", "text", "team"))
    write_reviews(tmp_path / "u.csv", [row[1:] for row in ROWS] + [("", "a")], ("text", "team"))
    return tmp_path


def test_an_unrated_file_gets_themes_and_a_report_but_no_models_or_costs(here, tiny, capsys):
    options = ["--themes", "t.yaml", "--by", "team", "--encoder", str(tiny)]
    assert main(["run", "u.csv", *options]) == 1
    error = capsys.readouterr().err
    assert "give `--unrated`" in error and "--label team" not in error
    assert main(["run", "u.csv", *options, "--unrated", "-j1"]) == 0
    study, page = reviewfit.results("results"), (here / "results/report.html").read_text()
    assert study.themes.complaints.all() and study.themes.stars.isna().all()
    assert set(study.themes_by.reviews) == {100} and "no models" in repr(study)
    assert "200 reviews<" in page and "Of 201 rows, these were left out: 1 no text." in page
    assert "What people complain of" in page and 'href="#results"' not in page
    assert not (here / "results/models").exists()
    with pytest.raises(UserError, match="no models"):
        study.best_for(None)


def test_unrated_reviews_need_an_encoder_and_take_part_in_no_experiment(here):
    with pytest.raises(UserError, match="only by an encoder, but the Hugging Face hub cannot"):
        compute(here / "o", {}, {"u": {"path": "u.csv", "unrated": True}}, ["themes"], cwd=here)
    datasets = {"u": {"path": "u.csv", "unrated": True}, "r": {"path": "r.csv"}}
    study = read_study({"datasets": datasets, "experiments": {"e": {}}})
    assert [point.dataset for point in study.points] == ["r"] and study.themed == ["u"]
    with pytest.raises(UserError, match="needs labels, and `u` is `unrated`"):
        read_study({"datasets": datasets, "experiments": {"e": {"test_on": ["u"]}}})


@pytest.mark.parametrize("is_large", [False, True])
def test_predict_gives_the_studys_tags(here, tiny, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(clauses, "_ENCODED_WHOLE", 20_000)
        monkeypatch.setattr(clauses, "_ENCODED_SAMPLE", 20_000)
        monkeypatch.setattr("reviewfit.themes.tally._REVIEWS_AT_ONCE", 70)
    dataset = {"path": "r.csv", "themes": "t.yaml", "theme_encoder": str(tiny)}
    compute(here / "results", {"e": {}}, {"d": dataset}, ["report", "summary"], cwd=here)
    assert ("To save time" in (here / "results/report.html").read_text()) == is_large
    for lists in ("t.yaml", "results/themes/d-tagger.arrow"):
        assert_predict_repeats_the_study(here, lists, here / "s.csv")


def test_match_words_counts_only_the_listed_words_and_ratings_change_no_tag(tiny):
    encoder, (stars, texts, _) = (
        identify_encoder(EncoderSpec.named(str(tiny), 2)),
        zip(*ROWS, strict=True),
    )
    rated, unrated = (theme_reviews(texts, ratings) for ratings in (stars, None))
    tags = {match: tagged(rated, LISTS, encoder, match)[1] for match in ("words", "meaning")}
    for match, table in tags.items():
        listed = table[table.theme == "plot"].clause.str.contains("plot|story")
        assert listed.all() == (match == "words")
    pd.testing.assert_frame_equal(tagged(unrated, LISTS, encoder)[1], tags["meaning"])


def test_the_encoder_suits_the_main_language_even_of_repetitive_reviews():
    texts = [f"Book {n}. The font is tiny. See page {7 * n}. The end is dull." for n in range(500)]
    assert encoder_for(strings(texts)) == ENGLISH.name
    assert (
        encoder_for(strings(texts[:9] + ["Das Buch ist viel zu lang."] * 99)) == MULTILINGUAL.name
    )


def run_online(real_hub, folder, words):
    command = [sys.executable, "-m", "reviewfit", *map(str, words)]
    return subprocess.run(command, cwd=folder, env=real_hub, check=True).returncode


PROBLEMS = {
    "luggage": ["They lost my luggage", "Our bags never arrived", "My suitcase was lost"],
    "delay": ["The flight was delayed", "A long delay at the gate", "We were delayed for hours"],
    "rude": ["The crew was rude", "Rude and unhelpful staff", "The attendants were so rude"],
    "seat": ["The seats were cramped", "My seat was broken", "Very uncomfortable seats"],
}
ANGER = ["Never again", "The worst airline ever", "I will not fly with Zorbair again"]
PRAISE = ["The food was delicious", "The meals were excellent", "We landed right on time"]


@pytest.mark.long
def test_the_real_encoder_judges_clauses_and_drafts_problems(real_hub, tmp_path):
    random, problems = np.random.default_rng(0), list(PROBLEMS.values())
    rows = [(3, "The location was good, but the bed was awful."), (2, "The mattress was lumpy.")]
    for number in range(98):
        parts = [problems[number // 2 % 4], ANGER] if number % 2 else [PRAISE]
        text = ". ".join([f"I took flight {number}", *map(random.choice, parts)])
        rows.append((1 if number % 2 else 5, text))
    write_reviews(tmp_path / "r.csv", rows)
    lists = {"location": [], "bed": ["I could not sleep on that bed"], "luggage": ["luggage"]}
    lists |= {"pool": [], "billing": ["They charged my card twice"]}
    (tmp_path / "t.yaml").write_text(yaml.safe_dump(lists))
    common = {"path": "r.csv", "duplicates": "ignore"}
    datasets = {"d": {**common, "themes": "t.yaml"}, "u": {**common, "unrated": True}}
    write_config(tmp_path, {"datasets": datasets, "experiments": {"e": {"lambda": 0.01}}})
    run = partial(run_online, real_hub, tmp_path)
    run(["run"])
    tags = pd.read_parquet(tmp_path / "results/themes/d-reviews.parquet")
    first = set(tags[tags.id <= 2][["id", "theme", "sentiment"]].itertuples(index=False, name=None))
    assert first == {(1, "location", "praise"), (1, "bed", "complaint"), (2, "bed", "complaint")}
    assert not {"pool", "billing"} & set(tags.theme)
    assert "My suitcase was lost." in set(tags[tags.theme == "luggage"].clause)
    assert_predict_repeats_the_study(tmp_path, "t.yaml", tmp_path / "s.csv", run)
    draft = read_themes(tmp_path / "results/themes/u.yaml")
    names = [name for name in draft if not name.endswith("(praise)")]
    assert len(names) == 4 and len(draft) > 4
    for problem in ("lost", "delay", "rude", "seat"):
        assert sum(problem in name for name in names) == 1, names


@pytest.mark.long
def test_complaints_agree_with_peoples_labels(real_hub, shared, tmp_path):
    labelled = pd.read_csv(shared / "data/aspects/restaurants.csv").query("mostly_happy == 1")
    labelled[["text"]].to_csv(tmp_path / "r.csv", index=False)
    lists = shared / "data/aspects/restaurant_themes.yaml"
    run_online(real_hub, tmp_path, ["run", "r.csv", "--unrated", "--themes", lists])
    tags = pd.read_parquet(tmp_path / "results/themes/r-reviews.parquet")
    complaints = set(tags.query("sentiment == 'complaint'").set_index("id").theme.items())
    cells = labelled.assign(id=range(1, 401)).melt("id", ["food", "service", "noise"])
    cells = cells[cells.value.isin(["Negative", "Positive", "unknown"])]
    tagged_cells = [cell in complaints for cell in zip(cells.id, cells.variable, strict=True)]
    assert f1_score(cells.value == "Negative", tagged_cells) >= 0.78


@pytest.mark.long
def test_a_complaint_planted_in_real_reviews_is_the_first_new_one(real_hub, shared, tmp_path):
    reviews = pd.read_csv(shared / "data/other/bank_apps.csv.gz").dropna()
    reviews = reviews.sample(1500, random_state=1, ignore_index=True)
    reviews["date"] = [f"2024-0{3 - number // 500}-28" for number in range(1500)]
    wordings = " ".join(BANK_COMPLAINTS[0].split()).split(" | ")
    reviews.loc[:19, "Comment"] += ["\n" + wording for wording in wordings * 4]
    reviews.to_csv(tmp_path / "r.csv", index=False)
    write_config(
        tmp_path, {"datasets": {"d": {"path": "r.csv", "themes": BANK_THEMES, "date": "date"}}}
    )
    run_online(real_hub, tmp_path, ["run"])
    first = reviewfit.results(tmp_path / "results").themes_emerging.iloc[0]
    assert "cheque" in first.words and first.period == "2024-03"
    assert 15 <= first.reviews <= 25 and first.earlier_share < 0.01
