"""Refusing a study that would replace the user's files or read its own output."""

import json
import os
from contextlib import suppress
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.paths import SAMPLE, is_url, split_members, would_read
from reviewfit.workflow.folder.paths import PROVENANCE, Plan
from reviewfit.workflow.folder.receipts import read_receipt
from reviewfit.workflow.plan.survey import locations_read
from reviewfit.workflow.plan.table import STAGES

_ADVICE = "Choose another `output` (`-o` on the command line)"
_MOST_NAMED = 5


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
