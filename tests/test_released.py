"""What a release wrote or accepted keeps working. Later code may add, and takes nothing away.

tools/pin_release.py makes a release's `study` folder. Edit nothing under tests/released/.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import compute, jobs_in, snakemake_here, summary_of, without_drawing

import reviewfit
from reviewfit.cli.main import main
from reviewfit.config.yaml_file import read_config
from reviewfit.features.weighting import SCALINGS

FIRST = Path(__file__).with_name("released") / "1.0.0"
STUDIES = sorted(FIRST.parent.glob("*/study"))
FREE_TO_CHANGE = ["model", "iterations", "optimality"]


@pytest.fixture(scope="module", params=STUDIES, ids=lambda study: study.parent.name)
def study(request):
    return request.param


@pytest.fixture(scope="module")
def rerun(study, tmp_path_factory):
    """The results of the release's config today, after the changelog's upgrade steps."""
    config, folder = upgraded(study / "config.yaml"), tmp_path_factory.mktemp("rerun")
    shutil.copy(study / "reviews.csv", folder)
    results = shutil.copytree(study / "results", folder / "results")  # as after an upgrade
    for path in [*results.glob("*.csv"), *results.glob("*/*.csv"), *results.glob("profiles/*")]:
        path.write_text("to be replaced")
    upgrade = {"metric": "auc"} if study.parent == FIRST else {}
    config.setdefault("figures", {"formats": ["png", "svg"]})  # 1.0.0 drew no PDF
    with without_drawing():
        compute(results, rules=["provenance"], cwd=folder, **config, **upgrade)
    return results


def upgraded(path):
    """Return a released config with the defaults that 2.0.0 changed written into it."""
    config, earlier = read_config(path), {"tokenizer": 1, "neutral": "drop", "mask": False}
    for experiment in config["experiments"].values():
        if "blend" in experiment:  # 2.0.0 learns the weights by default
            experiment["blend_weights"] = "equal"
    return config | {
        "datasets": {name: earlier | keys for name, keys in config["datasets"].items()}
    }


def document(path):
    return json.loads(path.read_text(encoding="utf-8"))


def leaves(value, path=()):
    """Each plain value of a JSON document, by the keys and positions that lead to it."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in leaves(item, (*path, key)).items()}


def assert_same_summary(summary, expected):
    kept = expected.drop(columns=FREE_TO_CHANGE)
    pd.testing.assert_frame_equal(summary[list(kept)], kept, rtol=1e-4, atol=1e-7)


def test_the_first_model_gives_the_same_scores():
    expected = document(FIRST / "scores.json")
    scores = reviewfit.load(FIRST / "model.arrow").predict(list(expected))
    assert scores.tolist() == pytest.approx(list(expected.values()), rel=1e-12)


def test_the_first_config_gives_the_same_summary(tmp_path):
    config, expected = upgraded(FIRST / "config.yaml"), pd.read_csv(FIRST / "summary.csv")
    summary = compute(tmp_path, config["experiments"], config["datasets"])
    assert set(expected) <= set(summary)
    assert_same_summary(summary, expected)


def test_models_of_every_kind_give_the_same_scores(study):
    pinned, summary = document(study / "scores.json"), summary_of(study / "results")
    assert summary.groupby(["scaling", "loss"]).ngroups >= 14
    assert set(summary.scaling.dropna()) <= set(SCALINGS)
    for path in summary.model:
        model, expected = (
            reviewfit.load(study / "results" / path),
            pinned["models"][Path(path).name],
        )
        assert model.predict(pinned["texts"]).tolist() == pytest.approx(expected, rel=1e-12), path
        assert [model.explain(text).score for text in pinned["texts"]] == pytest.approx(expected)
        for column, values in pinned.get("ratings", {}).get(Path(path).name, {}).items():
            assert model.ratings(pinned["texts"])[column].tolist() == pytest.approx(values), path


def test_the_study_gives_the_same_numbers_and_lambdas(study, rerun):
    """Every score and metric is compared. Ranks that rounding decides get a wider tolerance.

    Under `row_norm`, a term alone scores the same however often it is used, but for the last bit.
    That bit follows the processor's BLAS kernel, and so does the release's own AUC.
    """
    texts = pd.read_csv(study / "reviews.csv").text
    folders = (rerun, study / "results")
    now, before = map(summary_of, folders)
    scores = np.array(
        [
            [reviewfit.load(folder / path).predict(texts) for path in summary_of(folder).model]
            for folder in folders
        ]
    )
    np.testing.assert_allclose(scores[0], scores[1], rtol=1e-6, atol=1e-7)
    gaps = np.diff(np.sort(scores))
    ranked_by_rounding = ((gaps > 0) & (gaps < 1e-14)).any(axis=(0, 2))
    assert ranked_by_rounding.mean() < 0.5
    of_rank = list(before.filter(regex="auc|lift|precision|metric_gap"))  # its metric is the AUC
    smooth = [name for name in of_rank if "lift" not in name]  # one tie can move a 1% lift far
    np.testing.assert_allclose(now[smooth], before[smooth], atol=0.01)
    now.loc[ranked_by_rounding, of_rank] = before.loc[ranked_by_rounding, of_rank]
    assert_same_summary(now, before)


def test_themes_keep_their_rows_and_mentions(study, rerun):
    """Release 2.0.0 judges clauses where 1.1.0 judged sentences, so the complaints differ.

    Offline, a theme still takes only its listed words, and so the mentions must be the same.
    """
    unchanged = {
        "themes": ["theme", "words", "mention_share"],
        "themes_by": ["segment", "theme", "reviews"],
        "themes_periods": ["period", "theme", "reviews", "compared_with"],
    }
    for name, columns in unchanged.items():
        tables = (getattr(reviewfit.results(own), name) for own in (study / "results", rerun))
        before, now = (t[columns].sort_values(columns, ignore_index=True) for t in tables)
        assert before.empty == (study.parent == FIRST)
        pd.testing.assert_frame_equal(now, before, rtol=1e-4)


def test_every_file_is_still_written(study, rerun):
    names = document(study / "files.json")
    assert "report.html" in names
    assert [name for name in names if not (rerun / name).is_file()] == []


def test_every_csv_keeps_the_names_of_its_columns(study, rerun):
    names = [name for name in document(study / "files.json") if name.endswith(".csv")]
    folders = {"", "tables", "terms", "transfer"} | (set() if study.parent == FIRST else {"themes"})
    assert {Path(name).parent.name for name in names} == folders
    for name in names:
        before, now = (list(pd.read_csv(folder / name)) for folder in (study / "results", rerun))
        assert set(before) <= set(now), name


@pytest.mark.parametrize("name", ["provenance.json", "profiles/stars.json"])
def test_json_outputs_keep_their_keys(study, rerun, name):
    before, now = (leaves(document(folder / name)) for folder in (study / "results", rerun))
    assert before.keys() - now.keys() == set()


def test_inspect_gives_the_same_account(study, monkeypatch, capsys):
    monkeypatch.chdir(study)
    for place, expected in document(study / "inspect.json").items():
        # 1.1.0 warned that `inspect` and `run` treat neutral reviews differently. They now agree.
        expected["notes"] = [note for note in expected["notes"] if "--neutral keep" not in note]
        assert main(["inspect", place, "--json", "--neutral", "drop"]) == 0
        assert leaves(expected).items() <= leaves(json.loads(capsys.readouterr().out)).items()


def test_predict_keeps_its_columns(study, monkeypatch, capsys):
    monkeypatch.chdir(study)
    for name, columns in document(study / "predict.json").items():
        assert main(["predict", f"results/models/{name}", "reviews.csv", "--id", "liked"]) == 0
        assert set(columns) <= set(capsys.readouterr().out.splitlines()[0].split(","))


def test_the_rules_keep_their_names(study, tmp_path):
    listed = {line.partition(" ")[0] for line in snakemake_here(tmp_path, "--list").splitlines()}
    assert set(document(study / "rules.json")) <= listed


def test_a_new_run_keeps_the_releases_models(study, rerun):
    """Byte for byte, unless it fits one of the same name again, as the folder has no `nodes/`.

    The last bits of such a fit follow the processor's `exp` and `log`.
    """
    fitted = {path.name for rule in ("fit", "blend") for path in rerun.glob(f"nodes/{rule}/*")}
    for path in (study / "results/models").iterdir():
        kept = rerun / "models" / path.name
        if study.parent == FIRST or path.name not in fitted:
            assert kept.read_bytes() == path.read_bytes()
        else:
            now, before = (reviewfit.load(own).table().set_index("term") for own in (kept, path))
            pd.testing.assert_frame_equal(now, before, check_like=True, rtol=1e-9, atol=1e-10)


def test_the_results_open_in_python(study):
    opened, summary = reviewfit.results(study / "results"), summary_of(study / "results")
    first = summary.query("dataset == 'stars' and resample == 0")
    recommended = reviewfit.load(study / "results" / summary.model[first.val_auc.idxmax()])
    assert opened.best.table().equals(recommended.table())
    assert opened.summary.shape == summary.shape
    assert len(opened.terms) == sum(len(pd.read_csv(f)) for f in study.glob("results/terms/*.csv"))


def test_clean_keeps_the_models_of_a_folder_that_was_not_run_again(study, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
    assert main(["clean", "--models"]) == 1
    assert all(Path("results", path).exists() for path in summary_of("results").model)


def test_the_workflow_takes_a_releases_results_as_out_of_date(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "study")
    jobs = jobs_in(snakemake_here(folder, "-n", "results/summary.csv", "results/tables/tuned.csv"))
    assert (jobs["summary"], jobs["tables"]) == (1, 1)
