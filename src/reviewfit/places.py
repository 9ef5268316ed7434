"""What a dataset's `path` names on disk. Standard library only, because the plan uses it."""

import glob
import os
from pathlib import Path

from reviewfit.errors import UserError, suggestion

SAMPLE = "builtin:sample"


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def split_members(place: str) -> tuple[str, str | None]:
    """`archive::glob` as the archive and the pattern for its members; None means every member."""
    head, separator, pattern = place.rpartition("::")
    in_ipv6_host = is_url(place) and head.count("[") > head.count("]")
    if not separator or in_ipv6_host or os.path.exists(place):
        return place, None
    return head, pattern


def short_name(place: str) -> str:
    """The name of the file, folder or archive, without its suffixes."""
    return Path(split_members(place)[0].removeprefix("builtin:")).name.partition(".")[0][:32]


def locate(place: str) -> list[Path]:
    """The files that a local file, folder or glob names, in a fixed order, without hidden ones."""
    name = os.path.expanduser(split_members(place)[0])
    matches = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    if not matches:
        folder = Path(name).parent
        beside = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
        raise UserError(f"There is no file at {name}.{suggestion(Path(name).name, beside)}")
    files = [file for match in matches for file in _files_under(Path(match))]
    if not files:
        raise UserError(f"The folder {name} holds no files.")
    if odd := next((file for file in files if not file.is_file()), None):
        raise UserError(f"{odd} is a pipe, a device or a broken link. `path` needs a saved file.")
    return list(dict.fromkeys(files))


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    return [file for entry in entries for file in _files_under(entry)]
