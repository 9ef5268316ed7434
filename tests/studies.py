"""Running studies from tests.

`compute` runs the stages directly, and is the one to use for results. The functions that start
Snakemake are for testing the workflow itself. Those that end in `_here` do so in this process.
"""

import contextlib
import csv
import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml
from snakemake import cli
from snakemake.api import SnakemakeApi
from snakemake.settings import types as settings
from threadpoolctl import ThreadpoolController

from reviewfit.analysis.comparison import Comparison
from reviewfit.cli.main import main
from reviewfit.config.choices import FIGURE_FORMATS
from reviewfit.config.grid import read_study
from reviewfit.config.keys import FigureKeys
from reviewfit.errors import UserError
from reviewfit.files import DigestCache, write_text
from reviewfit.io.reading import folds_in
from reviewfit.report.figures.canvas import save_figure, styled
from reviewfit.workflow.engine import worker
from reviewfit.workflow.engine.workers import WORKERS
from reviewfit.workflow.folder.paths import OutputPaths, Plan
from reviewfit.workflow.plan.dag import build_dag
from reviewfit.workflow.plan.survey import find_folds, survey
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.outputs import EXPERIMENT_FIGURES

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = {"sample": {"path": "builtin:sample"}}
COMPUTING = ("read", "tokenize", "split", "vocab", "selection", "count", "fit", "evaluate")
ONE_FORMAT = {"figures": {"formats": "svg"}}  # the other two take most of a small study's time


def nodes_of(config):
    study, cache = read_study(config), DigestCache()
    infos = survey(study, cache, {}, is_final=True)
    return build_dag(study, infos, find_folds(study, infos, cache, "", folds_in))


def compute(folder, experiments, datasets=SAMPLE, rules=(), threads=1, cwd=None, **top):
    """Run the stages that summary.csv and the given rules need, and return the summary."""
    if datasets is SAMPLE:
        shutil.copytree(_tokenised_sample(), folder, dirs_exist_ok=True)
    config = {"output": str(folder), "datasets": datasets, "experiments": experiments}
    with contextlib.chdir(cwd or "."):
        run_stages(config | ONE_FORMAT | top, ("summary", *rules), threads)
    return summary_of(folder)


def run_stages(config, rules, threads=1):
    """Run the nodes of some rules and their ancestors in this process, on the rules' own files."""
    plan = plan_of(config)
    nodes, paths = plan.nodes, plan.paths
    inputs = declared_files(tuple(plan.study.figures.formats))[0]
    needed = {key for key in nodes if key[0] in rules}
    for key, node in reversed(nodes.items()):
        needed |= node.parent_keys if key in needed else set()

    def files(node, sources):
        if sources is None:
            return node.data
        return [
            paths.of(r, parent)[name] for r, name in sources for parent in node.parents.get(r, [])
        ]

    for key, node in nodes.items():
        is_reusable = STAGES[node.rule].costly and os.path.exists(paths.log(*key))
        if key not in needed or is_reusable:
            continue
        job = Job(
            rule=node.rule,
            title=node.title,
            spec=node.spec,
            inputs={n: list(map(Path, files(node, s))) for n, s in inputs[node.rule].items()},
            outputs={name: Path(path) for name, path in paths.of(*key).items()},
            parents=node.parents,
            paths=paths,
            threads=threads if STAGES[node.rule].threaded else 1,
            secrets={},
            dask=plan.study.dask,
        )
        receipt = _run_here(job)
        assert not receipt.traceback, receipt.traceback
        if receipt.error:
            raise UserError(receipt.error)
        receipt.save(Path(paths.log(*key)))


_FOLDER = "OUTPUT_FOLDER"
_blas = functools.cache(ThreadpoolController)


@functools.cache
def declared_files(formats):
    """Return each rule's inputs, outputs and log from the Snakefile. None stands for the data."""
    config = {"output": _FOLDER, "datasets": SAMPLE, "experiments": {"e": {}}}
    config["figures"] = {"formats": list(formats)}
    with tempfile.TemporaryDirectory() as folder, loaded_workflow(folder, config) as workflow:
        inputs = {
            rule: {
                name: getattr(getattr(item, "callable", item), "names", None)
                for name, item in workflow.get_rule(rule).input.items()
            }
            for rule in STAGES
        }
        paths = workflow.globals["study"].rules.paths
    return inputs, paths.outputs, paths.logs


@contextlib.contextmanager
def loaded_workflow(folder, config, **storage):
    """Yield Snakemake's workflow object, once it has read the Snakefile."""
    output = settings.OutputSettings(enable_file_logging=False)
    with contextlib.chdir(folder), SnakemakeApi(output) as api:
        workflow = api.workflow(
            settings.ResourceSettings(),
            config_settings=settings.ConfigSettings(config=config, config_args=[]),
            storage_settings=settings.StorageSettings(**storage),
            snakefile=ROOT / "Snakefile",
        )
        workflow.dag()
        yield workflow._workflow


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory()


@functools.cache
def _tokenised_sample():
    """Return a folder with the first nodes of every study of the sample."""
    folder = Path(_scratch().name, "sample")
    run_stages({"output": str(folder), "datasets": SAMPLE, "experiments": {"e": {}}}, ["copies"])
    return folder


@contextlib.contextmanager
def without_drawing(*drawn):
    """Run jobs in this process, and leave all figures but the `drawn` ones empty, to save time."""

    def save_empty(draw, paths):
        if paths["svg"].stem in drawn:
            save_figure(draw, paths)
            return
        for format in paths.keys() & FIGURE_FORMATS:
            write_text(paths[format], "<svg/>")

    with (
        mock.patch("reviewfit.workflow.stages.outputs.save_figure", save_empty),
        mock.patch.object(WORKERS, "run", lambda job, progress: _run_here(job)),
    ):
        yield


def _run_here(job):
    with _blas().limit(limits=1, user_api="blas"):  # as in a worker
        return worker.run(job)


def plan_of(config):
    """Return the plan that the Snakefile would make, without reading the Snakefile again."""
    study = read_study(config)
    declared = declared_files(tuple(study.figures.formats))[1:]
    folder = "" if study.output == "." else json.dumps(f"{Path(study.output)}/")[1:-1]
    outputs, logs = json.loads(json.dumps(declared).replace(f"{_FOLDER}/", folder))
    return Plan(study, nodes_of(config), OutputPaths(study.output, study.output, outputs, logs))


def summary_of(folder):
    return pd.read_csv(Path(folder, "summary.csv"))


def stored(folder, rule, suffix="json"):
    """The file of a rule's only node."""
    (path,) = Path(folder, "nodes", rule).glob(f"*.{suffix}")
    return path


def figure_of(kind, compared):
    """The figure that is drawn from a file of the rule `compare`."""
    with styled():
        return EXPERIMENT_FIGURES[kind](Comparison.load(compared), FigureKeys())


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


def snakemake_here(folder, *arguments, root=ROOT, fails=False):
    """Run the workflow in this process, whose workers are already loaded."""
    words = ["-s", str(root / "Snakefile"), "-j", "1", "--scheduler", "greedy", *arguments]
    return _printed_here(lambda: cli.main(words), folder, fails)


def reviewfit_here(folder, *arguments, fails=False):
    return _printed_here(lambda: sys.exit(main(["run", *arguments, "-j1"])), folder, fails)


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
