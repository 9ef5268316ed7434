"""Running studies from tests: by Snakemake in this process, or by a command in another."""

import contextlib
import csv
import functools
import io
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml
from snakemake import cli

from reviewfit.analysis.comparison import Comparison
from reviewfit.cli.main import main
from reviewfit.config.grid import read_study
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import styled
from reviewfit.report.figures.kinds import draw
from reviewfit.workflow.dag import build_dag
from reviewfit.workflow.digests import DigestCache
from reviewfit.workflow.launch import run_study
from reviewfit.workflow.options import snakemake_options
from reviewfit.workflow.survey import survey

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = {"sample": {"path": "builtin:sample"}}
COMPUTING = ("read", "tokenize", "split", "vocab", "selection", "count", "fit", "evaluate")
ONE_FORMAT = {"figures": {"formats": "svg"}}  # the other two take most of a small study's time


def nodes_of(config):
    study = read_study(config)
    return build_dag(study, survey(study, DigestCache()))


def compute(folder, experiments, datasets=SAMPLE, rules=(), threads=1, cwd=None, **top):
    """Run the workflow up to summary.csv and the given rules. Returns the summary."""
    if datasets is SAMPLE:
        shutil.copytree(_tokenised_sample(), folder, dirs_exist_ok=True)
    config = {"output": str(folder), "datasets": datasets, "experiments": experiments}
    _run_until(config | ONE_FORMAT | top, ("summary", *rules), threads, cwd)
    return summary_of(folder)


def _run_until(config, rules, threads=1, cwd=None):
    with contextlib.chdir(cwd or _scratch().name), contextlib.redirect_stdout(io.StringIO()):
        run_study(read_study(config), _options(rules, threads))


@functools.cache
def _options(rules, threads):
    words = f"--cores {threads} --set-threads vocab={threads} fit={threads} --until".split()
    return snakemake_options([*words, *rules])


@functools.cache
def _scratch():
    """One working folder for all, so that the digests of the code are found there."""
    return tempfile.TemporaryDirectory()


@functools.cache
def _tokenised_sample():
    """The first nodes of every study of the sample."""
    folder = Path(_scratch().name, "sample")
    _run_until({"output": str(folder), "datasets": SAMPLE, "experiments": {"e": {}}}, ("copies",))
    return folder


def summary_of(folder):
    return pd.read_csv(Path(folder, "summary.csv"))


def stored(folder, rule, suffix="json"):
    """The file of a rule's only node."""
    (path,) = Path(folder, "nodes", rule).glob(f"*.{suffix}")
    return path


def figure_of(kind, compared):
    """The figure that is drawn from a file of the rule `compare`."""
    with styled():
        return draw(kind, [Comparison.load(compared)], None, FigureKeys())


def write_reviews(path, rows, header=("rating", "text")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def opinionated(path, size=200):
    """A small file of reviews in which `good` and `bad` mostly tell the rating."""
    rows = [
        (1 + 4 * (n % 2), f"{'good' if n % 2 or n % 5 == 0 else 'bad'} w{n % 11} x{n}")
        for n in range(size)
    ]
    return write_reviews(path, rows)


def write_config(folder, config):
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def snakemake_command(*arguments, root=ROOT):
    return [sys.executable, "-m", "snakemake", "-s", str(root / "Snakefile"), "-j", "2", *arguments]


def snakemake(folder, *arguments, root=ROOT, fails=False, **options):
    """Run the workflow in a folder, and return all that it printed."""
    return _printed(snakemake_command(*arguments, root=root), folder, fails, **options)


def reviewfit_run(folder, *arguments, fails=False):
    return _printed([sys.executable, "-m", "reviewfit", "run", *arguments], folder, fails)


def snakemake_here(folder, *arguments, root=ROOT, fails=False):
    """The same in this process, whose worker is warm. It takes a third of the time."""
    words = ["-s", str(root / "Snakefile"), "-j", "1", "--scheduler", "greedy", *arguments]
    return _printed_here(lambda: cli.main(words), folder, fails)


def reviewfit_here(folder, *arguments, fails=False):
    return _printed_here(lambda: sys.exit(main(["run", "-j1", *arguments])), folder, fails)


def _printed_here(command, folder, fails):
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as end,
    ):
        command()
    assert end.value.code == (1 if fails else 0), printed.getvalue()
    return printed.getvalue()


def _printed(command, folder, fails, **options):
    ran = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert ran.returncode == (1 if fails else 0), ran.stdout
    return ran.stdout


def jobs_in(printed):
    """How many jobs of each rule a run, or a dry run, started."""
    return Counter(re.findall(r"^Job \d+: (\w+)", printed, re.MULTILINE))


def computed(printed):
    """The same for the rules from `read` to `evaluate`."""
    return {rule: count for rule, count in jobs_in(printed).items() if rule in COMPUTING}


def contents(folder):
    """The bytes and the time of each file, but for Snakemake's own."""
    files = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files if path.is_file()}


def small_study(features=(5,), **dataset):
    """A config for the file r.csv. Without validation rows it has two figures, and so is quick."""
    return {
        "datasets": {"d": {"path": "r.csv", "split": {"validation": 0}, **dataset}},
        "experiments": {"e": {"features": list(features)}},
        **ONE_FORMAT,
    }
