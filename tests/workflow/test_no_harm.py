"""A run replaces only its own files, keeps no secret, and a dry run changes nothing."""

import base64
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from studies import (
    ONE_FORMAT,
    contents,
    jobs_in,
    opinionated,
    reviewfit_here,
    snakemake_here,
    summary_of,
    write_config,
)

from reviewfit.cli.main import main
from reviewfit.config.grid import read_study
from reviewfit.workflow.engine.launch import load_plan
from reviewfit.workflow.folder.ownership import locked, remove_partial_files

pytestmark = pytest.mark.usefixtures("no_figures")

TUNED = {"features": 5, "penalty": "ridge", "lambda": "tune", "test_on": "d"}


def config(experiments, path="r.csv", **top):
    return {"datasets": {"d": {"path": path}}, "experiments": experiments, **top}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    opinionated(folder / "r.csv")
    write_config(folder, config({"e": TUNED}, **ONE_FORMAT))
    printed = reviewfit_here(folder)  # options alone run ./config.yaml
    assert printed.rstrip().endswith("Report: results/report.html")
    return folder


@pytest.mark.parametrize(
    ("data", "others", "sentence"),
    [
        ("summary.csv", [], "summary.csv is an input"),
        ("*.csv", ["r.csv"], "*.csv takes in summary.csv"),
        ("r.csv", ["report.html"], "would replace report.html"),
        ("r.csv", ["config.yaml"], "would replace config.yaml"),
    ],
)
def test_a_harmful_run_is_refused_before_it_writes_anything(
    tmp_path, monkeypatch, capsys, data, others, sentence
):
    monkeypatch.chdir(tmp_path)
    for name in {data, *others} - {"*.csv"}:
        opinionated(tmp_path / name)
    before = contents(tmp_path)
    assert main(["run", data, "-o", "."]) == 1
    assert sentence in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_plain_snakemake_refuses_too(tmp_path):
    opinionated(tmp_path / "summary.csv")
    write_config(tmp_path, config({"e": {}}, "summary.csv", output="."))
    before = contents(tmp_path)
    assert "Error: summary.csv is an input" in snakemake_here(tmp_path, fails=True)
    assert contents(tmp_path) == before


def test_housekeeping_spares_a_strangers_lock_and_unfinished_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "figures").mkdir()
    theirs = [".lock", ".film.mkv.partial", ".scores.csv.12.partial", "figures/.logo.partial"]
    for name in (*theirs, ".summary.csv.12.partial", "figures/.e-roc.png.12.partial"):
        (tmp_path / name).write_text("mine")
    with locked(tmp_path):
        remove_partial_files(load_plan(read_study(config({"e": {}}, "builtin:sample", output="."))))
    left = {str(path.relative_to(tmp_path)): own[0] for path, own in contents(tmp_path).items()}
    assert left == dict.fromkeys(theirs, b"mine")


def test_a_dry_run_changes_nothing(folder):
    (model,) = (folder / "results/models").iterdir()
    for path in (folder / "results/tables/e.tex", model):
        path.write_bytes(path.read_bytes()[:50])
    before = contents(folder)
    assert jobs_in(reviewfit_here(folder, "-n"))["fit"] == 1
    assert model.name in reviewfit_here(folder, "--summary")
    assert contents(folder) == before


@pytest.mark.parametrize("spelling", [["-npq"], ["--executor", "dryrun", "-q"], ["--list-rules"]])
def test_a_dry_run_of_a_file_saves_no_config_however_it_is_spelled(tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "builtin:sample", *spelling]) == 0
    assert contents(tmp_path) == {}


def test_the_graph_is_all_that_is_printed_for_dot_to_draw(folder, monkeypatch, capfd):
    monkeypatch.chdir(folder)
    assert main(["run", "--dag"]) == 0
    assert capfd.readouterr().out.startswith("digraph")


def test_edited_tables_stop_nothing_and_stay_as_they_are(folder):
    edited = [
        folder / "results" / name
        for name in ("tables/e.tex", "tables/e.csv", "transfer/e.csv", "terms/e-positive.csv")
    ]
    for path in edited:
        path.write_text("shorter\n1\n")
    page = (folder / "results/report.html").read_bytes()
    snakemake_here(folder, "--forcerun", "report", "summary")
    assert [path.read_text() for path in edited] == ["shorter\n1\n"] * 4
    assert (folder / "results/report.html").read_bytes() == page


def test_left_over_files_are_named_at_the_end_and_kept(folder):
    before = [*folder.glob("results/tables/*"), *folder.glob("results/transfer/*")]
    write_config(folder, config({"renamed": {"features": 5}}, **ONE_FORMAT))
    named = reviewfit_here(folder).partition("left over")[2].split()
    assert {str(path.relative_to(folder)) for path in before} < set(named)
    assert "results/figures/e-path.svg" in named
    assert not any("renamed" in word for word in named)
    assert all((folder / word).exists() for word in named if word.startswith("results/"))


@pytest.fixture
def guarded(tmp_path):
    """The address of reviews on a loopback server that wants a password and a token."""
    body = Path(opinionated(tmp_path / "served.csv")).read_bytes()
    wanted = "Basic " + base64.b64encode(b"ann:sEcReT/1").decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == wanted and self.path.endswith("=sEcReT2")
            self.send_response(200 if known else 401)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            """The server shares this process, and must not print the secret."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://ann:sEcReT%2F1@127.0.0.1:{server.server_port}/r.csv?id=7&token=sEcReT2"
        server.shutdown()


def holding_the_secret(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert any(".snakemake/log" in str(path) for path in files)
    return [
        str(path.relative_to(folder))
        for path in files
        if b"sEcReT" in path.read_bytes() or "sEcReT" in path.name
    ]


def test_no_output_log_or_node_holds_a_urls_password(tmp_path, guarded):
    write_config(tmp_path, config({"e": {"features": 5}}, guarded, **ONE_FORMAT))
    assert "sEcReT" not in snakemake_here(tmp_path, "--printshellcmds")
    assert summary_of(tmp_path / "results").auc[0] > 0.8
    assert "/r.csv?id=7&token=hidden-" in (tmp_path / "results/provenance.json").read_text()
    assert holding_the_secret(tmp_path) == ["config.yaml"]  # the user's own


def test_nor_does_the_saved_config_which_runs_on_while_the_download_is_kept(tmp_path, guarded):
    saved = ("--configfile", "results/config.yaml", "--until", "download")
    printed = reviewfit_here(tmp_path, guarded, "--until", "download")
    before = contents(tmp_path / "results/nodes")
    reviewfit_here(tmp_path, *saved)
    assert contents(tmp_path / "results/nodes") == before
    shutil.rmtree(tmp_path / "results/nodes")
    assert "--config data=URL" in reviewfit_here(tmp_path, *saved, fails=True)
    printed += reviewfit_here(tmp_path, *saved, "--config", f"data={guarded}")
    assert len(list(tmp_path.glob("results/nodes/download/*.data"))) == 1
    assert "sEcReT" not in printed
    assert holding_the_secret(tmp_path) == []
