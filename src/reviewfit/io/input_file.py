"""One open file as a reader sees it: a head to look at, then blocks of whole records."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.config.specs import Source
from reviewfit.io.decoding import UTF8, Decoder, detect_encoding
from reviewfit.io.limits import MAX_RECORD, MB, too_long

HEAD_BYTES = MB
BLOCK_BYTES = 4 * MB
LINE_END = re.compile(rb"\n")


@dataclass(frozen=True)
class LineBlock:
    """Whole records, as UTF-8 that ends with a line feed."""

    data: bytes
    line: int  # the number of its first line

    @cached_property
    def offsets(self) -> Ints:
        """Where each line starts, and where the last one ends."""
        ends = positions(self.data, lambda codes: codes == ord("\n"))
        return np.concatenate(([0], ends + 1))


def positions(data: bytes, test: Callable[[Bytes], Bools]) -> Ints:
    """Where the bytes pass the test. In steps that stay in the cache, which is twice as fast."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    starts = range(0, len(codes) + 1, step)
    return np.concatenate(
        [start + test(codes[start : start + step]).nonzero()[0] for start in starts]
    )


class InputFile:
    """`path` is given if the stream is a plain file on disk, which can be cut into shards."""

    def __init__(
        self, name: str, stream: IO[bytes], source: Source, path: Path | None = None
    ) -> None:
        self.name = name
        self.source = source
        self.path = path
        self.span: tuple[int, int] | None = None  # read only the records that start in these bytes
        self.lines = 0  # how many the blocks so far have held
        self.notes: list[str] = []
        self._stream = stream
        self.raw = stream.read(HEAD_BYTES)
        more = self.raw
        while more and len(self.raw) <= MAX_RECORD and not _has_lines(self.raw):
            more = stream.read(min(len(self.raw), MAX_RECORD + 1 - len(self.raw)))
            self.raw += more
        self._next = stream.read(1)
        self.complete = not self._next  # the head is the whole file

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(detect_encoding(self.raw, self.source.encoding))

    @cached_property
    def _recoded_head(self) -> bytes:
        return b"".join(Decoder(self.decoder.codec).recode([self.raw]))

    @cached_property
    def _ends_lines_with_cr(self) -> bool:
        start = self._recoded_head[: 1 << 16]
        return 0 <= start.find(b"\r") < (start + b"\n").find(b"\n")

    @cached_property
    def head(self) -> bytes:
        """The start of the file as UTF-8. It may end in the middle of a record."""
        head = self._recoded_head.removeprefix(codecs.BOM_UTF8)
        return head.replace(b"\r", b"\n") if self._ends_lines_with_cr else head

    @cached_property
    def head_lines(self) -> list[bytes]:
        """The whole lines of the head."""
        lines = self.head.split(b"\n")
        if not self.complete:
            lines.pop()
        if not lines:
            raise too_long(self.name, 1)
        return lines

    @property
    def can_be_cut(self) -> bool:
        plain = self.path is not None and self.decoder.codec in (UTF8, "cp1252", "iso8859-1")
        return plain and not self._ends_lines_with_cr

    def chunks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[bytes]:
        """The text as UTF-8, in pieces that may end anywhere."""
        started = False
        for chunk in self.decoder.recode(self._raw_chunks(boundary)):
            if chunk and not started:
                chunk, started = chunk.removeprefix(codecs.BOM_UTF8), True
            if chunk:
                yield chunk.replace(b"\r", b"\n") if self._ends_lines_with_cr else chunk

    def blocks(self, boundary: re.Pattern[bytes] = LINE_END) -> Iterator[LineBlock]:
        """The text, cut where a match of `boundary` ends."""
        rest = bytearray()
        for chunk in self.chunks(boundary):
            cut = _last_boundary(chunk, boundary)
            if len(rest) + (cut or len(chunk)) > MAX_RECORD + BLOCK_BYTES:
                raise too_long(self.name, self.lines + 1)
            if cut:
                yield self._block(b"".join((rest, memoryview(chunk)[:cut])))
                rest = bytearray(chunk[cut:])
            else:
                rest += chunk
        if last := bytes(rest).removesuffix(b"\x1a"):  # the end-of-file mark of DOS
            yield self._block(last if last.endswith(b"\n") else last + b"\n")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The bytes as a file that allows seeking, for the formats that have an index."""
        with self.path.open("rb") if self.path else tempfile.TemporaryFile() as file:
            if not self.path:
                file.write(self.raw + self._next)
                shutil.copyfileobj(self._stream, file)
                file.seek(0)
            yield file

    def _block(self, data: bytes) -> LineBlock:
        block = LineBlock(data, self.lines + 1)
        self.lines += len(block.offsets) - 1
        return block

    def _raw_chunks(self, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
        if self.span is None:
            yield self.raw + self._next
            while chunk := self._stream.read(BLOCK_BYTES):
                yield chunk
            return
        start, end = (self._record_start(offset, boundary) for offset in self.span)
        self._stream.seek(start)
        for offset in range(start, end, BLOCK_BYTES):
            yield self._stream.read(min(BLOCK_BYTES, end - offset))

    def _record_start(self, offset: int, boundary: re.Pattern[bytes]) -> int:
        """The first boundary past `offset`: neighbouring shards both find the same one."""
        if offset <= 0:
            return 0
        position, overlap = offset, 64
        while True:
            self._stream.seek(position)
            window = self._stream.read(MB)
            if match := boundary.search(window):
                return position + match.end()
            if len(window) < MB:
                return max(offset, position + len(window))
            position += MB - overlap


def _has_lines(raw: bytes) -> bool:
    """Whether there are enough whole lines to detect a format and its columns from."""
    return any(len(raw.split(end, 4)) > 4 for end in (b"\n", b"\r"))


def _last_boundary(data: bytes, boundary: re.Pattern[bytes]) -> int:
    """Where a match near the end of `data` ends, or 0 if there is none at all."""
    for start in (max(0, len(data) - 16384), 0):
        cut = max((match.end() for match in boundary.finditer(data, start)), default=0)
        if cut:
            break
    return cut
