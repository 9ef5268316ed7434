"""What a release wrote or accepted keeps working. Add a folder for each release; edit none."""

import json
from pathlib import Path

import pandas as pd
import pytest
from studies import compute

import reviewfit
from reviewfit.plan.yaml_file import read_config

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@every_release
def test_its_model_gives_the_same_scores(release):
    expected = json.loads((release / "scores.json").read_text(encoding="utf-8"))
    scores = reviewfit.load(release / "model.arrow").predict(list(expected))
    assert scores.tolist() == pytest.approx(list(expected.values()), rel=1e-12)


@every_release
def test_its_config_gives_the_same_summary(release, tmp_path):
    config, expected = read_config(release / "config.yaml"), pd.read_csv(release / "summary.csv")
    summary = compute(tmp_path, config["experiments"], config["datasets"])
    assert set(expected) <= set(summary)
    kept = expected.drop(columns=["model", "iterations", "optimality"])  # these may change freely
    pd.testing.assert_frame_equal(summary[list(kept)], kept, rtol=1e-4, atol=1e-7)
