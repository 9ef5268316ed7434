"""Read JSON lines, decoding only the chosen fields."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TypedDict

import msgspec
import numpy as np
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.io.formats.json_document import STRING, field_names, repair_json, walk_objects
from reviewfit.io.headings import HAS_BOTH, HAS_TEXT, WORDS, mentions, name_score
from reviewfit.io.input_file import MAX_DEPTH, InputFile, LineBlock, too_deep
from reviewfit.io.records import Records, flags, flatten, strings, to_columns
from reviewfit.io.rows import Preview, ReadPlan

ANY_STRING = re.compile(STRING + rb"|'(?:[^'\\]++|\\.)*+'?")
_Object = dict[str, object]
_decode = msgspec.json.Decoder(_Object).decode


def recognises(file: InputFile, source: Source) -> bool:
    """Return True if most lines are objects that are records, and not wrappers around a list."""
    lines = file.first_lines
    if not any(line.startswith(b"{") for line in lines) or lines[0].endswith((b"[", b"{")):
        return False
    if lines[0].startswith(b"[") or not (file.complete or b"\n" in file.head):
        return False
    check_depth(file.head_lines, file.name)
    records = [record for line in lines if (record := _parse(line))]
    if 2 * len(records) < len(lines):
        return False
    first = (_parse(line) for line in file.head_lines.data.split(b"\n", 200)[:200])
    if any(_has_review_list(record, source) for record in first if record):
        return False
    if any(name_score(field_names(record, nested=False), source) >= HAS_TEXT for record in records):
        return True
    listed = (inner for record in records for path, inner in walk_objects(record) if None in path)
    wrapper = len(lines) == 1 and any(isinstance(v, dict | list) for v in records[0].values())
    return not wrapper and not any(name_score(inner, source) == HAS_BOTH for inner in listed)


def _has_review_list(record: Mapping[str, object], source: Source) -> bool:
    """Return True if a record has a list of reviews, and `text` names none of its top fields."""
    lists = {key: record[key] for key in record if mentions(key, WORDS["reviews"])}
    items = (flatten(item) for path, item in walk_objects(lists) if path[1:] == (None,))
    has_named_text = not record.keys().isdisjoint(source.text or ())
    return not has_named_text and any(name_score(item, source) for item in items)


def preview(file: InputFile, source: Source) -> Preview:
    check_depth(file.head_lines, file.name)
    records = (_parse(line) for line in file.head_lines.data.split(b"\n"))
    return Preview(to_columns((0, flatten(record)) for record in records if record))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    # A name such as `review.text` is either one key, or the key `text` inside `review`.
    keys = {name[:n] for name in plan.names for n, mark in enumerate(f"{name}.") if mark == "."}
    schema = TypedDict("schema", dict.fromkeys(keys, object), total=False)  # type: ignore[misc]
    decoder = msgspec.json.Decoder[_Object | None](schema)
    for block in file.blocks():
        check_depth(block, file.name)
        filled, records = np.flatnonzero(np.diff(block.offsets) > 1), []
        with suppress(ValueError, RecursionError):
            records = decoder.decode_lines(block.data)
        if len(records) != len(filled):
            lines = block.data.split(b"\n")
            filled = np.flatnonzero([bool(line.strip()) for line in lines])
            records = [_parse(lines[number], decoder.decode) for number in filled]
        values = {key: [record.get(key) if record else None for record in records] for key in keys}
        columns = {name: strings(_nested_column(values, name)) for name in plan.names}
        malformed = np.array([record is None for record in records], np.bool_)
        is_empty = [flags(pc.equal(column.fill_null(""), "")) for column in columns.values()]
        incomplete = {}
        for row in np.flatnonzero(np.any(is_empty, axis=0)).tolist():
            start, end = block.offsets[filled[row] : filled[row] + 2]
            incomplete[row] = flatten(_parse(block.data[start:end]) or {})
        yield Records(columns, block.line + filled, malformed, incomplete=incomplete)


def check_depth(block: LineBlock, name: str) -> None:
    """Raise if a line is nested too deeply. Only lines with many brackets need to be checked."""
    # Setting the bit 0x20 turns `[` into `{`, and `]` into `}`.
    offsets, brackets = block.offsets, block.positions(lambda c: c | 0x20 == ord("{"))
    for row in np.flatnonzero(np.diff(np.searchsorted(brackets, offsets)) > MAX_DEPTH).tolist():
        structure = ANY_STRING.sub(b"", block.data[offsets[row] : offsets[row + 1]])
        codes = np.frombuffer(structure, np.uint8) | 0x20
        steps = (codes == ord("{")).astype(np.int8) - (codes == ord("}"))
        if np.cumsum(steps[steps != 0], dtype=np.int32).max(initial=0) > MAX_DEPTH:
            raise too_deep(name, block.line + row)


def _parse(line: bytes, decode: Callable[[bytes], _Object | None] = _decode) -> _Object | None:
    """Decode a line, leniently if necessary. Return None if it is malformed."""
    with suppress(ValueError, RecursionError):
        return decode(line)
    with suppress(ValueError, RecursionError):
        record = json.loads(repair_json(line.strip().removesuffix(b",")), strict=False)
        return record if isinstance(record, dict) else None
    return None


def _nested_column(values: Mapping[str, list[object]], name: str) -> list[object]:
    column = values[name]
    for key, outer in values.items():
        if name.startswith(f"{key}."):
            inner = (flatten(v, f"{key}.") if isinstance(v, dict) else {} for v in outer)
            column = [fields.get(name, value) for fields, value in zip(inner, column, strict=True)]
    return column
