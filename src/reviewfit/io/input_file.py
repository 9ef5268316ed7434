"""One open file as a reader sees it: a head to look at, then blocks of whole records."""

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
from reviewfit.io.decoding import LENIENT, detect_encoding, recoded
from reviewfit.io.layouts import Naming
from reviewfit.io.limits import MAX_RECORD, MB, too_long
from reviewfit.io.streams import Buffered

HEAD_BYTES, BLOCK_BYTES, _STEP = MB, 2 * MB, MB // 4
LINE_END = re.compile(rb"\n")
Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class LineBlock:
    """Whole records, as UTF-8 that ends with a line feed."""

    data: bytes
    line: int = 1  # the number of its first line

    @property
    def codes(self) -> Bytes:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def offsets(self) -> Ints:
        """Where each line starts, and where the last one ends."""
        return np.concatenate(([0], self.positions(lambda codes: codes == ord("\n")) + 1))

    def positions(self, test: Callable[[Bytes], Bools]) -> Ints:
        """Where the bytes pass the test. Steps that stay in the cache make it twice as fast."""
        steps = [(at, self.codes[at : at + _STEP]) for at in range(0, len(self.data) + 1, _STEP)]
        return np.concatenate([at + test(codes).nonzero()[0] for at, codes in steps])

    def pieces(self, offsets: Ints) -> pa.Array:
        """The stretches between neighbouring offsets as strings, without a copy."""
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


@dataclass(eq=False)
class InputFile:
    name: str
    stream: Buffered
    encoding: str | None  # as given
    naming: Naming
    path: Path | None = None  # if the stream is just this file's bytes
    span: tuple[int, int] | None = None  # read only the records that start in these bytes
    reviews: Iterable["InputFile"] = ()  # of a folder that has a file for each
    lines: int = 0  # this and the next two grow as it is read
    stray: int = 0  # characters that did not fit the encoding
    notes: list[str] = field(default_factory=list)
    _loaded: object = None

    def __post_init__(self) -> None:
        """`raw` has enough whole lines to detect a format and its columns from."""
        size = 1 << 16 if self.naming.one_review else HEAD_BYTES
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
        start = next(recoded([self.raw[: 1 << 16]], self.codec))[0] if b"\r" in self.raw else b""
        return re.match(rb"[^\r\n]*+\r++(?!\n)", start) is not None

    @cached_property
    def head(self) -> bytes:
        """The start of the file as UTF-8. It may end in the middle of a record."""
        return _without_crlf(next(self._recoded([self.raw]))[0])

    @cached_property
    def head_lines(self) -> LineBlock:
        """The whole lines of the head."""
        data = self.head.removesuffix(b"\n") + b"\n" if self.complete else self.head
        if b"\n" not in data:
            raise too_long(self.name, 1)
        return LineBlock(data[: data.rindex(b"\n") + 1])

    @cached_property
    def opening(self) -> list[bytes]:
        """The first few lines that are not empty, for recognising a format."""
        return [line[0].rstrip() for line in islice(re.finditer(rb"\S[^\n]*", self.head), 20)]

    @property
    def can_be_cut(self) -> bool:
        plain = self.codec in (LENIENT, "utf-8", "cp1252", "iso8859-1")
        return plain and not self._ends_lines_with_cr

    def chunks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[bytes]:
        """The text as UTF-8, in pieces that may end anywhere."""
        for piece, stray in self._recoded(self._bytes(boundary)):
            self.stray += stray
            yield piece

    def blocks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[LineBlock]:
        """The text, cut where a match of `boundary` ends."""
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
        """The bytes as a file that allows seeking, for the formats that have an index."""
        file = self.path.open("rb") if self.path else tempfile.TemporaryFile()  # noqa: SIM115
        if not self.path:
            file.write(self.raw)
            shutil.copyfileobj(self.stream, file)
        file.seek(0)
        return file

    def loaded(self, load: Callable[["InputFile"], Loaded]) -> Loaded:
        """What a reader must take in whole, only once for its preview and its batches."""
        self._loaded = self._loaded or load(self)
        return cast(Loaded, self._loaded)

    def _recoded(self, chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
        for number, (piece, stray) in enumerate(recoded(chunks, self.codec)):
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
            # A shard starts at the first boundary past its offset, where the one before it ends.
            edge = re.compile(rb"\A|%b|\Z" % boundary.pattern)
            start, end = (next(edge.finditer(data, offset)).end() for offset in self.span)
            file.seek(start)
            for offset in range(start, end, BLOCK_BYTES):
                yield file.read(min(BLOCK_BYTES, end - offset))


def _has_lines(raw: bytes) -> bool:
    """Whether there are a few, and no long one has only begun."""
    return any(raw.count(end) >= 4 and raw.rfind(end) > len(raw) / 2 for end in b"\n\r")


def _without_crlf(data: bytes) -> bytes:
    for _ in range(2):  # a file that was written twice as text has CR CR LF
        data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    return data
