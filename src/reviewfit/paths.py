"""Find the files that a dataset's `path` names. The plan uses this, so it must load no numpy."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from reviewfit.errors import UserError, suggestion

SAMPLE = "builtin:sample"

_Parts = tuple[str, ...]


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def is_literal(path: str) -> bool:
    """Return True if the path has no {wildcards} or <pathvars>, which Snakemake would fill in."""
    return not re.search(r"[{}]|<[a-z][a-z0-9_]*>", path)


def split_members(location: str) -> tuple[str, str | None]:
    """Split `archive::glob` into the archive and a pattern. None means every member."""
    head, separator, pattern = location.rpartition("::")
    in_ipv6_host = is_url(location) and head.count("[") > head.count("]")
    in_password = is_url(location) and head.count("/") == 2 and re.match("[^/]*@", pattern)
    if not separator or in_ipv6_host or in_password or os.path.exists(location):
        return location, None
    return head, pattern


def short_name(location: str) -> str:
    """Return the name of the file, folder or archive, without its suffixes."""
    return Path(split_members(location)[0].removeprefix("builtin:")).name.partition(".")[0][:32]


def locate(location: str) -> list[Path]:
    """Return the files of a local path or glob in a fixed order, without hidden files."""
    name = os.path.expanduser(split_members(location)[0])
    matches = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    if not matches:
        folder = Path(name).parent
        siblings = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        raise UserError(f"There is no file at {name}.{suggestion(Path(name).name, siblings)}")
    files = [file for match in matches for file in _files_under(Path(match))]
    if not files:
        raise UserError(f"The folder {name} holds no files.")
    if bad := next((file for file in files if not file.is_file()), None):
        raise UserError(f"{bad} is a pipe, a device or a broken link. `path` needs a saved file.")
    return list(dict.fromkeys(files))


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    return [file for entry in entries for file in _files_under(entry)]


def would_read(location: str) -> Callable[[Path], bool]:
    """Return a test of whether `locate` would find a file at a resolved path, if it existed."""
    name = os.path.expanduser(split_members(location)[0])
    parts = Path(name).parts
    literal = os.path.exists(name)
    fixed = list(takewhile(lambda part: literal or not glob.has_magic(part), parts))
    base, pattern = Path(*fixed), parts[len(fixed) :]
    starts = {(base.resolve().parts, pattern), *_linked_folders(base, (*pattern, "**"))}
    return lambda file: any(
        file.parts[: len(start)] == start and _matches(file.parts[len(start) :], rest)
        for start, rest in starts
    )


def _linked_folders(base: Path, pattern: _Parts) -> Iterator[tuple[_Parts, _Parts]]:
    """Yield the target of each linked folder that a glob enters, and the rest of the glob."""
    for depth, part in enumerate(pattern):
        folders = os.path.join(glob.escape(str(base)), *pattern[: depth + 1], "")
        for folder in map(Path, glob.glob(folders, recursive=True)):
            if folder.is_symlink():
                yield folder.resolve().parts, pattern[depth if part == "**" else depth + 1 :]


def _matches(parts: _Parts, pattern: _Parts) -> bool:
    """Return True if a glob matches a path or a folder above it. Wildcards skip hidden names."""
    if not pattern:
        return not any(part.startswith(".") for part in parts)
    if pattern[0] == "**" and _matches(parts, pattern[1:]):
        return True
    if not parts or (parts[0].startswith(".") and not pattern[0].startswith(".")):
        return False
    rest = pattern if pattern[0] == "**" else pattern[1:]
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], rest)
