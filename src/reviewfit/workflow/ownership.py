"""Whose files are in an output folder: what a run must not replace, and what it left behind."""

import glob
import json
import os
from contextlib import suppress
from pathlib import Path

from reviewfit.config.choices import FIGURE_FORMATS
from reviewfit.config.theme_lists import is_edited
from reviewfit.errors import UserError
from reviewfit.paths import SAMPLE, is_url, split_members, would_read
from reviewfit.workflow.code import RULES
from reviewfit.workflow.nodes import FIGURE_KINDS
from reviewfit.workflow.outputs import NODE, Plan
from reviewfit.workflow.receipts import read_receipt
from reviewfit.workflow.survey import locations_read

_CURE = "Choose another `output` (`-o` on the command line)"
_MOST_NAMED = 5
_LATER_FORMATS = (".pdf", ".parquet", "-positive.tex", "-negative.tex")  # 1.0.0 wrote none of these


def refuse_harm(plan: Plan) -> None:
    """Raise if the study would replace an input or a stranger's file, or read its own output."""
    written, paths = list(map(Path, plan.files)), plan.paths
    folders = {folder: folder.resolve() for folder in {path.parent for path in written}}
    for folder in {above for own in folders for above in (own, *own.parents)}:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, where the study needs a folder. {_CURE}.")
    named = [Path(f) for key in plan.nodes for f in (*paths.presented(*key), paths.log(*key))]
    present = [path for path in named if os.path.lexists(path)]
    for location in locations_read(plan.study):
        if location != SAMPLE and not is_url(location):
            _refuse_replacing(Path(split_members(location)[0]).expanduser(), present)
            reads = would_read(location)
            if path := next((p for p in written if reads(folders[p.parent] / p.name)), None):
                raise UserError(
                    f"{location} takes in {path}, which is the study's own `output` and would be "
                    f"read as reviews. {_CURE}, or name the files more closely."
                )
    if present and not is_ours(Path(paths.folder)):
        raise strangers(present)


def _refuse_replacing(file: Path, outputs: list[Path]) -> None:
    for output in outputs:
        if file.exists() and output.exists() and output.samefile(file):
            raise UserError(
                f"{file} is an input, and the study's own {output.name} would replace it. {_CURE}, "
                "or rename the file."
            )


def strangers(files: list[Path]) -> UserError:
    more = f" and {len(files) - _MOST_NAMED:,} more" if len(files) > _MOST_NAMED else ""
    return UserError(
        f"The study would replace {', '.join(map(str, files[:_MOST_NAMED]))}{more}, and the folder "
        f"has no provenance.json or logs to show that reviewfit wrote there. {_CURE}, or move "
        "what is in the way."
    )


def is_ours(output: Path) -> bool:
    """Whether some release of reviewfit has written to the folder."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if "reviewfit" in json.loads((output / "provenance.json").read_bytes())["versions"]:
            return True
    patterns = (pattern for rule in RULES for pattern in (f"{rule}.log", f"{rule}/*.log"))
    return any(read_receipt(log) for own in patterns for log in (output / "logs").glob(own))


def left_over(plan: Plan) -> dict[str, list[str]]:
    """By rule, the tables, figures, term lists, exports and profiles that the plan does not make.

    The user may keep files of their own beside them. Ours have a log, or come in all the formats
    that every release has written.
    """
    files: dict[str, list[str]] = {}
    for rule in RULES:
        patterns = _in_every_format(plan.paths.presented(rule, NODE))
        for name in sorted({name for pattern in patterns for name in names_on_disk(pattern)}):
            possible = [pattern.replace(NODE, name) for pattern in patterns]
            made = plan.paths.presented(rule, name) if (rule, name) in plan.nodes else []
            present = [path for path in possible if path not in made and os.path.isfile(path)]
            if rule == "draft":
                present = [path for path in present if _is_spare_draft(Path(path), plan)]
            usual = [path for path in possible if not path.endswith(_LATER_FORMATS)]
            whole = usual and set(usual) <= set(present)
            whole = whole and (rule != "figures" or _names_a_figure(name))
            whole = whole and rule != "theme_table"  # one file alone may be anyone's
            if present and (whole or read_receipt(plan.paths.log(rule, name))):
                files.setdefault(rule, []).extend(sorted(present))
    return files


def _is_spare_draft(path: Path, plan: Plan) -> bool:
    named = map(os.path.realpath, locations_read(plan.study))
    return not is_edited(path) and os.path.realpath(path) not in named


def _in_every_format(patterns: list[str]) -> list[str]:
    """A figure may be left from a config with other `formats`."""
    split = [pattern.rpartition(".") for pattern in patterns]
    images = [stem for stem, _, suffix in split if suffix in FIGURE_FORMATS]
    others = (f"{stem}.{format}" for stem in images for format in FIGURE_FORMATS)
    return list(dict.fromkeys([*patterns, *others]))


def names_on_disk(pattern: str) -> list[str]:
    """The values of the wildcard for which there is a file."""
    before, wildcard, after = pattern.partition(NODE)
    paths = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}") if wildcard else []
    return [path.removeprefix(before).removesuffix(after) for path in paths]


def _names_a_figure(name: str) -> bool:
    return "-" in name and name.rpartition("-")[2] in FIGURE_KINDS
