"""The batches that readers yield, and functions that build them from Python values."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Ints
from reviewfit.io.input_file import BLOCK_BYTES, LENIENT, transcode

PREVIEW_ROWS = 5000
_BATCH_ROWS = 200_000
PRINTED_LIST = re.compile(r"""\[(u?['"]|[\d.]*\]$)""")  # a list in a cell, such as ['5.0']


@dataclass(frozen=True)
class Records:
    """A batch of rows of the chosen columns, as `large_string` arrays that may contain nulls."""

    columns: Mapping[str, pa.Array]
    line: Ints
    malformed: Bools | np.bool_ = np.False_  # a scalar applies to every row
    blank: Bools | np.bool_ = np.False_  # a row of a table in which every cell is empty
    # For each row that lacks a chosen column, all the fields that it does have.
    incomplete: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


# A record's line number and its fields. They are None if it is malformed, and {} for an empty row.
Entry = tuple[int, Mapping[str, str] | None]


def to_string(value: object) -> str:
    """Return a value of any type as a string. Each item of a list gets a separate line."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        return str(int(value) if float(value).is_integer() else float(value))
    if isinstance(value, bytes):
        return b"".join(piece for piece, _ in transcode([value], LENIENT)).decode()
    return "\n".join(map(to_string, value)) if isinstance(value, list | tuple) else str(value)


def parse_literal(text: str) -> object:
    """Return the value of a Python literal, or the text itself if it is not a literal."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about an unknown escape
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def expand_lists(cells: Iterable[str | None]) -> list[str]:
    """Return the cells, with the items of each printed list on separate lines."""
    return [to_string(parse_literal(c) if c and PRINTED_LIST.match(c) else c) for c in cells]


def strings(values: Sequence[object]) -> pa.Array:
    """Convert values of any types to an Arrow array of strings and nulls, as `to_string` would."""
    # Stating the type saves Arrow a pass to infer it.
    arrow_type = pa.large_string() if values and isinstance(values[0], str) else None
    try:
        return cast_to_strings(pa.array(values, arrow_type, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        # A lone surrogate, as from a truncated emoji, becomes the replacement character.
        utf16 = (to_string(value).encode("utf-16", "surrogatepass") for value in values)
        return pa.array([text.decode("utf-16", "replace") for text in utf16], pa.large_string())


def cast_to_strings(array: pa.Array) -> pa.Array:
    if array.type == pa.large_string():
        return array
    has_large_float = False  # Arrow would write a large float with an exponent
    if pa.types.is_floating(array.type):
        array = array.cast(pa.float32()) if pa.types.is_float16(array.type) else array
        array = pc.if_else(pc.is_nan(array), None, array)
        has_large_float = pc.any(pc.greater_equal(pc.abs(array), 1e9)).as_py()
    if not has_large_float:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return array.cast(pa.large_string())
    return pa.array(map(to_string, array.to_pylist()), pa.large_string())


def flatten(record: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """Return the fields of a nested record as strings, with names such as `review.text`."""
    fields = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields.update(flatten(value, f"{prefix}{key}."))
        else:
            fields[f"{prefix}{key}"] = to_string(value)
    return fields


def to_columns(records: Iterable[Entry]) -> dict[str, list[str]]:
    """Return the first records as columns."""
    rows = [fields for _, fields in islice(records, PREVIEW_ROWS) if fields]
    names = list(dict.fromkeys(name for row in rows for name in row))[:1000]
    return {name: [row.get(name, "") for row in rows] for name in names}


def to_batches(
    records: Iterable[Entry], names: Sequence[str], table: bool = False
) -> Iterator[Records]:
    """Yield the records in batches. In a `table`, a record without fields is an empty row."""
    remaining = iter(records)
    while True:
        rows: list[tuple[object, ...]] = []
        size, incomplete = 0, {}
        for line, fields in islice(remaining, _BATCH_ROWS):
            values = [fields.get(name) if fields else None for name in names]
            if fields and not all(values):
                incomplete[len(rows)] = fields
                size += sum(map(len, fields.values()))
            rows.append((line, fields is None, table and fields == {}, *values))
            if (size := size + sum(map(len, filter(None, values)))) >= BLOCK_BYTES:
                break
        if not rows:
            return
        lines, malformed, blank, *columns = zip(*rows, strict=True)
        named = dict(zip(names, map(strings, columns), strict=True))
        numbers = np.array(lines, np.int64)
        yield Records(named, numbers, np.array(malformed), np.array(blank), incomplete)


def list_to_batches(records: list[Entry], names: Sequence[str] | None) -> Iterator[Records]:
    """Return batches of the named fields, or without names, of all that the records have."""
    return to_batches(records, names or list(to_columns(records)))


def flags(array: pa.Array) -> Bools:
    """Convert an Arrow boolean array to numpy, with False for null."""
    return np.asarray(array.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


def distinct(values: pa.Array) -> tuple[pa.Array, Ints]:
    """Return the distinct trimmed values, and each row's index into them."""
    encoded = pc.utf8_trim_whitespace(values.fill_null("")).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()
