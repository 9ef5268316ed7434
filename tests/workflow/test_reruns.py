"""What an edit reruns, and what a fault leaves behind. Each test starts from a finished study."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from studies import (
    ROOT,
    jobs_in,
    opinionated,
    snakemake,
    snakemake_command,
    summary_of,
    write_config,
)

from reviewfit.workflow.recovery import claim

COMPUTING = {"read", "tokenize", "split", "vocab", "selection", "count", "fit", "evaluate"}
NUMBERS = "results/summary.csv"


def config(features=(5,), **dataset):
    return {
        "datasets": {"d": {"path": "r.csv", **dataset}},
        "experiments": {"e": {"features": list(features)}},
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    opinionated(folder / "r.csv")
    write_config(folder, config())
    snakemake(folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def computed(printed):
    return {rule: count for rule, count in jobs_in(printed).items() if rule in COMPUTING}


def test_an_added_point_runs_only_its_own_nodes_and_a_removed_one_loses_its_row(folder):
    before = (folder / NUMBERS).read_bytes()
    write_config(folder, config([5, 9]))
    assert computed(snakemake(folder, NUMBERS)) == {"fit": 1, "evaluate": 1}
    assert summary_of(folder / "results").features.tolist() == [5, 9]
    shutil.rmtree(folder / ".snakemake")  # a path alone must fix a node's settings
    write_config(folder, config([5]))
    assert computed(snakemake(folder)) == {}
    assert (folder / NUMBERS).read_bytes() == before


def test_data_replaced_by_an_older_file_is_read_again(folder):
    opinionated(folder / "r.csv", 210)
    os.utime(folder / "r.csv", (0, 0))
    assert computed(snakemake(folder, "-n")).keys() == COMPUTING


def test_a_new_split_neither_reads_nor_tokenises(folder):
    write_config(folder, config(split={"test": 0.2}))
    assert computed(snakemake(folder, "-n")).keys() == COMPUTING - {"read", "tokenize"}


@pytest.mark.parametrize(
    ("file", "reruns", "refits"),
    [
        ("report/figures.py", "figures", {}),
        ("solvers/exact.py", "tables", {"fit": 1, "evaluate": 1}),
    ],
)
def test_edited_code_reruns_the_stages_that_use_it(folder, tmp_path, file, reruns, refits):
    root = tmp_path / "checkout"
    for name in ("src", "workflow"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, root)
    with (root / "src/reviewfit" / file).open("a") as source:
        source.write("\nEDITED = True\n")
    printed = snakemake(folder, "-n", root=root)
    assert computed(printed) == refits
    assert reruns in jobs_in(printed)


@pytest.mark.parametrize(
    ("bad", "sentence"),
    [
        (config(path="gone.csv"), "There is no file at gone.csv"),
        (config([100, 0]), "YAML reads [100,000]"),
        (config(label="stars"), "`stars`"),
        (config(rating_scale=[1, 20]), "both classes"),
    ],
)
def test_bad_input_gets_a_sentence_and_leaves_the_results(folder, bad, sentence):
    before = {path: path.read_bytes() for path in (folder / "results").glob("*.*")}
    write_config(folder, bad)
    printed = snakemake(folder, fails=True)
    assert any(
        line.startswith("Error: ") and sentence in line for line in printed.splitlines()[-8:]
    )
    assert "Traceback" not in printed
    assert {path: path.read_bytes() for path in before} == before


def test_after_kill_9_the_study_ends_with_the_same_bits(folder):
    before = (folder / NUMBERS).read_bytes()
    for rule in ("count", "fit"):
        shutil.rmtree(folder / "results/nodes" / rule)
    for rule in ("count", "fit"):  # kill the whole group as soon as each has begun its outputs
        command = snakemake_command("--nolock", "--rerun-incomplete", NUMBERS, "--forcerun", rule)
        with subprocess.Popen(
            command, cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True
        ) as run:
            while run.poll() is None and not any((folder / "results/nodes" / rule).glob("*")):
                time.sleep(0.002)
            os.killpg(run.pid, signal.SIGKILL)
        assert run.returncode == -signal.SIGKILL
    snakemake(folder, "--nolock", "--rerun-incomplete", NUMBERS)
    assert (folder / NUMBERS).read_bytes() == before
    assert not list(folder.rglob("*.partial"))


def test_a_full_disk_is_named_and_the_next_run_finishes(folder):
    """A limit on the size of files stands in for the disk."""

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    before = (folder / "results/report.html").read_bytes()
    (folder / "results/report.html").unlink()
    assert "The disk has no room" in snakemake(folder, fails=True, preexec_fn=small_disk)
    assert not (folder / "results/report.html").exists()
    snakemake(folder)
    assert (folder / "results/report.html").read_bytes() == before


def test_a_truncated_file_is_named_and_deleting_it_is_the_cure(folder):
    (model,) = (folder / "results/models").iterdir()
    whole = model.read_bytes()
    model.write_bytes(whole[:-9])
    assert f"Delete them and run again: results/models/{model.name}" in snakemake(
        folder, fails=True
    )
    model.unlink()
    assert computed(snakemake(folder, "-n")) == {"fit": 1, "evaluate": 1}


def test_a_second_run_in_the_folder_is_turned_away(folder):
    with claim(folder / "results"):
        assert "Another run is writing" in snakemake(folder, "--nolock", "--forceall", fails=True)
    assert (folder / NUMBERS).exists()
