"""Faults end in a sentence, and leave no job running."""

import asyncio
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress

import psutil
import pytest
from studies import (
    computed,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake_here,
    summary_of,
    write_config,
)

from reviewfit.cli.main import main
from reviewfit.errors import UserError
from reviewfit.workflow.engine import launch
from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.engine.workers import WORKERS, Workers
from reviewfit.workflow.folder.ownership import locked

RUN = [sys.executable, "-m", "reviewfit", "run"]
ENDLESS = {"solver": "sgd", "tolerance": 1e-300, "max_iterations": 10**9, "lambda": 1e-9}


@pytest.fixture
def fitting(folder):
    """A run that is in the middle of a fit, and the process of that job."""
    write_config(folder, small_study() | {"experiments": {"e": ENDLESS}})
    with subprocess.Popen([*RUN, "-j1"], cwd=folder, stderr=subprocess.PIPE, text=True) as run:
        family = []
        try:
            while not any("Job" in (t := log.read_text()) and "-sgd-" in t for log in logs(folder)):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.1)
            time.sleep(0.5)
            family = psutil.Process(run.pid).children(recursive=True)
            yield run, family[-1]  # the worker, which is the fork server's child
        finally:
            run.kill()
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def logs(folder):
    return (folder / ".snakemake/log").iterdir()


def last_words(run):
    return [line for line in run.communicate(timeout=60)[1].splitlines() if line[:1] not in "["]


@pytest.mark.parametrize(
    ("kind", "words"),
    [(signal.SIGKILL, "memory ran out.*-j 1"), (signal.SIGSEGV, "crashed.*delete")],
)
def test_a_job_that_dies_is_named_with_the_cause_and_the_cure(folder, monkeypatch, kind, words):
    def signal_workers():
        for worker in psutil.Process(WORKERS.start().pid).children():
            worker.send_signal(kind)

    def run_and_kill(job, progress, run=WORKERS.run):
        threading.Timer(0.3, signal_workers).start()
        return run(job, progress)

    write_config(folder, small_study() | {"experiments": {"e": ENDLESS}})
    monkeypatch.setattr(WORKERS, "run", run_and_kill)
    (message,) = reviewfit_here(folder, "--until", "fit", fails=True).splitlines()
    assert re.match(f"Error: The job `fit d all-l2norm-1e-09-sgd` .*{words}", message)


@pytest.mark.parametrize("kind", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_reviewfit_alone_ends_its_jobs_and_frees_the_folder(fitting, folder, kind):
    run, job = fitting
    run.send_signal(kind)
    assert last_words(run) == ["Interrupted. Finished work is kept."]
    assert run.returncode == 130
    assert not job.is_running()
    with locked(folder / "results"):
        pass


def test_the_jobs_of_a_killed_run_end_too(fitting):
    run, job = fitting
    run.kill()
    job.wait(timeout=30)


def test_a_worker_is_reused_until_it_dies_or_the_server_has_loaded_more():
    workers = Workers()
    try:
        while not workers.call("builtins:eval", "'pyarrow.parquet' in __import__('sys').modules"):
            time.sleep(0.05)
        time.sleep(0.2)
        pid = workers.call("os:getpid")
        assert workers.call("os:getpid") == pid
        idle = psutil.Process(pid)
        idle.kill()
        idle.wait(timeout=30)
        time.sleep(0.2)  # the server sends the exit status after it has collected the process
        assert workers.call("os:getpid") != pid
        with pytest.raises(UserError, match=r"crashed \(exit status 3\)"):
            workers.call("os:_exit", 3)
    finally:
        workers.stop()


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (["results/sumary.csv"], "Did you mean `results/summary.csv`"),
        (["tabels"], "Did you mean `tables`"),
        (["--until", "fitt"], "Did you mean `fit`"),
        (["results/tables/f.csv"], "no `tables` node `f`"),
        (["-n", "--config", "seed=-1"], "`seed` is `-1`"),
    ],
)
def test_a_mistyped_target_or_value_gets_one_line(folder, monkeypatch, capfd, words, sentence):
    monkeypatch.chdir(folder)
    assert main(["run", "--configfile", "config.yaml", *words]) == 1
    printed = capfd.readouterr()
    (line,) = (printed.out + printed.err).splitlines()
    assert line.startswith("Error: ") and sentence in line


def test_data_that_changes_during_a_run_is_not_stored_under_the_old_name(
    folder, monkeypatch, capsys
):
    def change_then_run(job, progress, run=WORKERS.run):
        opinionated(folder / "r.csv", 220)
        return run(job, progress)

    monkeypatch.chdir(folder)
    monkeypatch.setattr(WORKERS, "run", change_then_run)
    assert main(["run", "--forcerun", "read"]) == 1
    assert "The data changed while the study was reading it" in capsys.readouterr().err
    assert list(folder.glob("results/nodes/read/*")) == []


def mounted(folder, setup, command):
    """What a command prints, in a mount namespace that the shell commands `setup` have prepared."""
    unshare = ["unshare", "--map-root-user", "--mount", "bash", "-ec"]
    try:
        subprocess.run([*unshare, "mount -t tmpfs none ."], cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs mount namespaces")
    script = f'{setup}; cd "$PWD"; {shlex.join(command)}'
    return subprocess.run([*unshare, script], cwd=folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("setup", "sentence"),
    [
        ('mount --bind -o ro . "$PWD"', "The working folder .* is read-only"),
        ("mount -t tmpfs -o size=4k none .snakemake", r"The disk has no room for .*\.snakemake/"),
    ],
    ids=["read-only", "full"],
)
def test_no_place_for_snakemakes_records(folder, setup, sentence):
    printed = mounted(folder, setup, [*RUN, "--forceall"])
    assert re.match(f"Error: {sentence}", printed.splitlines()[-1])
    assert printed.count("Error") == 1 and "Traceback" not in printed


@pytest.mark.parametrize("name", ["2024_01", "reviews <new>.csv", "[a]: b.csv"])
def test_a_files_name_is_taken_as_it_is_given(folder, name):
    before = summary_of(folder / "results")
    (folder / "r.csv").rename(folder / name)
    reviewfit_here(folder, "--until", "summary", "--config", f"data={name}")
    assert summary_of(folder / "results").equals(before)
    assert computed(snakemake_here(folder, "-n", "--config", f"data={name}")) == {}


def test_a_terminal_gets_one_bar(folder):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 100))
    command, shown = [*RUN, "--forcerun", "compare", "--until", "summary"], b""
    with subprocess.Popen(command, cwd=folder, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    bar, _, closing = shown.decode().partition("\n")
    assert re.search(r"\r +\d+%\|.*\| \d+/\d+ .*compare e", bar)
    assert closing.startswith("== e ==") and "%|" not in closing


def test_an_interrupt_waits_for_a_short_event_loop_to_return(monkeypatch):
    finished, pool = [], Workers()
    monkeypatch.setattr(launch, "WORKERS", pool)  # later tests keep their warm workers

    async def scheduling():
        signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(0.02)
        finished.append(pool.stopped)

    with pytest.raises(KeyboardInterrupt), launch._as_snakemake(Invocation(), []):
        asyncio.run(scheduling())
        time.sleep(5)
    assert finished == [True]
