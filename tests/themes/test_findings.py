import io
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
    theme_reviews,
    true_change,
    true_share,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from reviewfit.report.page.theme_charts import period_table, trend_panels
from reviewfit.report.prose import headlines
from reviewfit.report.prose.themes import theme_notes
from reviewfit.report.tables.themes import theme_csv
from reviewfit.themes.drafting import draft_themes
from reviewfit.themes.learning import learn_judge


@pytest.fixture(scope="module")
def frame():
    """One draw, so a 95% interval may miss: themes_simulation.py says how often."""
    return planted(1)


@pytest.fixture(scope="module")
def findings(frame):
    return analysed(frame)


def said(findings):
    return " ".join([*headlines.summary_lines(findings), *theme_notes(findings)])


def test_planted_themes_and_costs_are_recovered(frame, findings):
    for theme in findings.themes:
        assert theme.complaints == frame[theme.name].sum()
        assert theme.mention_share == frame.text.str.contains("|".join(theme.words)).mean()
        assert theme.stars.low < COSTS[theme.name] < theme.stars.high < theme.stars.low + 0.12


def test_costs_are_those_of_the_regression_by_definition(frame, findings):
    negative, unthemed = (  # a clause that a review repeats counts once
        frame.text.str.findall(f"{subject} was (?:awful|dreadful|appalling)").map(set).map(len)
        for subject in (r"\w+", "(?:lobby|garden|terrace)")
    )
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
    assert np.argwhere(periods["adjusted_q"] < 0.05).tolist() == [list(changed)]
    low, high = (periods[f"adjusted_change_{end}"][changed] for end in ("low", "high"))
    assert low < true_change(frame) < high
    first, *others = headlines.segment_lines(findings)
    inside, outside = frame.groupby(frame.hotel != BAD_HOTEL)[BAD_THEME].mean()
    assert (first.name, len(others)) == (BAD_HOTEL, 7) and not any(line.size for line in others)
    assert first.sentence == (
        f"People complain of “{BAD_THEME}” more here than elsewhere: {inside:.0%} against "
        f"{outside:.0%}."
    )
    assert f"{frame.rating[frame.hotel == BAD_HOTEL].mean():.1f} out of 5" in first.figure
    assert [t.name for t in findings.themes if t.adjusted_trend.direction] == [CHANGED_THEME]


def test_reviews_that_only_grow_shorter_get_both_verdicts():
    findings = analysed(planted(0, effects=False))
    assert (findings.periods["share"][0] > 1.3 * findings.periods["share"][-1]).all()
    assert "falling" in [theme.trend.direction for theme in findings.themes]
    assert "No complaint rose clearly in 2024 (" in said(findings)
    assert not any(theme.adjusted_trend.direction for theme in findings.themes)
    assert not (findings.periods["adjusted_q"] < 0.05).any()
    assert not (findings.segments["q"] < 0.05).any()


def two_years(frame, size, earlier, later, padding=""):
    """Return the findings and the last row, for so many complaints of the lift in each year."""
    frame = frame[: 2 * size].assign(year=np.repeat(["2023", "2024"], size))
    complains = np.tile(np.arange(size), 2) < np.repeat([earlier, later], size)
    frame.loc[complains, "text"] += f" The lift was awful.{padding}"
    frame.loc[complains, "rating"] = 1
    findings = analysed(frame, {"lift": ["lift"]}, by=None)
    return findings, pd.read_csv(io.StringIO(theme_csv(findings, "-periods"))).iloc[-1]


def test_a_jump_is_worse_even_if_it_makes_the_reviews_longer(frame):
    findings, row = two_years(frame, 400, 0, 80, " We saw " + "a door and " * 60)
    assert (row.verdict, row.change) == ("worse", pytest.approx(0.2)) and row.q < 1e-10
    assert row.adjusted_verdict != "worse"
    (cell,) = period_table(findings, findings.periods)[0].cells
    assert (cell.share, cell.colour) == ("20*", "negative") and "(adjusted: " in cell.detail
    assert "“lift”: 20% in 2024. Up from 0% in 2023. Longer reviews may explain it." in said(
        findings
    )


def test_a_share_that_doubles_is_never_called_unchanged(frame):
    findings, row = two_years(frame, 45, 7, 15)
    assert row.q > 0.05 and row.verdict == "maybe_worse"
    assert "from 16% in 2023 to 33% in 2024, but that could still be chance" in said(findings)
    assert two_years(frame, 400, 60, 64)[1].verdict == "no_change"


def test_a_trend_is_drawn_only_with_two_periods_and_never_at_nan(frame):
    for years in (["2024"] * 300, ["2023"] * 290 + ["2024"] * 10):
        findings = analysed(frame[:300].assign(year=years))
        assert trend_panels(findings, findings.periods) == []
    findings = analysed(frame[:300])
    dots = [dot for panel in trend_panels(findings, findings.periods) for dot in panel.dots]
    assert dots and np.isfinite([(dot.x, dot.y, *dot.interval) for dot in dots]).all()


def test_passages_are_real_complaints(frame, findings):
    for theme in findings.themes:
        assert len({quote.text for quote in theme.quotes}) == 3
        for quote in theme.quotes:
            holders = frame[frame.text.str.contains(quote.text, regex=False)]
            assert quote.text.split()[1] in theme.words
            assert quote.text.endswith(("ful.", "appalling."))
            assert quote.label in set(holders.rating)


def test_the_order_of_the_rows_changes_nothing(frame, findings):
    for one, other in zip(findings.themes, analysed(frame[::-1]).themes, strict=True):
        assert one.stars == pytest.approx(other.stars)
        assert one.quotes == other.quotes


def negativity(reviews):
    judge, sample = learn_judge(reviews, None)
    clauses = sample.clauses
    return judge.scores(clauses, None)[np.arange(len(clauses)), clauses.folds(5)], clauses


def test_without_an_encoder_clauses_are_judged_as_by_scikit_learn(frame):
    frame = frame[:1000]
    reviews = replace(theme_reviews(frame.text, frame.rating), copies=np.arange(1000))
    scores, clauses = negativity(reviews)
    texts = pd.Series(clauses.texts.to_pylist())

    def terms(text):
        words = [clause.lower().split() for clause in text.split(".")]
        return [
            " ".join(w[at : at + n]) for w in words for n in (1, 2) for at in range(len(w) - n + 1)
        ]

    uses = CountVectorizer(analyzer=terms).fit(texts)
    counts = uses.transform(texts).sum(axis=0).A1
    idf = (counts >= 5) * (1 + np.log1p(len(texts) / counts))

    def values(texts):
        return normalize((uses.transform(texts) > 0).multiply(idf))

    held = clauses.folds(5) == 2
    trains = np.setdiff1d(frame.index, clauses.review[held])
    model = LogisticRegression(C=1 / 0.2, class_weight="balanced", tol=1e-8, max_iter=2000)
    model.fit(values(frame.text[trains]), frame.rating[trains] <= 3)
    assert scores[held] == pytest.approx(model.decision_function(values(texts[held])), abs=0.02)


def test_a_reviews_rating_does_not_reach_its_own_clauses(frame):
    reviews = theme_reviews(frame.text[:500], frame.rating[:500])
    flipped = replace(reviews, y=np.r_[1.0 if reviews.y[0] > 3 else 5.0, reviews.y[1:]])
    (before, clauses), (after, _) = map(negativity, (reviews, flipped))
    assert before[clauses.review == 0] == pytest.approx(after[clauses.review == 0], abs=1e-5)
    assert np.abs(before - after).max() > 0.01


def test_doubtful_themes_columns_and_dates_get_notes(frame):
    lists = {"noise": ["noise", "traffic", "lowd*"], "din": ["noise"], "same": ["noise"]}
    frame = frame[:1500].assign(id=range(1500), once="2024")
    findings = analysed(frame, lists | {"ghosts": ["ghost*"]}, by="id", date="once")
    for note in (
        "The theme “ghosts” matches nothing: no review holds `ghost*`.",
        "In the theme “noise”, no review holds `lowd*`.",
        "The themes “din” and “noise” overlap: 100%",
        "The cost of “same” cannot be told from other themes",
        "`id` is nearly unique: it has 1,500 values in 1,500 reviews.",
        "All dates fall in one year, 2024",
    ):
        assert note in said(findings)
    assert "rose clearly" not in said(findings)
    assert findings.themes[0].stars.high < 0 and np.isnan(findings.themes[3].stars).all()


def test_the_rougher_method_is_named_with_the_main_findings(frame, findings):
    assert "the rougher method" in said(findings)
    assert "learned little" not in said(findings)
    shuffled = frame[:600].assign(rating=frame.rating[600:1200].to_numpy())
    assert "learned little" in said(analysed(shuffled))


def test_a_draft_without_an_encoder_has_the_subjects_and_no_feeling(frame):
    texts = frame.text.str.replace("dreadful|appalling", "awful", regex=True)
    texts = texts.str.replace("lovely|superb|splendid", "great", regex=True)
    judge, sample = learn_judge(theme_reviews(texts, frame.rating), None)
    lists = draft_themes(sample, judge)
    subjects = {"lobby", "garden", "terrace"}.union(*SUBJECTS.values())
    complaints = [words for name, words in lists.items() if not name.endswith("(praise)")]
    assert 6 <= len(complaints) <= 10 and len(lists) == len(complaints) + 3
    assert all(len(words) == 1 and words[0] in subjects for words in lists.values())
