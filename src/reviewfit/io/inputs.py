"""From a dataset's locations to the open files that one shard reads, in order."""

import fnmatch
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from posixpath import dirname

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, suggestion
from reviewfit.io.input_file import InputFile
from reviewfit.io.layouts import RATED_FILE, Naming, left_out, namings
from reviewfit.io.limits import MAX_RECORD, too_long
from reviewfit.io.sample import sample_csv
from reviewfit.io.streams import is_tar, is_workbook, is_zip, members, reporting_damage, unpacked
from reviewfit.paths import SAMPLE, locate, split_members

_HIDDEN = re.compile(r"(?<![^/])(?:\.[^/.][^/]*|__MACOSX)")


def inputs(given: Source, shard: int, shards: int, skipped: dict[str, str]) -> Iterator[InputFile]:
    """Each is open until the next is asked for. A folder with a file for each review is one input.

    Files that are left out are entered in `skipped`, with the reason.
    """
    opened = _opened(given, shard, shards, skipped)
    for (folder, naming), files in groupby(opened, lambda file: (dirname(file.name), file.naming)):
        if naming.one_review:
            yield InputFile(folder, unpacked(io.BytesIO(), folder)[0], None, naming, reviews=files)
            continue
        for file in files:
            if file.complete and not file.raw.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
                skipped[file.name] = "empty"
            else:
                yield file


def _opened(given: Source, shard: int, shards: int, skipped: dict[str, str]) -> Iterator[InputFile]:
    """The files are laid end to end, and a shard takes an equal stretch of their bytes."""
    files = _files(given, skipped)
    named = namings([name for name, _ in files], given, Naming())
    sizes = [1 if name == SAMPLE else max(1, Path(name).stat().st_size) for name, _ in files]
    start, end = (sum(sizes) * edge // shards for edge in (shard, shard + 1))
    for (name, pattern), size in zip(files, sizes, strict=True):
        span, naming, path = (max(start, 0), min(end, size)), named[name], Path(name)
        start, end = start - size, end - size
        if span[0] >= span[1]:
            continue
        file = io.BufferedReader(io.BytesIO(sample_csv())) if name == SAMPLE else path.open("rb")
        with file, reporting_damage(name):
            stream, plain = (file, False) if naming.one_review else unpacked(file, name)
            zipped = plain and is_zip(stream.peek()) and not is_workbook(path, name)
            if zipped or is_tar(stream.peek()):
                yield from _members(path, pattern, given, naming, skipped) if span[0] == 0 else ()
            elif pattern is not None:
                raise UserError(f"{name} is not a zip or tar archive: remove `::{pattern}`.")
            elif plain:
                cut = None if span == (0, size) else span
                yield InputFile(name, stream, given.encoding, naming, path, cut)
            elif span[0] == 0:
                yield InputFile(name, stream, given.encoding, naming)


def _files(given: Source, skipped: dict[str, str]) -> list[tuple[str, str | None]]:
    """Each file's name, and the pattern for its members. A file named twice is read once."""
    joined = {path.resolve() for path in locate(given.join.path)} if given.join else set()
    files: dict[tuple[Path, str | None], tuple[str, str | None]] = {}
    for location in given.path:
        paths = [Path(SAMPLE)] if location == SAMPLE else locate(location)
        unread, pattern = left_out([path.as_posix() for path in paths]), split_members(location)[1]
        for path in paths:
            name, real = path.as_posix(), path.resolve()
            if len(paths) > 1 and real in joined and pattern is None:
                unread[name] = "the table to join"
            if name not in unread:
                files.setdefault((real, pattern), (name, pattern))
        if len(unread) == len(paths):
            raise UserError(f"{location} holds no file of reviews, only {_some(list(unread))}.")
        skipped.update(unread)
    return list(files.values())


def _members(
    path: Path, pattern: str | None, given: Source, archive: Naming, skipped: dict[str, str]
) -> Iterator[InputFile]:
    named: dict[str, Naming] | None = None
    others: list[str] = []
    for name, stream in members(path):
        if named is None and _matches(name, pattern):
            # Listing a compressed tar takes a pass of its own, which a name in full spares.
            names = [name] if name == pattern else list(_listing(path, pattern))
            unread = left_out(names)
            skipped.update({f"{path}::{name}": reason for name, reason in unread.items()})
            named = namings([name for name in names if name not in unread], given, archive)
        if named and name in named:
            with reporting_damage(title := f"{path}::{name}"):
                content = stream if named[name].one_review else unpacked(stream, title)[0]
                yield InputFile(title, content, given.encoding, named[name])
        elif len(others) < 1000:
            others.append(name)
    if not named:
        wanted = f"nothing that matches `{pattern}`" if pattern else "no file of reviews"
        held = f" It holds {_some(others)}.{suggestion(pattern or '', others)}" if others else ""
        raise UserError(f"The archive {path} has {wanted}.{held}")


def _listing(path: Path, pattern: str | None) -> Iterator[str]:
    """Listing a tar unpacks all of it, so an endless line is refused on the way."""
    for name, stream in members(path):
        if _matches(name, pattern):
            if isinstance(stream, io.BufferedReader) and not RATED_FILE.search(name):
                start = InputFile(name, unpacked(stream, str(path))[0], None, Naming()).raw
                document = re.match(rb"\W{,99}[\[{<]", start)  # which may well be one line
                if not document and len(start) - max(map(start.rfind, b"\n\r")) > MAX_RECORD / 2:
                    raise too_long(f"{path}::{name}", start.count(b"\n") + 1)
            yield name


def _matches(name: str, pattern: str | None) -> bool:
    """A pattern names members, or folders of them, from the archive's root or any folder.

    A hidden name matches only a pattern that spells it out.
    """
    pattern = (pattern or "").removeprefix("./").strip("/").replace("**/", "*")
    if any(hidden not in pattern.split("/") for hidden in _HIDDEN.findall(name)):
        return False
    spelled = not pattern or f"/{pattern}/" in f"/{name}/"
    return spelled or fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
