"""Running studies from tests: through Snakemake, or stage by stage in this process."""

import csv
import importlib
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import yaml

from reviewfit.config.grid import read_study
from reviewfit.workflow.dag import build_dag
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.survey import survey

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = {"sample": {"path": "builtin:sample"}}


def nodes_of(config):
    study = read_study(config)
    return build_dag(study, survey(study))


def compute(folder, experiments, datasets=SAMPLE, rules=("summary",), threads=1, **top):
    """Run the given rules' nodes and all that they need, without Snakemake. Returns the summary."""
    config = {"output": str(folder), "datasets": datasets, "experiments": experiments, **top}
    nodes = nodes_of(config).values()
    makers = {path: node for node in nodes for path in node.outputs.values()}
    done = set()

    def make(node):
        if node.log not in done:
            done.add(node.log)
            for path in filter(makers.__contains__, node.needs()):
                make(makers[path])
            given = json.loads(json.dumps([node.settings, node.inputs, node.outputs]))
            job = Job(node.rule, node.name, node.folder, *given, "", threads)
            importlib.import_module(f"reviewfit.workflow.stages.{node.rule}").run(job)

    for node in nodes:
        if node.rule in ("summary", *rules):
            make(node)
    return summary_of(folder)


def summary_of(folder):
    return pd.read_csv(Path(folder, "summary.csv"))


def stored(folder, rule, suffix="json"):
    """The file of a rule's only node."""
    (path,) = Path(folder, "nodes", rule).glob(f"*.{suffix}")
    return json.loads(path.read_text()) if suffix == "json" else path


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


def _printed(command, folder, fails, **options):
    ran = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert ran.returncode == (1 if fails else 0), ran.stdout
    return ran.stdout


def jobs_in(printed):
    """How many jobs of each rule a run, or a dry run, started."""
    return Counter(re.findall(r"^Job \d+: (\w+)", printed, re.MULTILINE))
