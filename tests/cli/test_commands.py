import json
import subprocess
import sys

import pandas as pd
import pytest
from studies import compute, nodes_of, summary_of, write_reviews

import reviewfit
from reviewfit.cli.main import main
from reviewfit.plan.yaml_file import read_config


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    grid = {
        "features": 300,
        "tf": "count",
        "penalty": "ridge",
        "lambda": 1e-3,
        "loss": ["squared", "logistic"],
    }
    return [str(folder / path) for path in compute(folder, {"e": grid}).model]


def predicted(tmp_path, *arguments):
    assert main(["predict", *map(str, arguments), "-o", str(tmp_path / "out.csv")]) == 0
    return pd.read_csv(
        tmp_path / "out.csv",
        keep_default_na=False,
        dtype={"key": str},
    )


def test_predict_gives_a_row_for_every_row_in_order(models, tmp_path):
    texts = ["wonderful " * 30, "", "zzz", "The plot was dull and boring."]
    path = write_reviews(
        tmp_path / "new.csv", zip(["007", "=x", "c", "d"], texts, strict=True), ("key", "text")
    )
    table = predicted(tmp_path, models[0], path, "--id", "key")
    assert table.key.tolist() == ["007", "'=x", "c", "d"]
    assert table.score.tolist() == reviewfit.load(models[0]).predict(texts).tolist()
    assert table.score[0] > table.stars[0] == 5
    assert table.note.tolist() == ["", "no_text", "no_known_terms", ""]


def test_predict_reads_bare_lines_and_gives_probabilities(models, tmp_path, capsys):
    (tmp_path / "new.txt").write_text(
        "The plot was wonderful and the hero is superb\n\nA dull, boring and awful story\n"
    )
    table = predicted(tmp_path, models[1], tmp_path / "new.txt")
    assert table.probability.tolist() == pytest.approx(
        (1 / (1 + 2.718281828**-table.score)).tolist()
    )
    assert table.score[0] > table.score[1] > table.score[2]
    assert "Warning" not in capsys.readouterr().err


def test_predict_warns_of_text_that_the_model_does_not_know(models, tmp_path, capsys):
    predicted(
        tmp_path,
        models[0],
        write_reviews(tmp_path / "de.csv", [["Ein langweiliges Buch ohne Ende"]], ["text"]),
    )
    assert "much of this text is unknown" in capsys.readouterr().err


def test_predict_refuses_what_is_no_model_and_never_overwrites_its_input(models, tmp_path, capsys):
    path = write_reviews(tmp_path / "new.csv", [["fine"]], ["text"])
    assert main(["predict", models[0], path, "-o", path]) == main(["predict", path, path]) == 1
    assert (tmp_path / "new.csv").read_text().split() == ["text", "fine"]
    errors = capsys.readouterr().err
    assert "is an input" in errors and "is not a model" in errors and "delete" not in errors


def test_explain_prints_lines_that_add_up(models, capsys):
    main(["explain", models[0], "A wonderful but dull dull plot"])
    *parts, score = (float(line.split()[0]) for line in capsys.readouterr().out.splitlines())
    assert sum(parts) == pytest.approx(score, abs=1e-5)
    main(["explain", models[0], "dull dull", "--json"])
    assert json.loads(capsys.readouterr().out)["terms"][0]["uses"] == 2


def test_init_writes_a_valid_config_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = 'it\'s: {a} #1 & "b".csv'
    write_reviews(tmp_path / name, [(5, "good")])
    assert (main(["init", "missing.csv"]), main(["init", name]), main(["init"])) == (1, 0, 1)
    reads = [
        node
        for node in nodes_of(read_config(tmp_path / "config.yaml")).values()
        if node.rule == "read"
    ]
    assert [node.settings["source"]["path"] for node in reads] == [[name]]


def run(folder, *arguments):
    command = [sys.executable, "-m", "reviewfit", "run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_run_needs_only_a_file_and_mends_a_truncated_one(tmp_path):
    name = "my $(reviews) & {more} 'x'.csv"
    write_reviews(
        tmp_path / name,
        [(1 + 4 * (n % 2), f"{'good' if n % 2 else 'bad'} w{n} w{n + 1}") for n in range(80)],
    )
    ran = run(tmp_path, name, "--until", "summary")
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.rstrip().endswith("Report: results/report.html")
    assert "Reason:" not in ran.stderr
    before = summary_of(tmp_path / "results")
    assert before.experiment.tolist() == ["regression", "tfidf", "nb-logistic"]
    model = tmp_path / "results" / before.model[0]
    whole = model.read_bytes()
    model.write_bytes(whole[:100])
    assert (
        run(tmp_path, "--configfile", "results/config.yaml", "--until", "summary").returncode == 0
    )
    assert model.read_bytes() == whole


def test_run_reports_bad_input_in_one_sentence(tmp_path):
    write_reviews(tmp_path / "r.csv", [(5, "good")] * 3)
    ran = run(tmp_path, "r.csv", "--label", "stars")
    errors = [line for line in ran.stderr.splitlines() if not line.startswith(("[", "The study's"))]
    assert (ran.returncode, len(errors)) == (1, 1)
    assert "`stars`" in errors[0]


def test_a_dry_run_writes_no_config_and_a_misplaced_file_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "builtin:sample", "-o", "other", "-n", "--quiet", "all"]) == 0
    assert not (tmp_path / "other").exists()
    assert main(["run", "-n", "builtin:sample"]) == 1
    assert "Put FILE before" in capsys.readouterr().err
