"""Files of scores as people save them, and those that must be refused."""

import numpy as np
import pandas as pd
import pytest
from studies import compute, opinionated, stored

from reviewfit.config.specs import ExternalSpec
from reviewfit.corpus.partition import Partition
from reviewfit.errors import UserError
from reviewfit.io.side_tables import read_scores
from reviewfit.training.external import external_result


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """A partition, and a score in stars for each of its held-out rows."""
    folder = tmp_path_factory.mktemp("external")
    datasets = {"d": {"path": opinionated(folder / "r.csv")}}
    compute(folder / "out", {"e": {"features": 2}}, datasets, ["splits"])
    rows = pd.read_parquet(folder / "out/splits/d.parquet").query("part != 'train'")
    scores = (rows.label + np.random.default_rng(0).normal(size=len(rows))).round(3)
    return Partition.load(stored(folder / "out", "split", "arrow")), rows.assign(score=scores)


def result_of(partition, path, unit=None, alone=True, pretrained=False):
    spec = ExternalSpec(str(path), "d", alone, unit, pretrained)
    return external_result(read_scores(str(path)), partition, spec)


SAVED = {
    "shuffled.csv": lambda rows, path: rows.sample(frac=1, random_state=0).to_csv(path),
    "german.csv": lambda rows, path: rows.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "wide.tsv": lambda rows, path: rows.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "floats.csv.gz": lambda rows, path: rows.astype({"id": float}).to_csv(path),
    "capitals.xlsx": lambda rows, path: rows.rename(columns=str.title).to_excel(path, index=False),
    "twice.parquet": lambda rows, path: pd.concat([rows, rows]).to_parquet(path),
    "lines.jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_its_scores_however_it_was_saved(split, tmp_path, name):
    partition, rows = split
    SAVED[name](rows, tmp_path / name)
    result = result_of(partition, tmp_path / name)
    assert result.outputs.tolist() == rows.score.tolist()
    assert result.report.flags == ["scores_as_label"]


@pytest.mark.parametrize(
    ("change", "unit", "threshold"),
    [(lambda s: 1 / (1 + np.exp(3 - s)), "probability", 0.5), (lambda s: s - 3, "log_odds", 0)],
)
def test_the_unit_is_noted_unless_it_was_given(split, tmp_path, change, unit, threshold):
    partition, rows = split
    rows.assign(score=change(rows.score)).to_csv(tmp_path / "s.csv")
    found, given = (result_of(partition, tmp_path / "s.csv", own).report for own in (None, unit))
    assert (found.flags, given.flags) == ([f"scores_as_{unit}"], [])
    assert found.threshold == given.threshold == threshold


def test_test_rows_alone_give_no_ratings_and_strange_ids_are_noted(split, tmp_path):
    partition, rows = split
    pd.concat([rows.query("part == 'test'"), rows[:1].assign(id=999)]).to_csv(tmp_path / "s.csv")
    result = result_of(partition, tmp_path / "s.csv", "label")
    assert result.interpret()[1] is None and len(result.report.flags) == 2
    assert "unknown_ids" in result.report.flags


def test_classes_in_place_of_scores_are_noted(split, tmp_path):
    partition, rows = split
    rows.assign(score=1 * (rows.score > 3)).to_csv(tmp_path / "s.csv")
    assert result_of(partition, tmp_path / "s.csv", "log_odds").report.flags == ["two_scores"]


def without_a_test_score(rows):
    return rows.assign(score=rows.score.mask(rows.id == rows.id[rows.part == "test"].iloc[0]))


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda rows: without_a_test_score(rows).dropna(), {}, "no score for 1 of the 20 test ids"),
        (without_a_test_score, {}, "no score for 1 of the 20 test ids"),
        (lambda rows: pd.concat([rows, rows.assign(score=0)]), {}, "different scores for the same"),
        (lambda rows: rows.assign(score="positive"), {}, "`positive` is no finite number"),
        (lambda rows: rows.assign(id="x" + rows.id.astype(str)), {}, "dataset lacks, such as `x"),
        (lambda rows: rows.assign(part="train"), {}, "another split: .* has 20 of today's test"),
        (lambda rows: rows.assign(part="Train"), {}, "another split"),
        (lambda rows: rows.assign(part="x"), {}, "must say train, validation or test"),
        (lambda rows: rows.assign(resample=1), {}, "counted from 0"),
        (lambda rows: rows.rename(columns={"score": "guess"}), {}, "`score`"),
        (lambda rows: rows, {"unit": "probability"}, "outside 0 to 1"),
        (lambda rows: rows, {"alone": False}, "needs a column `dataset`"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(split, tmp_path, change, keys, message):
    partition, rows = split
    change(rows).to_csv(tmp_path / "s.csv", index=False)
    with pytest.raises(UserError, match=message):
        result_of(partition, tmp_path / "s.csv", **keys)


def test_scores_of_all_rows_need_their_parts_unless_the_model_is_pretrained(split, tmp_path):
    """Without `part`, such a file would still be accepted after `seed` has moved the split."""
    partition, rows = split
    every = pd.DataFrame({"id": range(1, 201)}).merge(rows.astype({"id": int}), how="left")
    every = every.fillna({"part": "train", "score": 3.0, "resample": 0})
    every.to_csv(with_parts := tmp_path / "parts.csv")
    every[["id", "score"]].to_csv(bare := tmp_path / "bare.csv")
    with pytest.raises(UserError, match=r"also scores 160 training rows.*`part`.*pretrained: true"):
        result_of(partition, bare)
    for result in result_of(partition, with_parts), result_of(partition, bare, pretrained=True):
        assert result.outputs.tolist() == rows.score.tolist()
