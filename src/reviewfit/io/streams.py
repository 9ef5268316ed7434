"""Open compressed files and archives, both of which are recognised by their first bytes."""

import io
import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

from xopen import xopen

from reviewfit.errors import UserError
from reviewfit.io.limits import MB

Buffered: TypeAlias = "io.BufferedReader[Any]"
_WORKBOOKS = ({"xl/workbook.xml"}, {"xl/workbook.bin"}, {"mimetype", "content.xml"})
_PZSTD = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # a skippable frame, which xopen does not know


@contextmanager
def catch_damage(name: str) -> Iterator[None]:
    """Turn any error from a decompression or archive library into a UserError."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise UserError(f"{name} cannot be read: {error.strerror}.") from None
        raise UserError(f"{name} is damaged or cut short ({error}). Fetch it again.") from None


class _ReportingStream(io.RawIOBase):
    """A stream that raises UserError on damage. It has no `name`, so xopen checks its content."""

    def __init__(self, stream: Any, title: str) -> None:
        self._stream, self._title = stream, title

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with catch_damage(self._title):
            return int(self._stream.readinto(buffer))


def decompress(stream: IO[bytes], name: str) -> tuple[Buffered, bool]:
    """Return the stream without up to three layers of compression, and True if it had none."""
    for layers in range(4):
        content = io.BufferedReader(_ReportingStream(stream, name), 1 << 16)
        with catch_damage(name):
            format = "zst" if _PZSTD.match(content.peek()) else None
            stream = xopen(content, "rb", threads=0, format=format) if layers < 3 else content
        if stream is content:
            break
    return content, layers == 0


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\x00", b"ustar ")


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_workbook(file: Path | IO[bytes], name: str) -> bool:
    """Return True if the zip file is a workbook, and not an archive."""
    with catch_damage(name), zipfile.ZipFile(file) as archive:
        names = set(archive.namelist())
    return any(required <= names for required in _WORKBOOKS)


def iter_members(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each member's name and stream. Nothing is written to disk, and links are skipped."""
    with catch_damage(str(path)), path.open("rb") as file:
        if is_zip(file.peek()):
            yield from _zip_members(path)
            return
        stream = decompress(file, str(path))[0]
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
