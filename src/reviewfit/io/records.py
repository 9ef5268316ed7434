"""What passes between a format's reader and the rest, and ways to make it from plain values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Ints
from reviewfit.io.input_file import BLOCK_BYTES, HEAD_BYTES

PREVIEW_ROWS = 5000
_BATCH_ROWS = 200_000


@dataclass(frozen=True)
class Preview:
    """The first rows of a file, by column, from which the text and the label are chosen."""

    columns: Mapping[str, Sequence[str]]
    named: bool = True  # False if there is no header, and the columns are `1`, `2`, ...
    format: str | None = None  # for a reader that covers several


@dataclass(frozen=True)
class Records:
    """Some rows of the chosen columns, as `large_string` arrays that may hold nulls."""

    columns: Mapping[str, pa.Array]
    line: Ints
    malformed: Bools | None = None
    blank: Bools | None = None  # a row of a table in which every cell is empty


# A reader calls this once, before its first rows, and gets the names of the columns to read.
Choose = Callable[[Preview], Sequence[str]]
# A record's line number and its fields, or None if it is malformed. An empty row has no fields.
Numbered = tuple[int, Mapping[str, str] | None]


def strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.large_string())
    except UnicodeEncodeError:  # half of a surrogate pair, as a cut-off emoji leaves in JSON
        return strings([value and _without_surrogates(value) for value in values])


def _without_surrogates(value: str) -> str:
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def spelled(value: object) -> str:
    """A value as a string, whichever format it came in. The items of a list get a line each."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "reviewfit-windows")
    if isinstance(value, list | tuple):
        return "\n".join(map(spelled, value))
    return str(value)


def arrow_strings(array: pa.Array) -> pa.Array:
    """A column of any type, spelled as `spelled` spells its values."""
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array)
        if pc.any(pc.greater_equal(pc.abs(array), 1e9)).as_py():  # Arrow would write an exponent
            return strings([spelled(value) for value in array.to_pylist()])
    try:
        return array.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return strings([spelled(value) for value in array.to_pylist()])


def flattened(record: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """The fields of a nested record, named like `review.text`."""
    fields = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields.update(flattened(value, f"{prefix}{key}."))
        else:
            fields[f"{prefix}{key}"] = spelled(value)
    return fields


def preview_of(records: Iterable[Numbered]) -> Preview:
    rows = [fields for _, fields in _first(iter(records)) if fields]
    names = list(dict.fromkeys(name for row in rows for name in row))[:1000]
    return Preview({name: [row.get(name, "") for row in rows] for name in names})


def _first(records: Iterator[Numbered]) -> list[Numbered]:
    first, size = [], 0
    for record in records:
        first.append(record)
        size += sum(map(len, (record[1] or {}).values()))
        if len(first) >= PREVIEW_ROWS or (size > HEAD_BYTES and len(first) > 3):
            break
    return first


def batched(
    records: Iterable[Numbered], names: Sequence[str], table: bool = False
) -> Iterator[Records]:
    """Records gathered into columns. In a `table`, a record without fields is an empty row."""
    rows: list[tuple[int, bool, bool, list[str | None]]] = []
    size = 0
    for line, fields in records:
        values = [fields.get(name) if fields else None for name in names]
        rows.append((line, fields is None, table and fields == {}, values))
        size += sum(len(value) for value in values if value)
        if size >= BLOCK_BYTES or len(rows) >= _BATCH_ROWS:
            yield _gathered(rows, names)
            rows, size = [], 0
    if rows:
        yield _gathered(rows, names)


def _gathered(
    rows: Sequence[tuple[int, bool, bool, list[str | None]]], names: Sequence[str]
) -> Records:
    lines, malformed, blank, values = zip(*rows, strict=True)
    columns = dict(zip(names, map(strings, zip(*values, strict=True)), strict=True))
    return Records(columns, np.array(lines, np.int64), np.array(malformed), np.array(blank))


def previewed(records: Iterator[Numbered], choose: Choose) -> Iterator[Records]:
    """The whole of a reader whose records come one by one, and whose file is never cut."""
    first = _first(records)
    yield from batched(chain(first, records), choose(preview_of(first)))


def pieces(data: bytes, offsets: Ints) -> pa.Array:
    """The stretches of `data` between neighbouring offsets, without a copy."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def flags(array: pa.Array) -> Bools:
    """An Arrow boolean array in numpy, with False for null."""
    return np.asarray(array.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def opening_lines(head: bytes) -> list[bytes]:
    """The first few lines that are not empty, for recognising a format."""
    lines = re.finditer(rb"\S[^\n]*", head)
    return [line[0].rstrip() for _, line in zip(range(20), lines, strict=False)]
