"""An open input file, which gives a reader its head and then blocks of whole records."""

import io
import mmap
import re
import shutil
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar, cast

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.io.limits import MAX_RECORD, MB, too_long
from reviewfit.io.path_info import PathInfo
from reviewfit.io.streams import LENIENT, Buffered, detect_encoding, transcode

HEAD_BYTES, BLOCK_BYTES, _SCAN_BYTES = MB, 2 * MB, MB // 4
LINE_END = re.compile(rb"\n")
Loaded = TypeVar("Loaded")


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
    stream: Buffered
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
        self.raw = self.stream.read(size)
        self.complete = len(self.raw) < size or not self.stream.peek(1)
        while not self.complete and len(self.raw) <= MAX_RECORD and not _has_lines(self.raw):
            self.raw += self.stream.read(min(len(self.raw), MAX_RECORD + 1 - len(self.raw)))
            self.complete = not self.stream.peek(1)

    @cached_property
    def codec(self) -> str:
        return detect_encoding(self.raw, self.encoding)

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
        for piece, stray in self._transcode(self._bytes(boundary)):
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
        file = self.path.open("rb") if self.path else tempfile.TemporaryFile()  # noqa: SIM115
        if not self.path:
            file.write(self.raw)
            shutil.copyfileobj(self.stream, file)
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
            yield piece if number else piece.removeprefix(BOM_UTF8), stray

    def _block(self, data: bytes) -> LineBlock:
        block = LineBlock(_without_crlf(data), self.lines + 1)
        self.lines += len(block.offsets) - 1
        return block

    def _bytes(self, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
        if self.span is None:
            yield from iter(partial(io.BytesIO(self.raw).read, BLOCK_BYTES), b"")
            while chunk := self.stream.read(BLOCK_BYTES):
                yield chunk + self.stream.readline(1 << 16)  # so that few characters are cut in two
            return
        with self.seekable() as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            # A shard starts at the first boundary after its offset. The previous shard ends there.
            edge = re.compile(rb"\A|%b|\Z" % boundary.pattern)
            start, end = (next(edge.finditer(data, offset)).end() for offset in self.span)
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
