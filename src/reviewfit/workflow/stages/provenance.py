"""What the study ran on and with, and what each node cost."""

import platform
from importlib.metadata import version

from reviewfit import __version__
from reviewfit.files import read_json, read_log, write_json, write_text
from reviewfit.report.formats import csv_text
from reviewfit.workflow.stages.job import Job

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
        {"rule": rule, "node": name, **read_log(log)} for rule, name, log in job.settings["logs"]
    ]
    write_text(job.output("timings"), csv_text(timings, ["rule", "node", *_COSTS]))
