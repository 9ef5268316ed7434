"""What an edit reruns, and what a fault leaves behind. Each test starts from a finished study."""

import errno
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from studies import (
    COMPUTING,
    computed,
    jobs_in,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake,
    snakemake_command,
    snakemake_here,
    summary_of,
    write_config,
)

from reviewfit.errors import UserError
from reviewfit.workflow.folder.ownership import locked

pytestmark = pytest.mark.usefixtures("no_figures")

NUMBERS = "results/summary.csv"


def test_an_added_point_runs_only_its_own_nodes_and_a_removed_one_loses_its_row(folder):
    before = (folder / NUMBERS).read_bytes()
    write_config(folder, small_study([5, 9]))
    assert computed(snakemake_here(folder, NUMBERS)) == {"fit": 1, "evaluate": 1}
    assert summary_of(folder / "results").features.tolist() == [5, 9]
    shutil.rmtree(folder / ".snakemake")  # a path alone must fix a node's settings
    write_config(folder, small_study([5]))
    assert computed(snakemake_here(folder)) == {}
    assert (folder / NUMBERS).read_bytes() == before


def test_a_new_split_neither_reads_nor_tokenises(folder):
    write_config(folder, small_study(split={"test": 0.2, "validation": 0}))
    assert computed(snakemake_here(folder, "-n")).keys() == set(COMPUTING) - {"read", "tokenize"}


@pytest.mark.parametrize(
    ("bad", "sentence"),
    [  # two faults of the plan, and two of a job
        (small_study(path="gone.csv"), "There is no file at gone.csv"),
        (small_study([100, 0]), "YAML reads [100,000]"),
        (small_study(label="stars"), "`stars`"),
        (small_study(rating_scale=[1, 20]), "both classes"),
    ],
)
def test_bad_input_gets_a_sentence_and_leaves_the_results(folder, bad, sentence):
    before = {path: path.read_bytes() for path in (folder / "results").glob("*.*")}
    write_config(folder, bad)
    printed = snakemake_here(folder, fails=True)
    assert any(
        line.startswith("Error: ") and sentence in line for line in printed.splitlines()[-8:]
    )
    assert "Traceback" not in printed
    assert {path: path.read_bytes() for path in before} == before


def kill_during_the_fit(folder):
    """Kill a run's whole process group as soon as the fit has begun its outputs."""
    for rule in ("count", "fit"):
        shutil.rmtree(folder / "results/nodes" / rule)
    command = snakemake_command(NUMBERS, "--forcerun", "count")
    with subprocess.Popen(
        command, cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True
    ) as run:
        while run.poll() is None and not any((folder / "results/nodes/fit").glob("*")):
            time.sleep(0.002)
        os.killpg(run.pid, signal.SIGKILL)
    assert run.returncode == -signal.SIGKILL


def test_after_kill_9_the_study_ends_with_the_same_bits(folder):
    before = (folder / NUMBERS).read_bytes()
    for _ in range(5):  # on a busy machine, the fit may finish before the signal arrives
        kill_during_the_fit(folder)
        (folder / "results/nodes/count/.e.arrow.12.partial").write_text("as a killed job leaves it")
        printed = snakemake_here(folder, "--nolock", "--rerun-incomplete", NUMBERS)
        assert (folder / NUMBERS).read_bytes() == before
        if jobs_in(printed):
            break
    assert not list(folder.rglob("*.partial"))


def test_a_full_disk_is_named_and_the_next_run_finishes(folder):
    """A limit on the size of files stands in for the disk."""

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 1,) * 2)

    before = (folder / "results/report.html").read_bytes()
    (folder / "results/report.html").unlink()
    assert "The disk has no room" in snakemake(folder, fails=True, preexec_fn=small_disk)
    assert not (folder / "results/report.html").exists()
    snakemake_here(folder)
    assert (folder / "results/report.html").read_bytes() == before


def test_a_truncated_file_is_made_again(folder):
    (model,) = (folder / "results/models").iterdir()
    whole = model.read_bytes()
    model.write_bytes(whole[:-9])
    assert computed(snakemake_here(folder)) == {"fit": 1, "evaluate": 1}
    assert model.read_bytes() == whole


def test_a_second_run_in_the_folder_is_turned_away(folder):
    with locked(folder / "results"):
        assert "Another run is writing" in snakemake_here(
            folder, "--nolock", "--forceall", fails=True
        )
    assert (folder / NUMBERS).exists()


def test_the_folder_is_locked_where_flock_is_unsupported(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    marker = tmp_path / ".lock-owner"
    with locked(tmp_path):
        owner = marker.read_text()
        with pytest.raises(UserError, match="Another run is writing"), locked(tmp_path):
            pass
        assert marker.read_text() == owner
    assert not marker.exists()

    with subprocess.Popen(["true"]) as killed:
        marker.write_text(owner.replace(f" {os.getpid()}", f" {killed.pid}"))
    with locked(tmp_path):
        assert marker.read_text() == owner
    marker.write_text(f"another-host {killed.pid}")
    with pytest.raises(UserError, match=r"delete .*lock-owner"), locked(tmp_path):
        pass


def test_deleting_all_output_does_not_claim_that_it_is_up_to_date(folder):
    assert "up to date" not in reviewfit_here(folder, "--delete-all-output")
    assert not (folder / NUMBERS).exists()


def test_a_file_is_named_from_the_current_folder_even_with_another_directory(tmp_path):
    opinionated(tmp_path / "r.csv")
    reviewfit_here(tmp_path, "r.csv", "--directory", "elsewhere", "--until", "read")
    assert sorted(os.listdir(tmp_path)) == ["elsewhere", "r.csv"]
    assert len(list(tmp_path.glob("elsewhere/results/nodes/read/*"))) == 2


@pytest.mark.parametrize("words", [["--config", "output=~/x"], ["r.csv", "-o", "~/x"]])
def test_an_output_folder_may_start_with_a_tilde(folder, tmp_path, monkeypatch, words):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    reviewfit_here(folder, *words, "--until", "study")
    assert (tmp_path / "home/x/nodes/study").is_dir()
    assert not (folder / "~").exists()
