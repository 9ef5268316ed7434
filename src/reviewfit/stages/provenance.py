"""What the study ran on and with, and what each node cost."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

from reviewfit import __version__
from reviewfit.files import Json, read_json, write_json, write_text
from reviewfit.report.formats import csv_text
from reviewfit.stages.job import Job

_PACKAGES = "snakemake numpy scipy numba pyarrow pandas matplotlib pystemmer regex"
_COSTS = ("seconds", "peak_memory_mb", "threads")


def run(job: Job) -> None:
    versions = {"reviewfit": __version__, "python": platform.python_version()}
    provenance = {
        "config": read_json(job.input("config")),
        "sha256": {k: v for one in job.documents("checksums") for k, v in one["sha256"].items()},
        "datasets": {profile["dataset"]: profile["split"] for profile in job.documents("profiles")},
        "versions": versions | {name: version(name) for name in _PACKAGES.split()},
        "platform": platform.platform(),
    }
    write_json(job.output("provenance"), provenance, indent=2)
    timings = [
        {"rule": rule, "node": name, **_costs(log)} for rule, name, log in job.settings["logs"]
    ]
    write_text(job.output("timings"), csv_text(timings, ["rule", "node", *_COSTS]))


def _costs(log: str) -> Json:
    try:
        return dict(json.loads(Path(log).read_bytes()))
    except (OSError, ValueError):  # logs may be deleted without harm
        return {}
