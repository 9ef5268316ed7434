"""What an output folder holds that reviewfit wrote, and that its study does not make."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from reviewfit.config.choices import SolverName
from reviewfit.workflow.code import RULES
from reviewfit.workflow.nodes import DIGEST_LENGTH, ends_in_digest, readable
from reviewfit.workflow.outputs import NODE, Plan
from reviewfit.workflow.ownership import left_over, names_on_disk
from reviewfit.workflow.receipts import read_receipt
from reviewfit.workflow.survey import locations_read

FRAMES = "frames"  # the folder under nodes/ for the DataFrames that `reviewfit.run` was given


def unneeded_files(plan: Plan) -> list[Path]:
    """All but the models."""
    paths, nodes = plan.paths, Path(plan.paths.folder, "nodes")
    files = [Path(file) for own in left_over(plan).values() for file in own]
    files += (nodes / FRAMES).glob("*/reviews.parquet")
    for rule in RULES:
        logs = {name: paths.log(rule, name) for name in names_on_disk(paths.logs[rule])}
        logged = {name for name, log in logs.items() if read_receipt(log)}
        files += (Path(logs[name]) for name in logged)
        stored = (nodes / rule).glob("*")
        files += (file for file in stored if file.stem in logged or ends_in_digest(file.stem))
    return _not_needed(files, plan)


def unneeded_models(plan: Plan) -> list[Path]:
    """Those with a name that a run gives. In 1.0.0, that began with the dataset's."""
    datasets = "|".join(re.escape(f"{readable(name)}-") for name in plan.study.datasets)
    solvers = "|".join(get_args(SolverName))
    label = rf"({datasets})?(all|\d+)-.+-({solvers})|blend"
    ours = re.compile(rf"({label})-[0-9a-f]{{{DIGEST_LENGTH}}}")
    pattern = plan.paths.outputs["fit"]["model"]
    names = filter(ours.fullmatch, names_on_disk(pattern))
    return _not_needed((Path(pattern.replace(NODE, name)) for name in names), plan)


def _not_needed(files: Iterable[Path], plan: Plan) -> list[Path]:
    needed = set(map(os.path.realpath, [*plan.files, *locations_read(plan.study)]))
    return sorted(file for file in files if file.is_file() and os.path.realpath(file) not in needed)
