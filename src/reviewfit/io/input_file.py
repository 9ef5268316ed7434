"""An open input file, which gives a reader its head and then blocks of whole records, as UTF-8.

The limits on sizes ensure that no input takes unbounded memory.
"""

import codecs
import io
import mmap
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeVar, cast

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.errors import UserError
from reviewfit.io.path_info import PathInfo

MB = 1 << 20
MAX_REVIEW = 10 * MB
MAX_RECORD = 64 * MB  # room for a review of MAX_REVIEW in which every byte is escaped
MAX_DEPTH = 64
MAX_COLUMNS = 16384  # of delimited text; as many as a spreadsheet has
MAX_WORKBOOK = 1024 * MB  # unpacked; a workbook is held in memory
MAX_CELLS = 100_000_000
REVIEW_LIMIT = f"one review may have up to {MAX_REVIEW // MB} MB"
HEAD_BYTES, BLOCK_BYTES, _SCAN_BYTES = MB, 2 * MB, MB // 4
LINE_END = re.compile(rb"\n")
# UTF-8, in which any byte that UTF-8 does not allow is read as Windows-1252.
LENIENT = "utf-8 or windows-1252"
_STRAY = re.compile("[\udc80-\udcff]")  # such a byte, after decoding with `surrogateescape`
Loaded = TypeVar("Loaded")


def too_long(name: str, line: int, unit: str = "line") -> UserError:
    return UserError(
        f"The record at {unit} {line} of {name} is too long: {REVIEW_LIMIT}. If the file's "
        "layout was misread, set `format`."
    )


def too_deep(name: str, line: int, unit: str = "line") -> UserError:
    return UserError(
        f"The record at {unit} {line} of {name} is nested more than {MAX_DEPTH} levels deep, "
        "which is the limit."
    )


@dataclass(frozen=True)
class LineBlock:
    """A run of whole records, as UTF-8 that ends with a line feed."""

    data: bytes
    line: int = 1  # the number of its first line

    @property
    def codes(self) -> Bytes:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def offsets(self) -> Ints:
        """Return the offset at which each line starts, followed by the end of the last line."""
        return np.concatenate(([0], self.positions(lambda codes: codes == ord("\n")) + 1))

    def positions(self, test: Callable[[Bytes], Bools]) -> Ints:
        """Return the offsets of the bytes that pass the test."""
        starts = range(0, len(self.data) + 1, _SCAN_BYTES)  # cache-sized steps are twice as fast
        hits = [at + test(self.codes[at : at + _SCAN_BYTES]).nonzero()[0] for at in starts]
        return np.concatenate(hits)

    def slices(self, offsets: Ints) -> pa.Array:
        """Return the strings between consecutive offsets, without copying them."""
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


@dataclass(eq=False)
class InputFile:
    name: str
    stream: IO[bytes]
    encoding: str | None  # the user's setting
    path_info: PathInfo
    path: Path | None = None  # set only if the stream is neither compressed nor in an archive
    span: tuple[int, int] | None = None  # read only the records that start in these bytes
    reviews: Iterable["InputFile"] = ()  # the files of a folder with one review per file
    lines: int = 0  # `lines`, `stray` and `notes` grow as the file is read
    stray: int = 0  # characters that were invalid in the encoding
    notes: list[str] = field(default_factory=list)
    _loaded: object = None

    def __post_init__(self) -> None:
        """Read enough lines for detection into `raw`, and set `complete` if no more follow."""
        size = 1 << 16 if self.path_info.one_review else HEAD_BYTES
        with catch_damage(self.name):
            self.raw = self.stream.read(size)
            while len(self.raw) == size < MAX_RECORD and not _has_lines(self.raw):
                self.raw += self.stream.read(size)
                size *= 2
        self.complete = len(self.raw) < size

    @cached_property
    def codec(self) -> str:
        if not self.encoding:
            return _detect_encoding(self.raw)
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            problem = f"`{self.encoding}` is not a known `encoding`, such as utf-8 or cp1252."
            raise UserError(problem) from None
        return codecs.lookup(self.encoding).name.removesuffix("-sig")

    @property
    def encoding_name(self) -> str:
        """Return the encoding's common name. ASCII with stray bytes is called Windows-1252."""
        if self.codec == LENIENT:
            windows = self.raw.decode("utf-8", "ignore").isascii() and not self.raw[:-3].isascii()
            return "windows-1252" if windows else "utf-8"
        return self.codec.replace("cp125", "windows-125")

    @cached_property
    def _ends_lines_with_cr(self) -> bool:
        start = next(transcode([self.raw[: 1 << 16]], self.codec))[0] if b"\r" in self.raw else b""
        return re.match(rb"[^\r\n]*+\r++(?!\n)", start) is not None

    @cached_property
    def head(self) -> bytes:
        """Return the start of the file as UTF-8. It may end in the middle of a record."""
        return _without_crlf(next(self._transcode([self.raw]))[0])

    @cached_property
    def head_lines(self) -> LineBlock:
        data = self.head.removesuffix(b"\n") + b"\n" if self.complete else self.head
        if b"\n" not in data:
            raise too_long(self.name, 1)
        return LineBlock(data[: data.rindex(b"\n") + 1])

    @cached_property
    def first_lines(self) -> list[bytes]:
        """Return the first 20 lines that are not empty, for recognising a format."""
        return [line[0].rstrip() for line in islice(re.finditer(rb"\S[^\n]*", self.head), 20)]

    @property
    def splittable(self) -> bool:
        """Return True if a shard can find the start of a line in the undecoded bytes."""
        extends_ascii = self.codec in (LENIENT, "utf-8", "cp1252", "iso8859-1")
        return extends_ascii and not self._ends_lines_with_cr

    def chunks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[bytes]:
        """Yield the text as UTF-8, in pieces that may end anywhere."""
        raw_chunks = self._span_bytes(self.span, boundary) if self.span else self._all_bytes()
        for piece, stray in self._transcode(raw_chunks):
            self.stray += stray
            yield piece

    def blocks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[LineBlock]:
        """Yield the text in blocks, each of which ends where a match of `boundary` ends."""
        rest = bytearray()
        for chunk in self.chunks(boundary):
            ends = list(boundary.finditer(chunk, len(chunk) - 4096)) or boundary.finditer(chunk)
            if cut := max((match.end() for match in ends), default=0):
                yield self._block(b"".join((rest, chunk[:cut])) if rest else chunk[:cut])
                rest.clear()
            rest += chunk[cut:]
            if len(rest) > MAX_RECORD:
                raise too_long(self.name, self.lines + 1)
        if last := bytes(rest).removesuffix(b"\x1a"):  # the end-of-file mark of DOS
            yield self._block(last.removesuffix(b"\n") + b"\n")

    def seekable(self) -> IO[bytes]:
        """Return the bytes as a seekable file, for the formats that have an index."""
        if self.path:
            return self.path.open("rb")
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self._all_bytes())
        file.seek(0)
        return file

    def load_once(self, load: Callable[["InputFile"], Loaded]) -> Loaded:
        """Return `load(self)`, cached so that a reader's preview and batches share the result."""
        self._loaded = self._loaded or load(self)
        return cast(Loaded, self._loaded)

    def _transcode(self, chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
        for number, (piece, stray) in enumerate(transcode(chunks, self.codec)):
            if self._ends_lines_with_cr:
                piece = _without_crlf(piece).replace(b"\r", b"\n")
            yield piece if number else piece.removeprefix(codecs.BOM_UTF8), stray

    def _block(self, data: bytes) -> LineBlock:
        block = LineBlock(_without_crlf(data), self.lines + 1)
        self.lines += len(block.offsets) - 1
        return block

    def _all_bytes(self) -> Iterator[bytes]:
        yield from iter(partial(io.BytesIO(self.raw).read, BLOCK_BYTES), b"")
        with catch_damage(self.name):
            while chunk := self.stream.read(BLOCK_BYTES):
                yield chunk + self.stream.readline(1 << 16)  # so that few characters are cut in two

    def _span_bytes(self, span: tuple[int, int], boundary: re.Pattern[bytes]) -> Iterator[bytes]:
        with self.seekable() as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            # A shard starts at the first boundary after its offset. The previous shard ends there.
            edge = re.compile(rb"\A|%b|\Z" % boundary.pattern)
            start, end = (next(edge.finditer(data, offset)).end() for offset in span)
            file.seek(start)
            for offset in range(start, end, BLOCK_BYTES):
                yield file.read(min(BLOCK_BYTES, end - offset))


def _has_lines(raw: bytes) -> bool:
    """Return True if the bytes have at least four lines, and the last ends in their second half."""
    return any(raw.count(end) >= 4 and raw.rfind(end) > len(raw) / 2 for end in b"\n\r")


def _without_crlf(data: bytes) -> bytes:
    for _ in range(2):  # a file that was written twice as text has CR CR LF
        data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    return data


def _detect_encoding(head: bytes) -> str:
    """Return the codec of a file that starts with `head`."""
    valid = len(head.decode("utf-8", "ignore").encode())
    beyond_ascii = valid - len(head.decode("ascii", "ignore"))
    if b"\0" not in head[:1000] and len(head) - valid <= max(beyond_ascii, 5, len(head) / 1000):
        return LENIENT  # chardet guesses badly for UTF-8 with a few invalid bytes
    from chardet import EncodingEra, detect

    # chardet mistakes English with curly apostrophes for a Macintosh code page.
    eras = EncodingEra.ALL & ~EncodingEra.LEGACY_MAC & ~EncodingEra.MAINFRAME
    detected = detect(head, encoding_era=eras, max_bytes=MB, prefer_superset=True)
    codec = codecs.lookup(detected["encoding"] or "utf-8").name
    return LENIENT if codec in ("utf-8", "utf-8-sig", "cp1252") else codec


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


def _decode_stray_byte(stray: re.Match[str]) -> str:
    byte = ord(stray[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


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
