"""Open the files that one shard of a dataset reads, in order."""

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
from reviewfit.io.limits import MAX_RECORD, too_long
from reviewfit.io.path_info import RATED_FILE, PathInfo, describe_paths, files_to_skip
from reviewfit.io.sample import sample_csv
from reviewfit.io.streams import catch_damage, decompress, is_tar, is_workbook, is_zip, iter_members
from reviewfit.paths import SAMPLE, locate, split_members

_HIDDEN = re.compile(r"(?<![^/])(?:\.[^/.][^/]*|__MACOSX)")


def open_inputs(
    source: Source, shard: int = 0, shards: int = 1, skipped: dict[str, str] | None = None
) -> Iterator[InputFile]:
    """Yield the shard's files, and record in `skipped` why any others are left out.

    A file stays open until the next is requested. A folder with one review per file is one input.
    """
    skipped = {} if skipped is None else skipped
    opened = _open_shard(source, shard, shards, skipped)
    for (folder, info), files in groupby(opened, lambda file: (dirname(file.name), file.path_info)):
        if info.one_review:
            yield InputFile(folder, decompress(io.BytesIO(), folder)[0], None, info, reviews=files)
            continue
        for file in files:
            if file.complete and not file.raw.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
                skipped[file.name] = "empty"
            else:
                yield file


def _open_shard(
    source: Source, shard: int, shards: int, skipped: dict[str, str]
) -> Iterator[InputFile]:
    """Yield the files that overlap the shard, which is an equal share of all the files' bytes."""
    files = _list_files(source, skipped)
    infos = describe_paths([name for name, _ in files], source, PathInfo())
    sizes = [1 if name == SAMPLE else max(1, Path(name).stat().st_size) for name, _ in files]
    start, end = (sum(sizes) * edge // shards for edge in (shard, shard + 1))
    for (name, pattern), size in zip(files, sizes, strict=True):
        span, info, path = (max(start, 0), min(end, size)), infos[name], Path(name)
        start, end = start - size, end - size
        if span[0] >= span[1]:
            continue
        file = io.BufferedReader(io.BytesIO(sample_csv())) if name == SAMPLE else path.open("rb")
        with file, catch_damage(name):
            stream, plain = (file, False) if info.one_review else decompress(file, name)
            zipped = plain and is_zip(stream.peek()) and not is_workbook(path, name)
            if zipped or is_tar(stream.peek()):
                if span[0] == 0:
                    yield from _open_members(path, pattern, source, info, skipped)
            elif pattern is not None:
                raise UserError(f"{name} is not a zip or tar archive: remove `::{pattern}`.")
            elif plain:
                partial_span = None if span == (0, size) else span
                yield InputFile(name, stream, source.encoding, info, path, partial_span)
            elif span[0] == 0:
                yield InputFile(name, stream, source.encoding, info)


def _list_files(source: Source, skipped: dict[str, str]) -> list[tuple[str, str | None]]:
    """Return each file's name and the pattern for its members. A repeated file is listed once."""
    joined = {path.resolve() for path in locate(source.join.path)} if source.join else set()
    files: dict[tuple[Path, str | None], tuple[str, str | None]] = {}
    for location in source.path:
        paths = [Path(SAMPLE)] if location == SAMPLE else locate(location)
        unread = files_to_skip([path.as_posix() for path in paths])
        pattern = split_members(location)[1]
        for path in paths:
            name, real = path.as_posix(), path.resolve()
            if len(paths) > 1 and real in joined and pattern is None:
                unread[name] = "the table to join"
            if name not in unread:
                files.setdefault((real, pattern), (name, pattern))
        if len(unread) == len(paths):
            raise UserError(f"{location} holds no file of reviews, only {_shorten(list(unread))}.")
        skipped.update(unread)
    return list(files.values())


def _open_members(
    path: Path, pattern: str | None, source: Source, archive: PathInfo, skipped: dict[str, str]
) -> Iterator[InputFile]:
    infos: dict[str, PathInfo] | None = None
    unused: list[str] = []
    for name, stream in iter_members(path):
        if infos is None and _matches(name, pattern):
            # Listing a compressed tar takes an extra pass, which an exact name avoids.
            names = [name] if name == pattern else list(_list_members(path, pattern))
            unread = files_to_skip(names)
            skipped.update({f"{path}::{name}": reason for name, reason in unread.items()})
            infos = describe_paths([name for name in names if name not in unread], source, archive)
        if infos and name in infos:
            with catch_damage(full_name := f"{path}::{name}"):
                content = stream if infos[name].one_review else decompress(stream, full_name)[0]
                yield InputFile(full_name, content, source.encoding, infos[name])
        elif len(unused) < 1000:
            unused.append(name)
    if not infos:
        problem = f"nothing that matches `{pattern}`" if pattern else "no file of reviews"
        hint = suggestion(pattern or "", unused)
        contents = f" It holds {_shorten(unused)}.{hint}" if unused else ""
        raise UserError(f"The archive {path} has {problem}.{contents}")


def _list_members(path: Path, pattern: str | None) -> Iterator[str]:
    """Yield the matching names. Listing a tar unpacks all of it, so refuse endless lines early."""
    for name, stream in iter_members(path):
        if _matches(name, pattern):
            if isinstance(stream, io.BufferedReader) and not RATED_FILE.search(name):
                start = InputFile(name, decompress(stream, str(path))[0], None, PathInfo()).raw
                document = re.match(rb"\W{,99}[\[{<]", start)  # JSON or XML may be one long line
                if not document and len(start) - max(map(start.rfind, b"\n\r")) > MAX_RECORD / 2:
                    raise too_long(f"{path}::{name}", start.count(b"\n") + 1)
            yield name


def _matches(name: str, pattern: str | None) -> bool:
    """Return True if the pattern matches the member or one of its folders, at any depth.

    A hidden file or folder matches only if the pattern contains its exact name.
    """
    pattern = (pattern or "").removeprefix("./").strip("/").replace("**/", "*")
    if any(hidden not in pattern.split("/") for hidden in _HIDDEN.findall(name)):
        return False
    is_literal_match = not pattern or f"/{pattern}/" in f"/{name}/"
    return is_literal_match or fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def _shorten(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
