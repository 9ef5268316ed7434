"""A digest of the code that a stage runs, so that an edit reruns the stages it can affect."""

import functools
import hashlib
import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_IMPORT = re.compile(r"from reviewfit((?:\.\w+)+) import (\([^)]*|.*)")
_DATA_SUFFIXES = {".html", ".css", ".js"}


@functools.cache
def code_digest(rule: str) -> str:
    digest = hashlib.sha256()
    for file in sorted(files_used(rule)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def files_used(rule: str) -> set[Path]:
    """The stage's module, the modules that it names, theirs, and their templates."""
    used, waiting = set(), [PACKAGE / "workflow/stages" / f"{rule}.py"]
    while waiting:
        file = waiting.pop()
        if file not in used:
            used.add(file)
            waiting += _named_in(file) if file.suffix == ".py" else []
    return used


@functools.cache
def _named_in(file: Path) -> list[Path]:
    source, named = file.read_text(encoding="utf-8"), []
    for dotted, names in _IMPORT.findall(source):
        path = PACKAGE.joinpath(*dotted.split("."))
        named += [path.with_suffix(".py"), *(path / f"{n}.py" for n in re.findall(r"\w+", names))]
    if "PackageLoader" in source:
        named += [path for path in file.parent.rglob("*") if path.suffix in _DATA_SUFFIXES]
    return [path for path in named if path.is_file()]
