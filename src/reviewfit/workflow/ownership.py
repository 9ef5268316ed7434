"""Whose files are in an output folder: what a run must not replace, and what it left behind."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from reviewfit.config.grid import StudyConfig
from reviewfit.errors import UserError
from reviewfit.files import read_log
from reviewfit.paths import SAMPLE, is_url, split_members, would_read
from reviewfit.workflow.nodes import FIGURE_KINDS, OUTPUTS, Node, is_stored
from reviewfit.workflow.survey import places_read

_CURE = "Choose another `output` (`-o` on the command line)"
_MOST_NAMED = 5


def refuse_harm(study: StudyConfig, nodes: Collection[Node]) -> None:
    """Raise if the study would replace an input or a stranger's file, or read its own output."""
    written = [Path(path) for node in nodes for path in (*node.outputs.values(), node.log)]
    folders = {folder: folder.resolve() for folder in {path.parent for path in written}}
    for folder in {above for own in folders for above in (own, *own.parents)}:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, where the study needs a folder. {_CURE}.")
    named = [Path(path) for node in nodes for path in (*node.presented, node.log)]
    present = [path for path in named if os.path.lexists(path)]
    for place in places_read(study):
        if place != SAMPLE and not is_url(place):
            _refuse_replacing(Path(split_members(place)[0]).expanduser(), present)
            reads = would_read(place)
            if path := next((p for p in written if reads(folders[p.parent] / p.name)), None):
                raise UserError(
                    f"{place} takes in {path}, which is the study's own `output` and would be read "
                    f"as reviews. {_CURE}, or name the files more closely."
                )
    if present and not is_ours(Path(study.output)):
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
    versions = read_log(output / "provenance.json").get("versions")
    if isinstance(versions, dict) and "reviewfit" in versions:
        return True
    patterns = (pattern for rule in OUTPUTS for pattern in (f"{rule}.log", f"{rule}/*.log"))
    return any(_is_receipt(log) for own in patterns for log in (output / "logs").glob(own))


def _is_receipt(log: Path) -> bool:
    keys = read_log(log).keys()
    return keys >= {"peak_memory_mb", "sizes"} or keys in ({"error"}, {"traceback"})


def left_over(output: str, planned: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    """By rule, the tables, figures, term lists and profiles of nodes that are not `planned`.

    The user may keep files of their own beside them. Ours have a log, or come in all their formats.
    """
    files: dict[str, list[str]] = {}
    for rule in OUTPUTS:
        for name in sorted(set(_names_on_disk(Path(output), rule))):
            node = Node(rule, name, output, {}, {})
            present = [path for path in node.presented if os.path.isfile(path)]
            whole = present == node.presented and (rule != "figures" or _names_a_figure(name))
            if (rule, name) not in planned and (whole or _is_receipt(Path(node.log))):
                files.setdefault(rule, []).extend(present)
    return files


def _names_on_disk(output: Path, rule: str) -> Iterator[str]:
    for pattern in OUTPUTS[rule].values():
        if "{node}" in pattern and not is_stored(pattern):
            suffix = pattern.partition("{node}")[2]
            for path in output.glob(pattern.replace("{node}", "*")):
                yield path.name.removesuffix(suffix)


def _names_a_figure(name: str) -> bool:
    return name.rpartition("-")[2] in FIGURE_KINDS
