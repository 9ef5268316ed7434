"""Turn a file's bytes into UTF-8: unpack archives, decompress, and decode."""

import codecs
import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

import pyarrow as pa
from xopen import xopen

from reviewfit.errors import UserError
from reviewfit.io.limits import MB

# UTF-8, in which any byte that UTF-8 does not allow is read as Windows-1252.
LENIENT = "utf-8 or windows-1252"
_STRAY = re.compile("[\udc80-\udcff]")  # such a byte, after decoding with `surrogateescape`
Buffered: TypeAlias = "io.BufferedReader[Any]"
_WORKBOOKS = ({"xl/workbook.xml"}, {"xl/workbook.bin"}, {"mimetype", "content.xml"})
_PZSTD = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # a skippable frame, which xopen does not know


def detect_encoding(head: bytes, stated: str | None) -> str:
    """Return the codec of a file that starts with `head`, unless the user `stated` it.

    The byte order of `utf-16` is detected even then.
    """
    try:
        "a".encode(stated or "ascii")
    except (LookupError, ValueError):
        raise UserError(f"`{stated}` is not a known `encoding`, such as utf-8 or cp1252.") from None
    if stated and (codec := codecs.lookup(stated).name.removesuffix("-sig")) != "utf-16":
        return codec
    if not stated and _is_mostly_utf8(head):
        return LENIENT
    from chardet import EncodingEra, detect

    # chardet mistakes English with curly apostrophes for a Macintosh code page.
    eras = EncodingEra.ALL & ~EncodingEra.LEGACY_MAC & ~EncodingEra.MAINFRAME
    allowed = ["utf-16", "utf-16-le", "utf-16-be"] if stated else None
    detected = detect(
        head,
        encoding_era=eras,
        max_bytes=MB,
        prefer_superset=True,
        include_encodings=allowed,
        no_match_encoding=stated or "cp1252",
    )
    codec = codecs.lookup(detected["encoding"] or stated or "utf-8").name
    return LENIENT if codec in ("utf-8", "utf-8-sig", "cp1252") else codec


def _is_mostly_utf8(head: bytes) -> bool:
    """Return True for UTF-8 with at most a few invalid bytes, for which chardet guesses badly."""
    valid = len(head.decode("utf-8", "ignore").encode())
    beyond_ascii = valid - len(head.decode("ascii", "ignore"))
    return b"\0" not in head[:1000] and len(head) - valid <= max(beyond_ascii, 5, len(head) / 1000)


def _decode_stray_byte(stray: re.Match[str]) -> str:
    byte = ord(stray[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def transcode(chunks: Iterable[bytes], codec: str) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk as UTF-8, with the number of its characters that were invalid in `codec`."""
    codec, errors = ("utf-8", "surrogateescape") if codec == LENIENT else (codec, "replace")
    decoder = codecs.getincrementaldecoder(codec)(errors)
    for chunk in chain(chunks, [b""]):
        at_character_start = codec == "utf-8" and not decoder.getstate()[0]
        if at_character_start and len(chunk) > MB / 16 and _is_utf8(chunk):
            yield chunk, 0  # several times as fast as decoding and encoding again
            continue
        try:
            text, stray = _STRAY.subn(_decode_stray_byte, decoder.decode(chunk, final=not chunk))
        except UnicodeError as error:
            raise UserError(f"The file is not in {codec} ({error}). Check `encoding`.") from None
        yield text.encode(), text.count("\ufffd") if errors == "replace" else stray


def _is_utf8(data: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        return data.isascii() or bool(pa.array([data]).cast(pa.string()))
    return False


def encoding_name(head: bytes, codec: str) -> str:
    """Return the encoding's common name. ASCII with stray bytes is called Windows-1252."""
    if codec == LENIENT:
        windows = head.decode("utf-8", "ignore").isascii() and not head[:-3].isascii()
        return "windows-1252" if windows else "utf-8"
    return codec.replace("cp125", "windows-125")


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
