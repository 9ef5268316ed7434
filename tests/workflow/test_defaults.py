"""Every entry point has the same defaults, and a config can ask for those of `run FILE`."""

import json

import pytest
from studies import compute, jobs_in, opinionated, snakemake_here, summary_of, write_reviews

import reviewfit
from reviewfit.cli.main import main
from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.text.tokens import words_of

pytestmark = pytest.mark.usefixtures("no_figures")

FACES = {1: ":(", 3: "so so", 5: ":)"}
ROWS = [(stars, f"order {n} {FACES[stars]} 555010{n:04}") for n in range(60) for stars in FACES]


def test_a_config_fit_init_and_inspect_read_reviews_alike(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    path, ridge = write_reviews(tmp_path / "r.csv", ROWS), {"penalty": "ridge", "lambda": 1e-4}
    stars, texts = zip(*ROWS, strict=True)
    summary = compute(tmp_path / "out", {"e": ridge}, {"d": {"path": path}})
    for model in (
        reviewfit.load(tmp_path / "out" / summary.model[0]),
        reviewfit.fit(texts, stars, preset=None, **ridge),
        reviewfit.fit(texts, stars),
    ):
        assert model.prediction(model.predict(list(FACES.values()))).argsort().tolist() == [0, 1, 2]
        assert {"so", ":)", "longnumber"} <= set(model.table().term)
    assert words_of([":) :("]) == [[":)", ":("]]

    assert main(["inspect", path, "--rows"]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert rows[1] == {"label": 3, "text": "order 0 so so {longnumber}"}
    assert main(["init", path]) == 0
    dataset = read_study(read_config(tmp_path / "config.yaml")).datasets["r"]
    assert dataset.model_dump(exclude_defaults=True).keys() == {"path", "split"}


def test_the_warning_about_a_fit_without_a_penalty_suggests_a_preset(tmp_path):
    reviews = reviewfit.sample()[:200]
    datasets = {
        "d": {"path": write_reviews(tmp_path / "r.csv", reviews[["rating", "text"]].values)}
    }
    for name, keys, warned in (("plain", {}, True), ("tuned", {"preset": "tfidf"}, False)):
        compute(tmp_path / name, {"e": keys}, datasets)
        text = (tmp_path / name / "summary.txt").read_text()
        assert ("use `preset: tfidf`" in " ".join(text.split())) == warned
    with pytest.warns(UserWarning, match="penal") as warnings:
        reviewfit.fit(reviews.text, reviews.rating, preset=None)
    assert 'preset="tfidf"' in str(warnings[-1].message)


def test_snakemake_runs_a_sample_in_the_folder_that_init_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", opinionated(tmp_path / "r.csv", 400)]) == 0
    assert jobs_in(snakemake_here(tmp_path, "-n", root=tmp_path))["report"] == 1
    snakemake_here(tmp_path, "--until", "summary", "--config", "sample=100", root=tmp_path)
    assert set(summary_of("results").n_train) == {80}


@pytest.mark.parametrize("name", ["Snakefile", "workflow/Snakefile"])
def test_init_neither_replaces_nor_hides_a_snakefile(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workflow").mkdir()
    (tmp_path / name).write_text("mine")
    assert main(["init"]) == 0
    assert [path.read_text() for path in tmp_path.rglob("Snakefile")] == ["mine"]
