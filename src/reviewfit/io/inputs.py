"""Open the files that one shard of a dataset reads, in order, unpacking them as streams."""

import fnmatch
import io
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from posixpath import dirname
from typing import IO, Any

from xopen import xopen

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, suggestion
from reviewfit.io.input_file import MB, InputFile, catch_damage
from reviewfit.io.path_info import PathInfo, describe_paths, files_to_skip
from reviewfit.io.sample import sample_csv
from reviewfit.paths import SAMPLE, locate, split_members

_HIDDEN = re.compile(r"(?<![^/])(?:\.[^/.][^/]*|__MACOSX)")
# xopen would trust a file's suffix. zstd may start with a skippable frame.
_COMPRESSION = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9])|(?P<xz>\xfd7zXZ)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)"
)
_WORKBOOKS = ({"xl/workbook.xml"}, {"xl/workbook.bin"}, {"mimetype", "content.xml"})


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
            yield InputFile(folder, io.BytesIO(), None, info, reviews=files)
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
            stream = _decompress(file)
            zipped = stream is file and is_zip(file.peek()) and not is_workbook(path)
            if zipped or is_tar(stream.peek()):
                if span[0] == 0:
                    yield from _open_members(path, pattern, source, info, skipped)
            elif pattern is not None:
                raise UserError(f"{name} is not a zip or tar archive: remove `::{pattern}`.")
            elif stream is file and not info.one_review:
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
    for name, stream in _iter_members(path):
        if infos is None and _matches(name, pattern):
            # Listing a compressed tar takes an extra pass, which an exact name avoids.
            listed = [name] if name == pattern else [name for name, _ in _iter_members(path)]
            names = [name for name in listed if _matches(name, pattern)]
            unread = files_to_skip(names)
            skipped.update({f"{path}::{name}": reason for name, reason in unread.items()})
            infos = describe_paths([name for name in names if name not in unread], source, archive)
        if infos and name in infos:
            with catch_damage(full_name := f"{path}::{name}"):
                yield InputFile(full_name, _decompress(stream), source.encoding, infos[name])
        elif len(unused) < 1000:
            unused.append(name)
    if not infos:
        problem = f"nothing that matches `{pattern}`" if pattern else "no file of reviews"
        hint = suggestion(pattern or "", unused)
        contents = f" It holds {_shorten(unused)}.{hint}" if unused else ""
        raise UserError(f"The archive {path} has {problem}.{contents}")


def _iter_members(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each member's name and stream. Nothing is written to disk, and links are skipped."""
    with path.open("rb") as file:
        if is_zip(file.peek()):
            yield from _zip_members(path)
            return
        stream = _decompress(file)
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in filter(tarfile.TarInfo.isfile, archive):
                yield entry.name.removeprefix("./"), archive.extractfile(entry)
            # A complete archive ends with an empty header, but tarfile accepts a missing one too.
            if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
                raise EOFError("the archive has no end mark")
        while stream.read(MB):  # a checksum is verified only at the end of the stream
            pass


def _zip_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        try:
            for name in sorted(name for name in set(archive.namelist()) if not name.endswith("/")):
                yield name.replace("\\", "/"), archive.open(name)
        except RuntimeError:
            raise UserError(f"{path} has a password or an odd method. Unpack it first.") from None


def _decompress(stream: Any) -> Any:
    """Return the stream without any layers of compression, which its first bytes reveal."""
    if not (compression := _COMPRESSION.match(stream.peek(8))):
        return stream
    inner: Any = xopen(stream, "rb", threads=0, format=compression.lastgroup)
    return _decompress(io.BufferedReader(inner))


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\x00", b"ustar ")


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_workbook(file: Path | IO[bytes]) -> bool:
    """Return True if the zip file is a workbook, and not an archive."""
    with zipfile.ZipFile(file) as archive:
        return any(required <= set(archive.namelist()) for required in _WORKBOOKS)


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
