"""One study with folds, a baseline and a transfer table, checked from what it exports."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from studies import SAMPLE, compute, nodes_of, opinionated, write_reviews

import reviewfit
from reviewfit.errors import UserError
from reviewfit.io.sample import sample_rows

RIDGE = {"tf": "log", "penalty": "ridge", "lambda": "tune"}
GIANT = 240


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folds")
    reviews = pd.DataFrame([row[:2] for row in sample_rows()[:900]], columns=["rating", "text"])
    reviews["shop"] = np.maximum(reviews.index, GIANT) // 3
    reviews["key"] = [f"r{number:04}" for number in reviews.index]
    path = write_reviews(folder / "r.csv", reviews.to_numpy(), list(reviews))
    datasets = {
        "shops": {"path": path, "id": "key", "split": {"folds": 3, "group": "shop"}},
        "other": {"path": opinionated(folder / "other.csv")},
    }
    points = [{"name": "few", "features": 3}, {"name": "some", "features": [20, 200]}]
    grid = {**RIDGE, "dataset": "shops", "points": points, "baseline": "few", "test_on": "other"}
    rules = ["tables", "splits", "predictions"]
    return folder / "out", compute(folder / "out", {"e": grid}, datasets, rules), reviews


def test_each_review_is_tested_exactly_once_and_a_giant_group_too(study):
    folder, _, reviews = study
    splits = pd.read_parquet(folder / "splits/shops.parquet")
    assert list(splits) == ["id", "resample", "part", "label", "group"]
    splits = splits.merge(reviews, left_on="id", right_on="key")
    assert sorted(splits.id[splits.part == "test"]) == reviews.key.tolist()
    assert (splits.label == splits.rating).all()
    for together in ("shop", "group"):
        assert splits.groupby(["resample", together]).part.nunique().max() == 1
    assert "is tested in one fold" in (folder / "tables/e.md").read_text()


def test_the_exported_predictions_give_the_tables_numbers(study):
    folder, summary, reviews = study
    predictions = pd.read_parquet(folder / "predictions/e.parquet")
    assert list(predictions) == [
        "id",
        "point",
        "resample",
        "part",
        "label",
        "score",
        "expected_rating",
    ]
    rows, aucs = summary.set_index(["point", "resample"]), {}
    for (point, fold, part), own in predictions.groupby(["point", "resample", "part"]):
        row, prefix = rows.loc[point, fold], {"test": "", "validation": "val_"}[part]
        sided = own[own.label != 3]
        aucs[part, point, fold] = metrics.roc_auc_score(sided.label > 3, sided.score)
        assert row[f"{prefix}auc"] == pytest.approx(aucs[part, point, fold], abs=1e-12)
        assert row[f"{prefix}rating_rmse"] == pytest.approx(
            metrics.root_mean_squared_error(own.label, own.expected_rating)
        )
        texts = reviews.set_index("key").text[own.id]
        assert reviewfit.load(folder / row.model).predict(texts) == pytest.approx(own.score)
    table, by_point = pd.read_csv(folder / "tables/e.csv")[1:], pd.Series(aucs)["test"].unstack()
    assert by_point.shape == (3, 3)
    assert table.auc.tolist() == pytest.approx(by_point.mean(axis=1).tolist())
    assert table.auc_sd.tolist() == pytest.approx(by_point.std(axis=1).tolist())
    assert len(reviewfit.results(folder).predictions) == len(predictions)


def test_each_row_meets_the_baseline_of_its_own_fold(study):
    folder, summary, _ = study
    aucs = summary.pivot(index="resample", columns="point", values="auc")
    differences = summary.pivot(index="resample", columns="point", values="difference")
    pd.testing.assert_frame_equal(differences, aucs.sub(aucs[0], axis=0))
    tested = (summary.name == "some") & (summary["resample"] > 0)  # fold 0 is the giant group alone
    assert summary.p_value.notna().tolist() == tested.tolist()
    assert pd.read_csv(folder / "tables/e.csv").p_value.notna().tolist() == [0, 0, 1, 1]
    for _, fold in summary[tested].groupby("resample"):
        assert fold.difference.between(fold.difference_low, fold.difference_high).all()
        assert fold.p_value.min() == pytest.approx(min(2 * fold.p_value_unadjusted.min(), 1))


def test_the_transfer_table_covers_every_fold_and_its_latex_every_metric(study):
    folder, summary, _ = study
    table, best = pd.read_csv(folder / "transfer/e.csv").set_index("test"), summary[summary.best]
    other = pd.read_csv(folder.parent / "other.csv")
    tested = other.iloc[
        pd.read_parquet(folder / "splits/other.parquet").query("part == 'test'").id - 1
    ]
    errors = [
        metrics.root_mean_squared_error(
            tested.rating, reviewfit.load(folder / m).predict(tested.text)
        )
        for m in best.model
    ]
    for name, values in (("shops", best.rmse), ("other", pd.Series(errors))):
        assert table.loc[name, ["rmse", "rmse_sd"]].tolist() == pytest.approx(
            [values.mean(), values.std()]
        )
        assert (
            rf"{values.mean():.3f} $\pm$ {values.std():.3f}"
            in (folder / "transfer/e.tex").read_text()
        )


def test_lambda_used_is_one_that_was_used(study):
    folder, summary, _ = study
    lambdas = summary.groupby("point").lambda_value
    assert lambdas.nunique().max() > 1
    table = pd.read_csv(folder / "tables/e.csv")[1:]
    assert table.lambda_value.tolist() == lambdas.median().tolist()


def test_no_sentence_stands_twice_under_a_table(study):
    notes = [
        line for line in (study[0] / "tables/e.md").read_text().splitlines() if "|" not in line
    ]
    sentences = Counter(one for line in notes for one in line.rstrip(".").split(". ") if one)
    assert max(sentences.values()) == 1


def test_copies_are_sought_once_for_all_folds():
    datasets = {"d": SAMPLE["sample"] | {"split": {"folds": 4}}}
    rules = Counter(rule for rule, _ in nodes_of({"datasets": datasets, "experiments": {"e": {}}}))
    assert [rules[own] for own in ("tokenize", "copies", "split", "fit")] == [1, 1, 4, 4]


def test_a_column_gives_the_folds_in_natural_order(tmp_path):
    reviews = pd.read_csv(opinionated(tmp_path / "r.csv"))
    reviews["fold"] = np.where(reviews.index < 80, "fold10", "fold2")
    reviews.to_csv(tmp_path / "r.csv", index=False)
    datasets = {"d": {"path": str(tmp_path / "r.csv"), "split": {"folds": "fold"}}}
    compute(tmp_path / "out", {"e": {"features": 2}}, datasets, ["splits"])
    tested = pd.read_parquet(tmp_path / "out/splits/d.parquet").query("part == 'test'")
    assert tested.sort_values("id")["resample"].tolist() == [1] * 80 + [0] * 120


@pytest.mark.parametrize(
    ("ids", "message"),
    [(["7", "7"], "is not unique: 1 of its values repeat, such as `7`"), (["7", ""], "row 2")],
)
def test_ids_must_be_there_and_differ(tmp_path, ids, message):
    reviews = pd.read_csv(opinionated(tmp_path / "r.csv"))
    reviews.assign(key=[*ids, *range(100, 298)]).to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(UserError, match=message):
        compute(tmp_path / "out", {"e": {}}, {"d": {"path": str(tmp_path / "r.csv"), "id": "key"}})
