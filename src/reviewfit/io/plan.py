"""How a file is read, and what reading a shard of a dataset found out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from reviewfit.io.rows import NO_PART
from reviewfit.record import Record
from reviewfit.store import Batches


@dataclass(frozen=True)
class Layout:
    """Where the records are in a file, as its reader found at the start."""

    header: Sequence[str] = ()  # of a table. Without one, the columns are `1`, `2`, ...
    named: bool = True
    above: int = 0  # the lines or rows before the first row of data
    delimiter: str = ""
    quoting: Literal["none", "doubled", "backslash"] = "none"
    home: Sequence[str | None] = ()  # a sheet; a tag; or JSON's keys, with None for a list's items
    by_columns: bool = False
    constants: Mapping[str, str] = field(default_factory=dict)  # the columns that its path gives


@dataclass(frozen=True)
class Preview:
    """The first rows of a file, by column, from which the text and the label are chosen."""

    columns: Mapping[str, Sequence[str]]
    layout: Layout = Layout()
    format: str | None = None  # for a reader that covers several
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the names of 0, 1, ...
    escapes: bool = False  # its origin is known to spell a newline `\n`
    notes: Sequence[str] = ()


class DateStyle(NamedTuple):
    """How a column writes its dates, as far as a single date may not show it."""

    order: str | None = None
    year_first_digits: bool = False  # 202403 is a month, and 2024032510 an hour
    six_digits: bool = False  # 50324 is 05.03.24, and not a spreadsheet's day
    language: str | None = None  # of the months' names, unless that is English
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ReadPlan:
    """All that is decided about a file before its rows are read. Columns have its own spelling."""

    name: str
    format: str
    layout: Layout = Layout()
    unit: str = "row"  # what a record's number counts
    encoding: str | None = None
    columns: Sequence[str] = ()
    text: Sequence[str] = ()
    text_named: bool = False  # the user named the text's columns
    mask: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)  # label, group, time, key, ...
    joined: Mapping[str, str] = field(default_factory=dict)  # the roles that a join fills instead
    ids: Sequence[str] = ()  # to carry through. One that the file lacks stays empty
    classes: Sequence[str] = ()  # what the labels 0, 1, ... stand for
    stars: bool = False  # in this format, numeric labels are never a polarity
    escapes: bool = False
    lists: Sequence[str] = ()  # the columns whose cells are lists, as Python prints them
    companions: Sequence[str] | None = None  # of a keyed format: see late_fields.py
    dates: DateStyle = field(default_factory=DateStyle)
    part: int = NO_PART
    notes: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """The columns to read from the file itself."""
        carried = [name for name in self.ids if name in self.columns]
        names = dict.fromkeys([*self.text, *self.roles.values(), *carried])
        return [name for name in names if name not in self.layout.constants]

    @property
    def label(self) -> str | None:
        return self.roles.get("label") or self.joined.get("label")


@dataclass(frozen=True)
class FileReport:
    """Of a file, or of the piece of it that one shard read."""

    plan: ReadPlan
    continued: bool = False  # the shard before this one read the file's start
    lines: int = 0
    stray: int = 0  # characters that did not fit the encoding
    lenient: bool = False  # and were read as Windows-1252
    empty_rows: int = 0


@dataclass(frozen=True)
class ReadReport(Record):
    positive: Sequence[str] = ()  # the values that the user named
    negative: Sequence[str] = ()
    files: list[FileReport] = field(default_factory=list)
    examples: dict[str, list[str]] = field(default_factory=dict)  # of bad values, by reason
    skipped: dict[str, str] = field(default_factory=dict)  # files, each with the reason
    notes: list[str] = field(default_factory=list)


class RowShard(NamedTuple):
    """The texts stay stored until some are asked for."""

    rows: pa.Table  # without them
    report: ReadReport
    stored: Batches

    @classmethod
    def of(cls, stored: Batches, report: ReadReport) -> "RowShard":
        return cls(stored.without("text").table(), report, stored)

    @classmethod
    def load(cls, rows: Path, report: Path) -> "RowShard":
        return cls.of(Batches.load(rows), ReadReport.load(report))
