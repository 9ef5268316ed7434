"""What reading a shard found out, beside its rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from reviewfit.io.rows import NO_PART
from reviewfit.record import Record


@dataclass(frozen=True)
class FileReport:
    """Of a file, or of the piece of it that one shard read."""

    name: str
    format: str
    unit: str  # what a record's number counts
    stars: bool = False  # in this format, numeric labels are never a polarity
    part: int = NO_PART
    continued: bool = False  # the shard before this one read the file's start
    columns: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    label: str | None = None
    lines: int = 0
    encoding: str | None = None
    stray: int = 0  # bytes that did not fit the encoding
    multibyte: bool = False  # it holds UTF-8 beyond ASCII


@dataclass(frozen=True)
class ReadReport(Record):
    files: list[FileReport]
    categorical: bool  # the labels are classes that `positive` and `negative` name
    stars: bool  # some label's spelling rules out polarity
    tops: list[float]  # the 5 of each `4/5`
    examples: dict[str, list[str]]  # of bad values, by reason
    skipped: dict[str, str] = field(default_factory=dict)  # files, each with the reason
    notes: list[str] = field(default_factory=list)
    empty_rows: int = 0
    synthetic: bool = False


class RowShard(NamedTuple):
    rows: pa.Table
    report: ReadReport
