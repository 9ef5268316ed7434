"""From a dataset's locations to the open files that one shard reads, in order."""

import fnmatch
import glob
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, suggestion
from reviewfit.io.layouts import REVIEW_FILE, is_hidden, left_out, supplied_parts
from reviewfit.io.limits import MAX_RECORD, too_long
from reviewfit.io.rows import NO_PART, TRAIN
from reviewfit.io.sample import sample_csv
from reviewfit.io.streams import archive_kind, decompressed, members, opened, reporting_damage
from reviewfit.paths import SAMPLE, locate, split_members


@dataclass(frozen=True)
class Input:
    """A file or an archive's member. Its stream is open until the next one is asked for."""

    name: str
    stream: IO[bytes]
    part: int = NO_PART
    path: Path | None = None  # if the stream is just this file's bytes
    span: tuple[int, int] | None = None  # the shard's bytes, if they are not the whole file

    @property
    def starts_here(self) -> bool:
        return self.span is None or self.span[0] == 0


@dataclass(frozen=True)
class _File:
    path: Path | None  # None is the built-in sample
    pattern: str | None


def inputs(source: Source, shard: int, shards: int, skipped: dict[str, str]) -> Iterator[Input]:
    """The files are laid end to end, and a shard takes an equal stretch of their bytes.

    Files that are left out are entered in `skipped`, with the reason.
    """
    files = _files(source, skipped)
    parts = supplied_parts([file.path.as_posix() for file in files if file.path])
    sizes = [max(1, file.path.stat().st_size) if file.path else 1 for file in files]
    start, end = (sum(sizes) * edge // shards for edge in (shard, shard + 1))
    for file, size in zip(files, sizes, strict=True):
        span = (max(start, 0), min(end, size))
        start, end = start - size, end - size
        if span[0] >= span[1]:
            continue
        if file.path is None:
            yield Input(SAMPLE, io.BytesIO(sample_csv()))
            continue
        name = file.path.as_posix()
        part = _part(name, parts, NO_PART)
        with reporting_damage(name):
            kind = None if REVIEW_FILE.search(name) else archive_kind(file.path)
            if kind is None and file.pattern is not None:
                raise UserError(f"{name} is not a zip or tar archive: remove `::{file.pattern}`.")
            if kind is None:
                with opened(file.path) as (stream, plain):
                    if plain or span[0] == 0:
                        cut = span if plain and span != (0, size) else None
                        yield Input(name, stream, part, file.path if plain else None, cut)
            elif span[0] == 0:
                yield from _members(file.path, kind, file.pattern, part, skipped)


def _files(source: Source, skipped: dict[str, str]) -> list[_File]:
    joined = {path.resolve() for path in locate(source.join.path)} if source.join else set()
    files: dict[tuple[Path | None, str | None], _File] = {}  # a file named twice is read once
    for location in source.path:
        if location == SAMPLE:
            files[None, None] = _File(None, None)
            continue
        paths, pattern = locate(location), split_members(location)[1]
        unread = left_out([path.as_posix() for path in paths])
        for path in paths:
            real = path.resolve()
            if len(paths) > 1 and real in joined and pattern is None:
                unread[path.as_posix()] = "the table to join"
            if path.as_posix() not in unread:
                files.setdefault((real, pattern), _File(path, pattern))
        if len(unread) == len(paths):
            raise UserError(f"{location} holds no file of reviews, only {_some(list(unread))}.")
        skipped.update(unread)
    return list(files.values())


def _part(name: str, parts: dict[str, int], otherwise: int) -> int:
    """Beside a train and a test file, a file that names no part holds more training rows."""
    return max(parts[name], TRAIN) if parts else otherwise


def _members(
    path: Path, kind: str, pattern: str | None, part: int, skipped: dict[str, str]
) -> Iterator[Input]:
    # Listing a compressed tar takes a pass of its own, which one member named in full can spare.
    single = bool(pattern) and not glob.has_magic(pattern or "") and "." in Path(pattern or "").name
    names = [] if single else list(_listing(path, kind, pattern))
    unread = left_out(names)
    skipped.update({f"{path}::{name}": reason for name, reason in unread.items()})
    parts = supplied_parts([name for name in names if name not in unread])
    others: list[str] = []
    found = False
    for name, open_member in members(path, kind):
        if _matches(name, pattern) and name not in unread:
            found = True
            stream = open_member() if REVIEW_FILE.search(name) else decompressed(open_member())
            yield Input(f"{path}::{name}", stream, _part(name, parts, part))
        elif len(others) < 1000:
            others.append(name)
    if not found:
        wanted = f"nothing that matches `{pattern}`" if pattern else "no file of reviews"
        held = f" It holds {_some(others)}." if others else ""
        raise UserError(
            f"The archive {path} has {wanted}.{held}{suggestion(pattern or '', others)}"
        )


def _listing(path: Path, kind: str, pattern: str | None) -> Iterator[str]:
    for name, open_member in members(path, kind):
        if _matches(name, pattern):
            if kind == "tar" and not REVIEW_FILE.search(name):
                _refuse_endless_line(open_member(), f"{path}::{name}")
            yield name


def _refuse_endless_line(stream: IO[bytes], name: str) -> None:
    """Listing a tar unpacks all of it, which would put this refusal off for a long time."""
    for number in range(1, 5):
        line = stream.readline(MAX_RECORD)
        if line[:100].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t").startswith((b"[", b"{", b"<")):
            return  # a JSON or XML document may well be one line
        if len(line) == MAX_RECORD and b"\r" not in line:
            raise too_long(name, number)


def _matches(name: str, pattern: str | None) -> bool:
    """A pattern names members, or folders of them, from the archive's root or any folder."""
    if is_hidden(name):
        return False
    if not pattern:
        return True
    pattern = pattern.removeprefix("./").strip("/").replace("**/", "*")
    return f"/{pattern}/" in f"/{name}/" or fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
