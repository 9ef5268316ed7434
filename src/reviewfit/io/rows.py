"""The rows that reading produces: their schema, how files were read, and why rows are dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

import pyarrow as pa

from reviewfit.config.specs import COVARIATE
from reviewfit.record import Record
from reviewfit.store import Batches

NO_PART, TRAIN, VALIDATION, TEST = -1, 0, 1, 2
PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
PARTS |= dict.fromkeys(("validation", "valid", "val", "dev"), VALIDATION)

SCHEMA = pa.schema(
    [
        ("text", pa.large_string()),
        ("pros", pa.large_string()),  # the parts of the text that come from such columns
        ("cons", pa.large_string()),
        ("counted", pa.bool_()),  # the text is `term:count term:count ...`
        ("label", pa.large_string()),  # as written
        ("group", pa.large_string()),
        ("folds", pa.large_string()),
        ("id", pa.large_string()),
        ("time", pa.float64()),  # seconds since 1970
        ("part", pa.int8()),
        ("fault", pa.uint8()),
        ("file", pa.int32()),  # an index into the `files` of this shard's report
        ("line", pa.int64()),  # from 1, at the start of this shard's piece of that file
    ]
)
WITHOUT_TEXT = pa.schema([field for field in SCHEMA if field.name not in ("text", "pros", "cons")])
Quoting = Literal["none", "doubled", "backslash"]  # how a quote is escaped inside a quoted cell


def id_field(index: int) -> str:
    """Return the name of the extra field that stores one of a source's `ids`."""
    return f"id{index}"


class Fault(IntEnum):
    """The reason why a row is dropped. The account shows its name in lower case."""

    NONE = 0
    MALFORMED = 1
    UNREADABLE_LABEL = 2
    OUT_OF_SCALE = 3
    UNREADABLE_DATE = 4
    UNKNOWN_SPLIT = 5
    RENAMED_FIELD = 6
    REPEATED_HEADER = 7
    NO_TEXT = 8
    UNRATED = 9
    NEUTRAL = 10
    NOT_JOINED = 11
    BOTH_CLASSES = 12
    NEITHER_CLASS = 13
    NO_DATE = 14
    NO_FOLD = 15

    @property
    def reason(self) -> str:
        return self.name.lower()


# The faults that count toward `max_malformed`: they suggest that the file was misunderstood.
MALFORMED = [fault for fault in Fault if Fault.MALFORMED <= fault <= Fault.RENAMED_FIELD]


@dataclass(frozen=True)
class Layout:
    """The position and syntax of the records in a file, as its reader detected them."""

    header: Sequence[str] = ()  # a table's column names
    named: bool = True  # False if there is no header row, and the columns are `1`, `2`, ...
    skip_rows: int = 0  # the lines or rows before the first row of data
    delimiter: str = ""
    quoting: Quoting = "none"
    # Where the records are: a sheet, an XML tag, or a path of JSON keys with None for a list item.
    home: Sequence[str | None] = ()
    by_columns: bool = False  # the JSON has one entry per column, not per record
    constants: Mapping[str, str] = field(default_factory=dict)  # columns from the file's path


@dataclass(frozen=True)
class Preview:
    """The first rows of a file, by column, from which the text and the label are chosen."""

    columns: Mapping[str, Sequence[str]]
    layout: Layout = Layout()
    format: str | None = None  # set by a reader that handles several formats
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the names of 0, 1, ...
    escapes: bool = False  # the file is from a corpus that is known to write newlines as `\n`
    notes: Sequence[str] = ()


class DateStyle(NamedTuple):
    """The conventions of a date column that a single date may not reveal."""

    order: str | None = None
    year_first_digits: bool = False  # 202403 is a month, and 2024032510 an hour
    six_digits: bool = False  # 50324 is 05.03.24, and not a spreadsheet's day
    language: str | None = None  # of the months' names, unless that is English
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ReadPlan:
    """The decisions made before a file's rows are read. Columns are spelled as in the file."""

    name: str
    format: str
    layout: Layout = Layout()
    unit: str = "row"  # what the position of a record counts: lines, rows, ...
    encoding: str | None = None
    columns: Sequence[str] = ()
    text: Sequence[str] = ()
    text_named: bool = False  # the user named the text's columns
    mask: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)  # the column for label, time, ...
    joined: Mapping[str, str] = field(default_factory=dict)  # the same, in the joined table
    ids: Sequence[str] = ()  # columns to copy to the rows; empty where the file lacks them
    classes: Sequence[str] = ()  # the names of the labels 0, 1, ...
    stars: bool = False  # the format's numeric labels are always stars, never a polarity
    escapes: bool = False  # the texts write newlines as `\n`
    list_columns: Sequence[str] = ()  # the columns whose cells are lists, as Python prints them
    usual_fields: Sequence[str] | None = None  # those of complete records, if they name them
    dates: DateStyle = field(default_factory=DateStyle)
    part: int = NO_PART
    notes: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """Return the columns to read from the file itself."""
        carried = [name for name in self.ids if name in self.columns]
        names = dict.fromkeys([*self.text, *self.roles.values(), *carried])
        return [name for name in names if name not in self.layout.constants]

    @property
    def extras(self) -> list[str]:
        """Return the roles that have fields of their own, after those that all rows have."""
        roles = sorted([*self.roles, *self.joined])
        return [role for role in roles if role == "weight" or role.startswith(COVARIATE)]

    @property
    def label(self) -> str | None:
        return self.roles.get("label") or self.joined.get("label")


@dataclass(frozen=True)
class FileReport:
    """The report on reading a file, or the piece of it that belongs to one shard."""

    plan: ReadPlan
    continued: bool = False  # an earlier shard read the file's start
    lines: int = 0
    stray: int = 0  # characters that were invalid in the encoding
    lenient: bool = False  # those characters were read as Windows-1252
    empty_rows: int = 0


@dataclass(frozen=True)
class ReadReport(Record):
    positive: Sequence[str] = ()  # the values that the user named
    negative: Sequence[str] = ()
    files: list[FileReport] = field(default_factory=list)
    examples: dict[str, list[str]] = field(default_factory=dict)  # bad values, by fault
    skipped: dict[str, str] = field(default_factory=dict)  # files, each with the reason
    notes: list[str] = field(default_factory=list)


class RowShard(NamedTuple):
    stored: Batches  # a column is read only when it is needed
    report: ReadReport


def all_rows(shards: Sequence[RowShard]) -> Batches:
    return Batches.joined([shard.stored for shard in shards])


def read_column(shards: Sequence[RowShard], name: str) -> pa.ChunkedArray:
    return all_rows(shards).only(name).table()[name]
