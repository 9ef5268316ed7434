import json
import re

import pytest
from studies import nodes_of, reviewfit_here, summary_of, write_reviews

import reviewfit
from reviewfit.cli.main import main
from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import read_config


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
    assert [node.spec.source.path for node in reads] == [[name]]


def test_run_needs_only_a_file_and_mends_a_truncated_one(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    name = "my $(reviews) & {more} 'x'.csv"
    write_reviews(
        tmp_path / name,
        [(1 + 4 * (n % 2), f"{'good' if n % 2 else 'bad'} w{n} w{n + 1}") for n in range(80)],
    )
    monkeypatch.setattr("reviewfit.workflow.quickstart.one_file._DESCRIBED_FIRST_MEGABYTES", 0)
    assert main(["run", name, "--until", "summary"]) == 0
    printed = capfd.readouterr()
    assert printed.out.rstrip().endswith("Report: results/report.html")
    assert printed.out.count("label     rating (stars, 1 to 5") == 1
    assert "Reason:" not in printed.out + printed.err
    before = summary_of(tmp_path / "results")
    assert before.experiment.tolist() == ["regression", "tfidf", "nb-logistic", "subwords", "blend"]
    model = tmp_path / "results" / before.model[0]
    whole = model.read_bytes()
    model.write_bytes(whole[:100])
    reviewfit_here(tmp_path, "--configfile", "results/config.yaml", "--until", "summary")
    assert model.read_bytes() == whole


def test_run_reports_bad_input_in_one_sentence(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write_reviews(tmp_path / "r.csv", [(5, "good")] * 3)
    assert main(["run", "r.csv", "--label", "stars"]) == 1
    printed = capfd.readouterr().err
    (error,) = [line for line in printed.splitlines() if not line.startswith(("[", "The study's"))]
    assert "`stars`" in error


def test_run_and_init_take_the_options_of_inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(
        "n,stars,said,shop,at\n0,4,bad,x,1/2/2020\n9,4,good,x,1/3/2020\n"
    )
    (tmp_path / "b.csv").write_text("n,stars,said,shop,at\n5,4,so so,x,1/4/2020\n")
    (tmp_path / "shops.csv").write_text("shop,city\nx,y\n")
    options = ["a.csv", "b.csv", "--text", "said", "--label", "n", "--rating-scale", "0", "10"]
    options += ["--format", "csv", "--encoding", "utf-8", "--neutral", "drop", "--time", "at"]
    options += ["--no-mask"]
    options += ["--date-order", "day_first", "--join", "shops.csv", "shop", "--max-malformed", "5%"]
    assert main(["run", *options, "-n", "--quiet", "all"]) == 0
    assert capsys.readouterr().out.splitlines()[:5] == [
        "dataset   a",
        "format    csv",
        "text      said",
        "label     n (stars, 0 to 10; above 5 is positive)",
        "rows      read 3 = kept 2 + dropped 1 (1 neutral)",
    ]
    assert main(["init", *options, "--positive", "9", "--negative", "0"]) == 0
    dataset = read_study(read_config(tmp_path / "config.yaml")).datasets["a"]
    assert dataset.model_dump(exclude_defaults=True) == {
        "path": ["a.csv", "b.csv"],
        "format": "csv",
        "encoding": "utf-8",
        "text": ["said"],
        "label": "n",
        "rating_scale": [0, 10],
        "neutral": "drop",
        "mask": False,
        "positive": ["9"],
        "negative": ["0"],
        "join": {"path": "shops.csv", "key": "shop"},
        "max_malformed": 0.05,
        "split": {
            "test": 0.2,
            "validation": 0,
            "inner_folds": 5,
            "time": "at",
            "date_order": "day_first",
        },
    }


def test_a_dry_run_writes_no_config_and_a_misplaced_file_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "builtin:sample", "-o", "other", "-n", "--quiet", "all"]) == 0
    assert not (tmp_path / "other").exists()
    assert main(["init"]) == 0  # a file after an option must not run this config instead
    assert main(["run", "-n", "builtin:sample"]) == 1
    assert "Put FILE before" in capsys.readouterr().err


def test_options_alone_run_the_config_beside_them(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "-n"]) == main(["run", "--no-such-option"]) == 1
    errors = capfd.readouterr().err.splitlines()
    assert "no config at config.yaml" in errors[0] and "--no-such-option" in errors[1]
    assert main(["init"]) == main(["run", "-j1", "-n"]) == 0
    assert re.search(r"^fit +4$", capfd.readouterr().out, re.MULTILINE)


def test_explain_prints_a_words_subwords_with_the_word(tmp_path, capsys):
    reviews = reviewfit.sample()[:300]
    model = reviewfit.fit(reviews.text, reviews.rating, subwords=True, ngrams=1, lambda_=1e-3)
    model.save(tmp_path / "m.arrow")
    assert main(["explain", str(tmp_path / "m.arrow"), "Dullish wonderful wonder"]) == 0
    *lines, score = (line.split() for line in capsys.readouterr().out.splitlines())
    assert {line[1] for line in lines} == {"dullish", "wonderful", "wonder", "(intercept)"}
    assert sum(float(line[0]) for line in lines) == pytest.approx(float(score[0]), abs=1e-5)
