"""Who may write to an output folder, and which of its files a run may replace or delete.

A file is left over if reviewfit wrote it, and the study no longer makes it.
"""

import fcntl
import glob
import json
import os
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import get_args

import psutil

from reviewfit.config.choices import FIGURE_FORMATS, SolverName
from reviewfit.config.theme_lists import is_edited
from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX
from reviewfit.paths import SAMPLE, is_url, split_members, would_read
from reviewfit.workflow.folder.paths import FRAMES, NODE, PROVENANCE, Plan, names_on_disk
from reviewfit.workflow.folder.reruns import read_receipt
from reviewfit.workflow.plan.nodes import DIGEST_LENGTH, file_label
from reviewfit.workflow.plan.survey import locations_read
from reviewfit.workflow.plan.table import STAGES

_ADVICE = "Choose another `output` (`-o` on the command line)"
_MOST_NAMED = 5
_DIGEST = re.compile(f"(^|-)[0-9a-f]{{{DIGEST_LENGTH}}}$")  # at the end of a node's name


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The lock of a run that was killed blocks nobody."""
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = stack.enter_context((output / ".lock").open("a"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(_busy_message(output)) from None
        except OSError:  # some network file systems do not support flock
            stack.enter_context(_locked_by_marker(output))
        yield


@contextmanager
def _locked_by_marker(output: Path) -> Iterator[None]:
    """Lock the folder by creating a file that names this host and process."""
    marker, host = output / ".lock-owner", socket.gethostname()
    with suppress(FileNotFoundError, ValueError):
        owner_host, owner = marker.read_text().split()
        if owner_host == host and not psutil.pid_exists(int(owner)):
            marker.unlink()
    try:
        with marker.open("x") as file:
            file.write(f"{host} {os.getpid()}\n")
    except FileExistsError:
        raise UserError(f"{_busy_message(output)} If it has ended, delete {marker}.") from None
    try:
        yield
    finally:
        marker.unlink(missing_ok=True)


def _busy_message(output: Path) -> str:
    return f"Another run is writing to {output}. Wait for it to end, or choose another `output`."


def refuse_harm(plan: Plan) -> None:
    """Raise a UserError if the study would replace a file of the user's, or read its output."""
    written, paths = list(map(Path, plan.files)), plan.paths
    resolved = {folder: folder.resolve() for folder in {path.parent for path in written}}
    for folder in {ancestor for inner in resolved for ancestor in (inner, *inner.parents)}:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, where the study needs a folder. {_ADVICE}.")
    visible = [path for key in plan.nodes for path in (*paths.for_people(*key), paths.log(*key))]
    existing = [Path(path) for path in visible if os.path.lexists(path)]
    for location in locations_read(plan.study):
        if location != SAMPLE and not is_url(location):
            _refuse_replacing(Path(split_members(location)[0]).expanduser(), existing)
            is_read = would_read(location)
            if path := next((p for p in written if is_read(resolved[p.parent] / p.name)), None):
                raise UserError(
                    f"{location} takes in {path}, which is the study's own `output` and would be "
                    f"read as reviews. {_ADVICE}, or name the files more closely."
                )
    if existing and not is_results_folder(Path(paths.folder)):
        raise foreign_files_error(existing)


def _refuse_replacing(file: Path, outputs: list[Path]) -> None:
    for output in outputs:
        if file.exists() and output.exists() and output.samefile(file):
            raise UserError(
                f"{file} is an input, and the study's own {output.name} would replace it. "
                f"{_ADVICE}, or rename the file."
            )


def foreign_files_error(files: list[Path]) -> UserError:
    more = f" and {len(files) - _MOST_NAMED:,} more" if len(files) > _MOST_NAMED else ""
    return UserError(
        f"The study would replace {', '.join(map(str, files[:_MOST_NAMED]))}{more}, and the folder "
        f"has no provenance.json or logs to show that reviewfit wrote there. {_ADVICE}, or move "
        "what is in the way."
    )


def is_results_folder(folder: Path) -> bool:
    """Return True if any release of reviewfit has written to the folder."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if "reviewfit" in json.loads((folder / PROVENANCE).read_bytes())["versions"]:
            return True
    patterns = (pattern for rule in STAGES for pattern in (f"{rule}.log", f"{rule}/*.log"))
    return any(read_receipt(log) for pattern in patterns for log in (folder / "logs").glob(pattern))


def remove_partial_files(plan: Plan) -> None:
    """Delete the temporary files that `files.atomic` left in jobs that were killed."""
    outputs = [pattern for by_name in plan.paths.outputs.values() for pattern in by_name.values()]
    for pattern in map(Path, [*outputs, *plan.paths.logs.values()]):
        name = glob.escape(pattern.name).replace(NODE, "*")
        for partial in pattern.parent.glob(f".{name}.[0-9]*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)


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
        files += (file for file in internal if file.stem in logged or _DIGEST.search(file.stem))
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
