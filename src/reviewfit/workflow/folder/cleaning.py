"""Finding left-over files: those that reviewfit wrote, and that the study no longer makes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from reviewfit.config.choices import FIGURE_FORMATS, SolverName
from reviewfit.config.theme_lists import is_edited
from reviewfit.workflow.folder.paths import FRAMES, NODE, Plan, names_on_disk
from reviewfit.workflow.folder.receipts import read_receipt
from reviewfit.workflow.plan.nodes import DIGEST_LENGTH, ends_in_digest, file_label
from reviewfit.workflow.plan.survey import locations_read
from reviewfit.workflow.plan.table import STAGES


def left_over(plan: Plan) -> dict[str, list[str]]:
    """Return the left-over tables, figures and other files for people, by rule.

    The user may keep their own files in these folders, so only those with a receipt count.
    """
    files: dict[str, list[str]] = {}
    for rule in STAGES:
        patterns = _in_every_figure_format(plan.paths.for_people(rule, NODE))
        for name in _logged_names(plan, rule) if patterns else ():
            possible = [pattern.replace(NODE, name) for pattern in patterns]
            planned = plan.paths.for_people(rule, name) if (rule, name) in plan.nodes else []
            unplanned = [path for path in possible if path not in planned and os.path.isfile(path)]
            if rule == "draft":
                unplanned = _not_needed((p for p in unplanned if not is_edited(Path(p))), plan)
            if unplanned:
                files.setdefault(rule, []).extend(sorted(unplanned))
    return files


def _logged_names(plan: Plan, rule: str) -> list[str]:
    """Return the names of the rule's nodes, of any earlier run, that have a receipt."""
    names = sorted(names_on_disk(plan.paths.logs[rule]))
    return [name for name in names if read_receipt(plan.paths.log(rule, name))]


def _in_every_figure_format(patterns: list[str]) -> list[str]:
    """Add the formats that an earlier config may have chosen for a figure."""
    split = [pattern.rpartition(".") for pattern in patterns]
    figures = [stem for stem, _, suffix in split if suffix in FIGURE_FORMATS]
    others = (f"{stem}.{format}" for stem in figures for format in FIGURE_FORMATS)
    return list(dict.fromkeys([*patterns, *others]))


def unneeded_files(plan: Plan) -> list[Path]:
    """Return all left-over files except models."""
    paths, nodes = plan.paths, Path(plan.paths.folder, "nodes")
    files = [Path(file) for of_rule in left_over(plan).values() for file in of_rule]
    files += (nodes / FRAMES).glob("*/reviews.parquet")
    for rule in STAGES:
        logged = set(_logged_names(plan, rule))
        files += (Path(paths.log(rule, name)) for name in logged)
        internal = (nodes / rule).glob("*")
        files += (file for file in internal if file.stem in logged or ends_in_digest(file.stem))
    return list(map(Path, _not_needed(map(str, files), plan)))


def unneeded_models(plan: Plan) -> list[Path]:
    """Return the left-over models. A file with a name that no run gives is the user's."""
    # In release 1.0.0, a model's name began with that of its dataset.
    datasets = "|".join(re.escape(f"{file_label(name)}-") for name in plan.study.datasets)
    label = rf"({datasets})?(all|\d+|encoder)-.+-({'|'.join(get_args(SolverName))})|blend"
    model_name = re.compile(rf"({label})-[0-9a-f]{{{DIGEST_LENGTH}}}")
    pattern = plan.paths.outputs["fit"]["model"]
    names = filter(model_name.fullmatch, names_on_disk(pattern))
    return list(map(Path, _not_needed((pattern.replace(NODE, name) for name in names), plan)))


def _not_needed(files: Iterable[str], plan: Plan) -> list[str]:
    """Return the existing files that the study neither writes nor reads."""
    needed = set(map(os.path.realpath, [*plan.files, *locations_read(plan.study)]))
    return sorted(f for f in files if os.path.isfile(f) and os.path.realpath(f) not in needed)
