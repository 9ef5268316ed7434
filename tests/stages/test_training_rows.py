"""`train_size` and `refit`: which rows a fit learns from."""

import numpy as np
import pandas as pd
import pytest
from studies import compute, figure_of, stored, write_reviews

import reviewfit
from reviewfit.io.sample import sample_rows

TFIDF = {"min_df": 2, "features": 150, "tf": "log", "scaling": "idf", "row_norm": "l2"}
TUNED = {**TFIDF, "penalty": "ridge", "lambda": "tune"}
EXPERIMENTS = {
    "tuned": {**TUNED, "refit": [False, True]},
    "stopped": {**TFIDF, "solver": "sgd", "early_stopping": True, "refit": [False, True]},
    "blend": {"blend": ["tuned", "stopped"]},
}


def reviews():
    rows = [(stars, text) for stars, text, *_ in sample_rows()[:600] if stars != 3]
    frame = pd.DataFrame(rows, columns=["rating", "text"])
    return frame.assign(part=np.resize(["train", "train", "validation", "test"], len(frame)))


def studied(folder, frame, experiments, **split):
    path = write_reviews(folder / "r.csv", frame.to_numpy(), list(frame))
    datasets = {"d": {"path": path, "split": {"column": "part", **split}}}
    return compute(folder / "out", experiments, datasets, ["predictions"])


@pytest.fixture(scope="module")
def refitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refit")
    return folder / "out", studied(folder, reviews(), EXPERIMENTS)


def test_a_refit_is_a_fit_of_both_parts_at_the_chosen_lambda(refitted, tmp_path):
    folder, summary = refitted
    first, second = (summary.iloc[row] for row in (0, 1))
    merged = reviews().replace({"part": {"validation": "train"}})
    grid = {**TUNED, "lambda": first.lambda_value}
    named = studied(tmp_path, merged, {"e": grid}, validation=0).iloc[0]
    assert second.n_train == (merged.part == "train").sum() > first.n_train
    assert (second.auc, second.rmse) == pytest.approx((named.auc, named.rmse))
    pd.testing.assert_frame_equal(
        reviewfit.load(folder / second.model).table(),
        reviewfit.load(tmp_path / "out" / named.model).table(),
    )


def test_what_validation_rows_teach_comes_from_the_first_fit(refitted):
    folder, summary = refitted
    for name in ("tuned", "stopped"):
        pair = summary[summary.experiment == name]
        assert (pair.filter(regex="^(val_|lambda_value)").nunique(dropna=False) == 1).all()
        assert pair.best.tolist() == [False, True]
        first, second = (reviewfit.load(folder / model) for model in pair.model)
        assert first.calibration == second.calibration
        scores = pd.read_parquet(folder / f"predictions/{name}.parquet")
        same = scores.groupby(["part", "id"]).score.nunique().eq(1).groupby("part").mean()
        assert same.to_dict() == {"test": 0, "validation": 1}
    assert pair.status.tolist() == ["stopped_early"] * 2 and pair.iterations.nunique() == 1


def test_nothing_of_the_test_rows_reaches_a_refit_or_its_blend(refitted, tmp_path):
    folder, summary = refitted
    changed = reviews()
    tested = changed.part == "test"
    changed.loc[tested, "rating"] = 6 - changed.rating
    changed.loc[tested, "text"] = changed.text.str[:60] + " unseen words"
    again = studied(tmp_path, changed, EXPERIMENTS)
    assert (again.auc < summary.auc).all()
    for before, after in zip(summary.model, again.model, strict=True):
        assert (folder / before).read_bytes() == (tmp_path / "out" / after).read_bytes()


def test_fit_refits_on_every_row():
    frame = reviews()
    keys = {**TFIDF, "preset": None, "penalty": "ridge"}
    model = reviewfit.fit(frame.text, frame.rating, lambda_="tune", refit=True, **keys)
    plain = reviewfit.fit(frame.text, frame.rating, lambda_=model.training.lambda_value, **keys)
    assert model.predict(frame.text) == pytest.approx(plain.predict(frame.text))
    assert model.ratings(frame.text).expected_rating.between(1, 5).all()


def test_smaller_training_sets_lie_within_larger_ones_and_the_other_parts_stay(tmp_path):
    frame = reviews()
    frame["text"] = [f"{text} own{n}s{stars}" for n, (stars, text, _) in enumerate(frame.values)]
    grid = {"penalty": "ridge", "lambda": 1e-4, "train_size": [20, 100, "all", 5000]}
    summary, folder = studied(tmp_path, frame, {"e": grid}), tmp_path / "out"
    terms = [reviewfit.load(folder / model).table().term for model in summary.model]
    small, larger, whole, _ = seen = [set(own[own.str.match(r"own\d")]) for own in terms]
    assert small < larger < whole
    assert list(map(len, seen)) == summary.n_train.tolist() == [20, 100, len(whole), len(whole)]
    assert len(whole) == (frame.part == "train").sum()
    negative = [np.mean([term[-1] in "12" for term in own]) for own in (small, whole)]
    assert negative[0] == pytest.approx(negative[1], abs=1 / 20)
    scored = pd.read_parquet(folder / "predictions/e.parquet").groupby(["part", "id"]).size()
    assert (scored == 4).all()
    (axes,) = figure_of("learning", stored(folder, "compare")).axes
    assert axes.get_xlabel() == "training reviews"
    assert axes.lines[0].get_xydata() == pytest.approx(summary[["n_train", "auc"]].to_numpy())
