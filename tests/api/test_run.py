import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import compute, contents, opinionated, small_study, write_config, write_reviews

import reviewfit
from reviewfit.api import running
from reviewfit.api.child import execute

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_this_process(monkeypatch):
    """Spare the start of a child process, which the tests without this fixture cover."""
    monkeypatch.setattr(running, "_in_child_process", lambda *arguments: execute(*arguments[:-1]))


def test_a_frame_gives_a_study_and_the_same_frame_again_runs_nothing(reviews, in_this_process):
    frame = reviews[:300].assign(mixed=[1, "a", None] * 100).rename(columns={"body": 7})
    study = reviewfit.run(frame, text=7, label="stars", output=Path("out"), cores=1)
    assert " ".join(study.summary.experiment) == "regression tfidf nb-logistic subwords blend"
    recommended = re.search("^Model: (.*)", Path("out/summary.txt").read_text(), re.MULTILINE)[1]
    assert study.best.table().equals(reviewfit.load(recommended).table())
    assert study.terms.groupby(["experiment", "sign"]).size().tolist() == [30] * 10
    assert re.fullmatch(r"<Study in out: 5 points; best for reviews is from .{20,90}>", repr(study))

    before = contents(Path("out/models"))
    again = reviewfit.run(frame, text=7, label="stars", output="out", progress=False)
    assert again.summary.equals(reviewfit.results("out").summary)
    assert contents(Path("out/models")) == before


def test_a_dict_and_a_yaml_file_are_one_study(capfd, request):
    opinionated(Path("r.csv"))
    config = small_study([2, 5])
    write_config(Path(), config)
    first = reviewfit.run(
        small_study(path=Path("r.csv")) | {"experiments": {"e": {"features": np.array([2, 5])}}},
        cores=1,
    )
    before = contents(Path("results"))
    assert "] fit d " in capfd.readouterr().err
    request.getfixturevalue("in_this_process")
    assert reviewfit.run("config.yaml").summary.equals(first.summary)
    assert contents(Path("results")) == before
    assert first.summary.features.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (small_study([0]), {}, "`experiments.e`: `features` is `0`"),
        (small_study(), {"text": "a"}, "A config has its own keys"),
        (pd.DataFrame({"text": ["Fine."]}), {"label": "x"}, "^The DataFrame has no column `x`"),
        ("gone.csv", {}, "^There is no file at gone.csv"),
        (small_study(), {"cores": 0}, "`cores` is 0"),
        ("r.csv", {"lable": "x"}, "Did you mean `label`"),
        (["a text"], {}, "use `fit`"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "same name"),
    ],
)
def test_a_failure_is_a_user_error_with_its_sentence(source, keys, message, in_this_process):
    opinionated(Path("r.csv"))
    with pytest.raises(reviewfit.UserError, match=message):
        reviewfit.run(source, **keys)


def test_an_error_comes_back_from_a_child_process_that_prints_no_progress(capfd):
    opinionated(Path("r.csv"))
    with pytest.raises(reviewfit.UserError, match=r"^r\.csv has no column `x`"):
        reviewfit.run(small_study(label="x"), progress=False)
    assert capfd.readouterr() == ("", "")


def test_results_keeps_text_as_text_and_follows_the_metric(tmp_path):
    words = {1: "null 007", 5: "nan 1e5"}
    rows = [(stars, f"{words[stars]} x{n}") for n in range(60) for stars in words]
    datasets = {"007": {"path": write_reviews(tmp_path / "r.csv", rows)}}
    ridge = {"features": 4, "tf": "binary", "penalty": "ridge"}
    experiments = {"NA": {**ridge, "loss": "logistic", "lambda": 1e-3}, "2": {**ridge, "lambda": 1}}
    compute(tmp_path / "out", experiments, datasets, ["terms"], metric="rmse")
    study = reviewfit.results(tmp_path / "out")
    assert study.summary.experiment.tolist() == ["NA", "2"]
    assert set(study.terms.term) == {"null", "007", "nan", "1e5"}
    assert study.best_for("007").loss == "squared"
    with pytest.raises(reviewfit.UserError, match=r"has no summary\.csv"):
        reviewfit.results(tmp_path)
