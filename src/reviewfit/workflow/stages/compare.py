"""Gather an experiment's results, find its best points, and compare the others with them."""

from functools import cache
from pathlib import Path

from reviewfit.files import Json, read_json, write_json
from reviewfit.report.comparison import compare
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    load = cache(lambda path: read_json(Path(path)))
    runs: list[Json] = []
    splits: dict[str, Json] = {}
    for row in job.settings["rows"]:
        own = {key: row[key] for key in ("point", "resample", "model")} | load(row["result"])
        if "unpenalised" in row:
            own["unpenalised_weight_norm"] = load(row["unpenalised"])["weight_norm"]
        runs.append(own | (load(row["condition"]) if "condition" in row else {}))
        splits.setdefault(row["point"]["dataset"], load(row["split"]))
    comparison = compare(job.settings["experiment"], runs, splits, job.settings["metric"])
    write_json(job.output("comparison"), comparison)
    job.forget_other_versions("comparison")
