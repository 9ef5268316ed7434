"""Ratings, blends and term lists in a whole study."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from studies import SAMPLE, compute, figure_of, nodes_of, write_reviews

import reviewfit
from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.examples import Examples
from reviewfit.analysis.terms import strongest_terms
from reviewfit.config.grid import read_study
from reviewfit.errors import UserError
from reviewfit.io.sample import sample_rows
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.quickstart.starter import starter_config

TUNED = {"features": 80, "tf": "log", "row_norm": "l2", "penalty": "ridge", "lambda": "tune"}


def words_of(path):
    return " ".join(path.read_text().split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A small file in which under 5% are negative."""
    folder, rows = tmp_path_factory.mktemp("ratings"), sample_rows()[:1500]
    rows = [(s, text) for n, (s, text, *_) in enumerate(rows) if s > 2 or n % 7 == 0]
    dataset = {"path": write_reviews(folder / "r.csv", rows), "neutral": "keep"}
    experiments = {
        "both": {"blend": ["a", "b"], "blend_weights": "equal", "test_on": "d"},
        "a": {**TUNED, "loss": ["squared", "multinomial"]},
        "b": {**TUNED, "loss": "logistic", "stem": "porter", "negation": True},
    }
    datasets = {"d": {**dataset, "split": {"test": 0.2, "validation": 0.2}}}
    top = {"metric": "rating_rmse", "min_reviews": 12}
    summary = compute(folder / "out", experiments, datasets, ["examples", "tables", "terms"], **top)
    return folder / "out", summary, rows


def test_a_rating_metric_tunes_and_picks(study):
    folder, summary, _ = study
    assert set(summary.metric) == {"rating_rmse"}
    for row in summary[1:].itertuples():
        path = FitResult.load(folder / row.model.replace("models", "nodes/fit")).report.path
        assert path.values[path.lambdas.index(row.lambda_value)] == min(path.values)
        assert row.val_rating_rmse == pytest.approx(min(path.values), rel=5e-3)
    best = summary.model[summary.val_rating_rmse.idxmin()]
    assert f"Model: {folder}/{best}" in (folder / "summary.txt").read_text()
    assert reviewfit.results(folder).best.table().equals(reviewfit.load(folder / best).table())


def test_a_blends_row_has_no_settings_that_it_lacks_and_it_transfers(study):
    folder, summary, _ = study
    row, transfer = summary.iloc[0], pd.read_csv(folder / "transfer/both.csv").iloc[0]
    assert (row.blend, row.status) == ("a + b", "converged")
    assert row[["ngrams", "loss", "lambda_value", "iterations", "rmse"]].isna().all()
    assert (transfer.auc, transfer.rating_f1) == (row.auc, row.rating_f1)
    cell = f"{row.rating_mae:.3f} ({row.rating_mae_low:.3f}–{row.rating_mae_high:.3f})"
    assert cell in (folder / "tables/both.md").read_text()
    assert pd.read_csv(folder / "tables/both.csv").rating_f1_low[1] == row.rating_f1_low


def test_the_closing_text_says_what_its_numbers_count_and_how_sure_it_is(study):
    folder, summary, rows = study
    text, best = words_of(folder / "summary.txt"), summary.loc[summary.val_rating_rmse.idxmin()]
    (path,) = folder.glob("nodes/compare/both-*.json")
    counts = np.array(Comparison.load(path).points[0].first.evaluation.confusion.counts)
    sided, negative = counts.sum() - counts[2].sum(), sum(stars < 3 for stars, _ in rows)
    assert f"count the {sided} test reviews that are positive or negative" in text
    assert f"On the {counts.sum()} test reviews, its expected rating is off by " in text
    assert f"off by {best.rating_rmse:.2f} stars" in text
    assert f"Only {negative} of the {len(rows):,} reviews" in text and "--positive 5" in text
    assert "The choice is uncertain" in text
    drawn = figure_of("confusion", path).axes[0].texts
    assert [int(cell.get_text()) for cell in drawn] == counts.ravel().tolist()


def test_terms_are_of_enough_reviews_and_are_quoted_from_their_own_side(study):
    folder, _, rows = study
    assert reviewfit.results(folder).terms.reviews.min() >= 12
    assert "| spelling | term |" in (folder / "terms/both-negative.md").read_text()
    examples = Examples.load(folder / "nodes/examples/d.json")
    for name, sign in (("positive", 1), ("negative", -1)):
        own_side = "\n".join(text for stars, text in rows if sign * (stars - 3) > 0)
        quoted = [one for term in examples.terms[name] for one in examples.passages[term.term]]
        assert len(quoted) > 10
        patterns = (re.escape("".join(parts).strip("… ")) for parts in quoted)
        assert all(re.search(p.replace(r"\{name\}", "[A-Z][A-Za-z ]+"), own_side) for p in patterns)


def test_nothing_that_a_blend_learns_comes_from_the_test_rows(tmp_path):
    def model(folder, change):
        rows = [
            (
                *(change(stars, text) if n % 3 == 2 else (stars, text)),
                ("train", "dev", "test")[n % 3],
            )
            for n, (stars, text, *_) in enumerate(sample_rows()[:300])
        ]
        path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
        grid = {"features": 20, "lambda": 0.01}
        experiments = {"blend": {"blend": ["a", "b"]}, "a": grid, "b": grid | {"tf": "log"}}
        datasets = {"d": {"path": path, "split": {"column": "part"}, "neutral": "keep"}}
        return reviewfit.load(folder / compute(folder, experiments, datasets).model[0])

    first = model(tmp_path / "first", lambda stars, text: (stars, text))
    second = model(tmp_path / "second", lambda stars, text: (6 - stars, text[:40]))
    assert (first.parts, first.intercept) == (second.parts, second.intercept)
    assert first.calibration == second.calibration


def test_a_blend_weighs_its_terms_although_most_reviews_hold_none(tmp_path):
    rows = [(1 + 4 * (n % 2), f"x{n} " + ("bad", "good")[n % 2] * (n % 5 < 2)) for n in range(300)]
    grid = {"min_df": 2, "row_norm": "l2", "penalty": "ridge", "lambda": 0.01}
    experiments = {"blend": {"blend": ["a", "b"]}, "a": grid, "b": grid | {"tf": "log"}}
    datasets = {"d": {"path": write_reviews(tmp_path / "r.csv", rows)}}
    model = reviewfit.load(tmp_path / compute(tmp_path, experiments, datasets).model[0])
    weights = model.table().set_index("term").weight
    empty, good, bad = model.predict(["", "good", "bad"])
    assert bad < empty < good
    assert [weights["good"], weights["bad"]] == pytest.approx([good - empty, bad - empty])


def test_a_blend_has_a_node_for_each_split_and_adds_no_fit():
    grids = {"a": {"features": [5, 9], "resamples": 3}, "b": {"tf": "log", "resamples": 2}}
    config = {"datasets": SAMPLE, "experiments": grids | {"c": {"blend": ["a", "b"]}}}
    rules = [rule for rule, _ in nodes_of(config)]
    assert (rules.count("blend"), rules.count("fit")) == (2, 8)
    assert read_study(read_study(config).resolved()) == read_study(config)


@pytest.mark.parametrize(
    ("blend", "message"),
    [
        ({"blend": ["aa", "b"]}, "names `aa`.*Did you mean"),
        ({"blend": ["a", "c"]}, "names `c`, but the experiments that can be blended are a, b"),
        ({"blend": ["a", "a"]}, "two experiments or more"),
        ({"blend": ["a", "b"], "features": 5}, "`features` is not a key of a blend"),
        ({"blend": ["a", "b"], "resamples": 2}, "a member has only 1"),
        ({"blend": ["a", "b"], "dataset": "other"}, "do not all train on `other`"),
        ({"blend": ["a", "b"]}, "`experiments.c`: `blend` needs validation rows"),
    ],
)
def test_a_blend_that_cannot_be_made_is_refused(blend, message):
    datasets = {"d": {"path": "builtin:sample", "split": {"validation": 0}}}
    with pytest.raises(UserError, match=message):
        read_study({"datasets": datasets, "experiments": {"a": {}, "b": {}, "c": blend}})


def inflected(size):
    """Each word is a stem with one of many endings, so that few of them recur."""
    random, letters = np.random.default_rng(0), list("aeiklmnstu")
    stems = {1: ("huono", "talo"), 5: ("hyvä", "talo")}
    return [
        (stars, " ".join(stem + "".join(random.choice(letters, 3)) for stem in 3 * stems[stars]))
        for stars in [1, 5] * size
    ]


def test_the_default_study_keeps_neutral_reviews_and_adds_subwords_where_words_are_rare(tmp_path):
    def default(path, **keys):
        return read_study(yaml.safe_load(starter_config([path], "config.yaml", "results", keys)))

    usual, rare = (
        default("builtin:sample"),
        default(write_reviews(tmp_path / "r.csv", inflected(200))),
    )
    large = default(write_reviews(tmp_path / "l.csv", 2 * [row[:2] for row in sample_rows()]))
    assert [point.subwords for point in large.points] == [False] * 3
    assert [point.subwords for point in usual.points] == [False] * 3 + [True]  # as it is small
    assert (usual.terms_from, large.terms_from, rare.terms_from) == ("nb-logistic", None, None)
    assert [
        study.datasets[study.points[0].dataset].split.inner_folds for study in (usual, large)
    ] == [5, None]
    assert [point.subwords for point in rare.points] == [False, True, True]
    assert 1 < rare.min_reviews < usual.min_reviews
    assert [own.neutral for own in usual.datasets.values()] == ["keep"]
    assert [own.neutral for own in default("builtin:sample", neutral="drop").datasets.values()] == [
        "drop"
    ]


def test_with_subwords_a_list_shows_words_and_the_pieces_that_no_listed_word_holds():
    stars, texts = zip(*inflected(200), *[(5, f"mainio {n}") for n in range(9)], strict=True)
    model = reviewfit.fit(texts, stars, lambda_=1e-3, ngrams=1)
    weights, lists = model.table().set_index("term").weight, strongest_terms(model, 8)
    assert lists["positive"][0].term == "mainio"
    pieces = [term.term for term in model.explain("mainio").terms]
    assert lists["positive"][0].weight == pytest.approx(weights[pieces].sum())
    assert set(pieces) & {term.term for term in lists["positive"]} == {"mainio"}
    assert "huo…" in [term.term for term in lists["negative"]]


def test_terms_from_chooses_the_terms_that_the_report_shows(tmp_path):
    experiments = {"few": {"features": 4}, "many": TUNED}
    summary = compute(tmp_path, experiments, rules=["examples"], terms_from="few")
    examples = Examples.load(tmp_path / "nodes/examples/sample.json")
    assert summary.val_auc.idxmax() == 1
    assert (examples.terms_from, sum(map(len, examples.terms.values()))) == ("few", 4)
    with pytest.raises(
        UserError, match="`terms_from` names `gone`, but the experiments are few, many"
    ):
        compute(tmp_path, experiments, terms_from="gone")
