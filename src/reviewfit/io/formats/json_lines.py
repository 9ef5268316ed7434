"""JSON lines. Arrow parses a block at a time; a block that it rejects is read line by line."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.io.formats.nesting import check_line
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile, LineBlock, positions
from reviewfit.io.limits import MAX_DEPTH
from reviewfit.io.records import (
    PREVIEW_ROWS,
    Choose,
    Numbered,
    Records,
    arrow_strings,
    batched,
    flattened,
    opening_lines,
    preview_of,
)

_DECODER = json.JSONDecoder(strict=False)
_TYPES = {str: pa.large_string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_EXACT_FLOATS = 2.0**53  # from here on, a float loses digits of a whole number, such as an id

# Where a column is in a record, and the type that Arrow is told to expect there.
_Field = tuple[tuple[str, ...], pa.DataType]


def is_json_lines(input_file: InputFile) -> bool:
    """Most lines are objects, and are themselves the records, not wrappers around a list."""
    start = input_file.head[:4096].lstrip()
    if start.startswith(b"[") or (not input_file.complete and b"\n" not in input_file.head):
        return False
    lines = opening_lines(input_file.head)
    records = [record for n, line in enumerate(lines, 1) if (record := _parse(line, input_file, n))]
    if 2 * len(records) < len(lines) or not records or start.split(b"\n")[0].endswith((b"[", b"{")):
        return False
    if any(roles(record, input_file.source) >= 2 for record in map(_scalars, records)):
        return True
    nested = any(isinstance(value, dict | list) for value in records[0].values())
    return not (
        any(_holds_reviews(r, input_file.source) for r in records) or (nested and len(lines) == 1)
    )


def _scalars(record: Mapping[str, object]) -> list[str]:
    return [key for key, value in record.items() if not isinstance(value, dict | list)]


def _holds_reviews(value: object, source: Source) -> bool:
    if isinstance(value, dict):
        return any(_holds_reviews(inner, source) for inner in value.values())
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (roles(first, source) == 3 or _holds_reviews(first, source))


def read_json_lines(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    head = input_file.head_lines[:PREVIEW_ROWS]
    first = [record for n, line in enumerate(head, 1) if (record := _parse(line, input_file, n))]
    names = choose(preview_of((0, flattened(record)) for record in first))
    fields = _fields(first, names)
    for block in input_file.blocks():
        records = _at_once(block, fields, input_file) if fields else None
        yield from [records] if records else batched(_one_by_one(block, input_file), names)


def _parse(line: bytes, input_file: InputFile, number: int) -> dict[str, object] | None:
    line = line.strip().removeprefix(b"\xef\xbb\xbf").removesuffix(b",")
    if not line.startswith(b"{"):
        return None
    check_line(line, input_file.name, number)
    try:
        record: dict[str, object] = _DECODER.decode(line.decode())
    except (ValueError, RecursionError):
        return None
    return record


def _one_by_one(block: LineBlock, input_file: InputFile) -> Iterator[Numbered]:
    for number, line in enumerate(block.data.split(b"\n"), block.line):
        if line.strip():
            record = _parse(line, input_file, number)
            yield number, None if record is None else flattened(record)


def _leaves(
    record: Mapping[str, object], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], type]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        elif value is not None:
            yield (*path, key), type(value)


def _fields(
    first: Iterable[Mapping[str, object]], names: Sequence[str]
) -> dict[str, _Field] | None:
    """None if a column holds lists or values of mixed types, which Arrow does not take."""
    leaves = {leaf for record in first for leaf in _leaves(record, ())}
    fields = {}
    for name in names:
        found = {(path, kind) for path, kind in leaves if ".".join(path) == name}
        found -= {(path, int) for path, kind in found if kind is float}
        if len(found) != 1 or (leaf := found.pop())[1] not in _TYPES:
            return None
        fields[name] = (leaf[0], _TYPES[leaf[1]])
    return fields


def _struct(fields: Sequence[_Field]) -> list[tuple[str, pa.DataType]]:
    nested = []
    for key in dict.fromkeys(path[0] for path, _ in fields):
        inner = [(path[1:], kind) for path, kind in fields if path[0] == key]
        whole = next((kind for path, kind in inner if not path), None)
        nested.append((key, pa.struct(_struct(inner)) if whole is None else whole))
    return nested


def _at_once(block: LineBlock, fields: dict[str, _Field], input_file: InputFile) -> Records | None:
    data = np.frombuffer(block.data, np.uint8)
    offsets = block.offsets
    filled = np.flatnonzero(np.diff(offsets) > 1)
    starts, ends = offsets[filled], offsets[filled + 1]
    if not len(filled) or (data[starts] != ord("{")).any() or (data[ends - 2] != ord("}")).any():
        return None
    brackets = positions(block.data, lambda codes: codes | 0x20 == ord("{"))  # and `[`
    for row in np.flatnonzero(np.diff(np.searchsorted(brackets, offsets)) > MAX_DEPTH).tolist():
        check_line(block.data[offsets[row] : offsets[row + 1]], input_file.name, block.line + row)
    table = _table(block.data, list(fields.values()))
    if table is None:  # a column of whole numbers may go on to hold a fraction
        wider = [(path, pa.float64() if t == pa.int64() else t) for path, t in fields.values()]
        table = _table(block.data, wider) if wider != list(fields.values()) else None
    if table is None or len(table) != len(filled):
        return None
    columns = {}
    for name, (path, _) in fields.items():
        column = table[path[0]].chunk(0)
        values = pc.struct_field(column, path[1:]) if path[1:] else column
        if values.type == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= _EXACT_FLOATS:
            return None
        columns[name] = arrow_strings(values)
    return Records(columns, block.line + filled)


def _table(data: bytes, fields: Sequence[_Field]) -> pa.Table | None:
    from pyarrow import json as arrow_json

    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(
                explicit_schema=pa.schema(_struct(fields)), unexpected_field_behavior="ignore"
            ),
        )
        table.validate(full=True)  # an escaped half of a surrogate pair gives invalid UTF-8
    except (pa.ArrowInvalid, UnicodeError):
        return None
    return table if table.column(0).num_chunks == 1 else None
