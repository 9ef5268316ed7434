"""Opening files through compression and archives, both recognised by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.io.limits import MB

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda raw: pa.CompressedInputStream(raw, "zstd"),
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_BAD_ZIP_INDEX = (UnicodeDecodeError, NotImplementedError)  # a garbled name, or version
_MAX_LAYERS = 3


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were taken from its start put back."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = len(buffer)
        data, self._start = self._start[:size] or self._rest.read(size), self._start[size:]
        buffer[: len(data)] = data
        return len(data)


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    start = stream.read(512)
    return start, io.BufferedReader(_Rewound(start, stream))


def _opener(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((opener for magic, opener in _COMPRESSIONS.items() if re.match(magic, start)), None)


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    for _ in range(_MAX_LAYERS):
        start, stream = _peek(stream)
        if (opener := _opener(start)) is None:
            break
        stream = opener(stream)
    return stream


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Turns what a decompressor raises into a sentence about the file."""
    try:
        yield
    except (*_DAMAGE, *_BAD_ZIP_INDEX) as error:
        if isinstance(error, OSError) and error.errno:
            raise UserError(f"{name} cannot be read: {error.strerror}.") from None
        raise UserError(
            f"{name} is damaged or cut short ({error}). Copy or download it again."
        ) from None


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], bool]]:
    """The file's content, and whether that is just the bytes on disk."""
    with path.open("rb") as file:
        plain = file.seekable() and _opener(file.peek(16)) is None
        yield (file if plain else decompressed(file)), plain


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\x00", b"ustar ")


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_workbook(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    return (
        bool(names & {"xl/workbook.xml", "xl/workbook.bin"}) or {"mimetype", "content.xml"} <= names
    )


def archive_kind(path: Path) -> str | None:
    """`zip`, `tar`, or None for any other file. A workbook is a zip file, but no archive."""
    with opened(path) as (stream, plain):
        start = stream.read(512)
    if plain and is_zip(start):
        with zipfile.ZipFile(path) as archive:
            return None if is_workbook(archive) else "zip"
    return "tar" if is_tar(start) else None


def members(path: Path, kind: str) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    """Each regular file of an archive in turn: its name, and a function that opens it.

    Members are only ever streamed, and links are not followed, so no name reaches the disk.
    """
    return _zip_members(path) if kind == "zip" else _tar_members(path)


def _zip_members(path: Path) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    with zipfile.ZipFile(path) as archive:
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if entry.is_dir():
                continue
            with ExitStack() as stack:

                def open_member(
                    entry: zipfile.ZipInfo = entry, stack: ExitStack = stack
                ) -> IO[bytes]:
                    try:
                        return stack.enter_context(archive.open(entry))
                    except RuntimeError:  # which an unsupported method raises too
                        raise UserError(
                            f"{path} has a password or an unusual compression. Unpack it first."
                        ) from None

                yield entry.filename.replace("\\", "/"), open_member


def _tar_members(path: Path) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    with opened(path) as (stream, _), tarfile.open(fileobj=stream, mode="r|") as archive:
        while entry := archive.next():
            if entry.isfile():

                def open_member(entry: tarfile.TarInfo = entry) -> IO[bytes]:
                    member = archive.extractfile(entry)
                    assert member is not None
                    return member

                yield entry.name.removeprefix("./"), open_member
        # tarfile takes a missing header for the end, where a whole archive has an empty one.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("the archive has no end mark")
        while stream.read(MB):  # a checksum is verified only at the end of the stream
            pass
