from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted_reviews import (
    BAD_HOTEL,
    BAD_THEME,
    CHANGE_YEAR,
    CHANGED_THEME,
    COSTS,
    SUBJECTS,
    analysed,
    planted,
    rated_reviews,
    true_change,
    true_share,
)
from reviewfit.themes.sentiment import score_sentences
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from reviewfit.corpus.pool import group_minimum, mix
from reviewfit.report.prose.themes import theme_notes, theme_paragraphs
from reviewfit.themes.drafting import draft_themes


@pytest.fixture(scope="module")
def frame():
    """One draw, so a 95% interval may miss: themes_simulation.py says how often."""
    return planted(1)


@pytest.fixture(scope="module")
def findings(frame):
    return analysed(frame)


def said(findings):
    paragraphs = [*theme_paragraphs(findings), theme_notes(findings)]
    return " ".join(sentence for paragraph in paragraphs for sentence in paragraph)


def test_planted_themes_and_costs_are_recovered(frame, findings):
    for theme in findings.themes:
        assert theme.complaints == frame[theme.name].sum()
        assert theme.mention_share == frame.text.str.contains("|".join(theme.words)).mean()
        assert theme.stars.low < COSTS[theme.name] < theme.stars.high < theme.stars.low + 0.12


def test_costs_are_those_of_the_regression_by_definition(frame, findings):
    negative = frame.text.str.count("awful|dreadful|appalling")
    unthemed = frame.text.str.count("(lobby|garden|terrace) was (awful|dreadful|appalling)")
    rest = [frame[list(SUBJECTS)], pd.get_dummies(frame.hotel), np.log(4 * frame.sentences)]
    for field, control in (("stars", unthemed), ("stars_beyond_usual", negative)):
        expected = np.linalg.lstsq(np.column_stack([*rest, np.log1p(control)]), frame.rating)[0]
        assert [getattr(theme, field).value for theme in findings.themes] == pytest.approx(
            expected[:4]
        )


def test_the_bad_segment_and_the_change_are_recovered_and_told(frame, findings):
    segments, periods, themes = findings.segments, findings.periods, list(SUBJECTS)
    bad = segments.names.index(BAD_HOTEL), themes.index(BAD_THEME)
    worse = (segments["q"] < 0.05) & (segments["share"] > segments["expected_share"])
    assert np.argwhere(worse).tolist() == [list(bad)]
    share = true_share(frame[frame.hotel == BAD_HOTEL], BAD_THEME)
    assert segments["share_low"][bad] < share < segments["share_high"][bad]
    changed = periods.names.index(CHANGE_YEAR), themes.index(CHANGED_THEME)
    assert np.argwhere(periods["q"] < 0.05).tolist() == [list(changed)]
    assert periods["change_low"][changed] < true_change(frame) < periods["change_high"][changed]
    assert f"1 draws more complaints of some theme than chance explains. “{BAD_HOTEL}”" in (
        said(findings)
    )
    assert f"From {CHANGE_YEAR} on, complaints rose for “{CHANGED_THEME}” (by " in said(findings)


def test_reviews_that_only_grow_shorter_show_no_change():
    findings = analysed(planted(0, effects=False))
    assert (findings.periods["share"][0] > 1.3 * findings.periods["share"][-1]).all()
    assert "Nothing changed clearly from 2021 to 2024" in said(findings)
    assert "No `hotel` draws more complaints than chance explains (8 compared)." in said(findings)


def test_passages_are_real_complaints(frame, findings):
    for theme in findings.themes:
        assert len({quote.text for quote in theme.quotes}) == 3
        for quote in theme.quotes:
            holders = frame[frame.text.str.contains(quote.text, regex=False)]
            assert quote.words in theme.words and quote.text.endswith(("ful.", "appalling."))
            assert quote.label in set(holders.rating)


def test_the_order_of_the_rows_changes_nothing(frame, findings):
    for one, other in zip(findings.themes, analysed(frame[::-1]).themes, strict=True):
        assert one.stars == pytest.approx(other.stars) and one.quotes == other.quotes


def test_sentences_are_judged_as_by_scikit_learn_without_their_own_fold(frame):
    frame = frame[:1000]
    reviews = rated_reviews(frame.text, frame.rating)

    def terms(text):
        sentences = [sentence.lower().split() for sentence in text.split(".")]
        return [
            " ".join(words[at : at + n])
            for words in sentences
            for n in (1, 2)
            for at in range(len(words) - n + 1)
        ]

    counter = CountVectorizer(analyzer=terms, min_df=5).fit(frame.text)
    idf = 1 + np.log(len(frame) / (counter.transform(frame.text) > 0).sum(axis=0).A1)

    def values(texts):
        counts = counter.transform(texts).astype(float)
        counts.data = 1 + np.log(counts.data)
        return normalize(counts.multiply(idf))

    held = mix(group_minimum(reviews.key, reviews.copies), 0) % np.uint64(5) == 2
    model = LogisticRegression(C=1 / (2 * 5e-6 * (~held).sum()), tol=1e-8, max_iter=2000)
    model.fit(values(frame.text[~held]), frame.rating[~held] > 3)
    sentences = [part for text in frame.text[held] for part in text.split(".")[:-1]]
    judged = score_sentences(reviews, 0).log_odds[held.repeat(frame.sentences)]
    assert judged == pytest.approx(model.decision_function(values(sentences)), abs=0.15)


def test_a_reviews_rating_does_not_reach_its_own_sentences(frame):
    reviews = rated_reviews(frame.text[:500], frame.rating[:500])
    flipped = replace(reviews, y=np.r_[1.0 if reviews.y[0] > 3 else 5.0, reviews.y[1:]])
    before, after = (score_sentences(rated, 0).log_odds for rated in (reviews, flipped))
    count = frame.sentences[0]
    assert before[:count] == pytest.approx(after[:count], abs=1e-5)
    assert np.abs(before - after).max() > 0.01


def test_doubtful_themes_columns_and_dates_get_notes(frame):
    lists = {"noise": ["noise", "traffic", "lowd*"], "din": ["noise"], "same": ["noise"]}
    frame = frame[:1500].assign(id=range(1500), once="2024")
    findings = analysed(frame, lists | {"ghosts": ["ghost*"]}, by="id", date="once")
    for note in (
        "The theme “ghosts” matches nothing: no review holds `ghost*`.",
        "Of the theme “noise”, no review holds `lowd*`.",
        "The themes “din” and “noise” overlap: 100%",
        "The cost of “same” cannot be told from other themes",
        "`id` is nearly unique: it has 1,500 values in 1,500 reviews.",
        "All dates fall in one year, 2024",
    ):
        assert note in said(findings)
    assert "Nothing changed" not in said(findings)
    assert findings.themes[0].stars.high < 0 and np.isnan(findings.themes[3].stars).all()


def test_lopsided_ratings_are_doubted_in_the_first_paragraph(frame):
    few = frame[:1200].assign(
        text=frame.text.str.replace("lovely|superb|splendid", "x", regex=True)
    )
    for rating, doubt in ((4, "many complaints are missed"), (2, "a mere mention often counts")):
        findings = analysed(few.assign(rating=np.where(few.index < 3, 6 - rating, rating)))
        assert doubt in " ".join(theme_paragraphs(findings)[0])


def drafted(texts, ratings):
    reviews = rated_reviews(texts, ratings)
    return draft_themes(reviews, score_sentences(reviews, 0), 2)


def test_a_draft_has_the_subjects_and_no_feeling(frame):
    lists = drafted(frame.text.str.replace(" was ", " was very "), frame.rating)
    subjects = {word for words in SUBJECTS.values() for word in words}
    assert len(lists) == 10
    assert {w for words in lists.values() for w in words} == subjects | {
        "lobby",
        "garden",
        "terrace",
    }


@pytest.mark.parametrize(
    ("sentence", "subject", "entry"),
    [
        ("Das {} war {}", "Frühstück", "frühstück"),
        ("Notre {} était {}", "lit", "lit"),
        ("L'{} est {}", "accueil", "accueil"),
        ("La {} no era {}", "cama", "cama"),
        ("Il {} è {}", "letto", "letto"),
        ("{}太{}", "送餐", "送餐"),
        ("{}이 {}", "연출", "연출*"),
    ],
)
def test_each_language_has_its_frame(sentence, subject, entry):
    texts = [sentence.format(subject, f"{'ab'[n % 2]} x{n}") for n in range(200)]
    assert list(drafted(texts, [1, 5] * 100).values()) == [[entry]]
