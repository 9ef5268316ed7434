"""What a reader yields, and ways to make it from plain values."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Ints
from reviewfit.io.decoding import LENIENT, recoded
from reviewfit.io.input_file import BLOCK_BYTES

PREVIEW_ROWS = 5000
_BATCH_ROWS = 200_000
PRINTED_LIST = re.compile(r"""\[(u?['"]|[\d.]*\]$)""")  # as scrapers leave it in a cell: ['5.0']


@dataclass(frozen=True)
class Records:
    """Some rows of the chosen columns, as `large_string` arrays that may hold nulls."""

    columns: Mapping[str, pa.Array]
    line: Ints
    malformed: Bools | None = None
    blank: Bools | None = None  # a row of a table in which every cell is empty
    # All fields of each record that lacks one of the chosen, by its row.
    incomplete: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


# A record's line number and its fields, or None if it is malformed. An empty row has no fields.
Numbered = tuple[int, Mapping[str, str] | None]


def spelled(value: object) -> str:
    """A value as a string, whichever format it came in. The items of a list get a line each."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        return str(int(value) if float(value).is_integer() else float(value))
    if isinstance(value, bytes):
        return b"".join(piece for piece, _ in recoded([value], LENIENT)).decode()
    return "\n".join(map(spelled, value)) if isinstance(value, list | tuple) else str(value)


def literal(text: str) -> object:
    """Return the value of a Python literal, or the text itself if it is none."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about an unknown escape
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def unlisted(cells: Iterable[str | None]) -> list[str]:
    """Return the cells, with the items of each printed list on lines of their own."""
    return [spelled(literal(c) if c and PRINTED_LIST.match(c) else c) for c in cells]


def strings(values: Sequence[object]) -> pa.Array:
    """Values of any types, each spelled as `spelled` spells it, or null."""
    kind = pa.large_string() if values and isinstance(values[0], str) else None  # spares a pass
    try:
        return arrow_strings(pa.array(values, kind, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        # Half of a surrogate pair, as a cut-off emoji leaves, becomes the replacement character.
        wide = (spelled(value).encode("utf-16", "surrogatepass") for value in values)
        return pa.array([text.decode("utf-16", "replace") for text in wide], pa.large_string())


def arrow_strings(array: pa.Array) -> pa.Array:
    if array.type == pa.large_string():
        return array
    exponent = False  # which Arrow would write for a large float
    if pa.types.is_floating(array.type):
        array = array.cast(pa.float32()) if pa.types.is_float16(array.type) else array
        array = pc.if_else(pc.is_nan(array), None, array)
        exponent = pc.any(pc.greater_equal(pc.abs(array), 1e9)).as_py()
    try:
        if not exponent:
            return array.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    return pa.array(map(spelled, array.to_pylist()), pa.large_string())


def flattened(record: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """The fields of a nested record, named like `review.text`."""
    fields = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields.update(flattened(value, f"{prefix}{key}."))
        else:
            fields[f"{prefix}{key}"] = spelled(value)
    return fields


def by_column(records: Iterable[Numbered]) -> dict[str, list[str]]:
    """The first records, for a preview."""
    rows = [fields for _, fields in islice(records, PREVIEW_ROWS) if fields]
    names = list(dict.fromkeys(name for row in rows for name in row))[:1000]
    return {name: [row.get(name, "") for row in rows] for name in names}


def batched(
    records: Iterable[Numbered], names: Sequence[str], table: bool = False
) -> Iterator[Records]:
    """Records gathered into columns. In a `table`, a record without fields is an empty row."""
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


def flags(array: pa.Array) -> Bools:
    """An Arrow boolean array in numpy, with False for null."""
    return np.asarray(array.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)
