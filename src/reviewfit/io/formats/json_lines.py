"""JSON lines, of which only the chosen fields are built."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TypedDict, TypeVar

import msgspec
import numpy as np
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.io.formats.json_document import STRING, field_names, objects, repaired
from reviewfit.io.headings import WORDS, mentions, roles
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.limits import MAX_DEPTH, too_deep
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Records, by_column, flags, flattened, strings

ANY_STRING = re.compile(STRING + rb"|'(?:[^'\\]++|\\.)*+'?")
_Record = TypeVar("_Record")
_WHOLE = msgspec.json.Decoder(dict[str, object]).decode


def recognises(file: InputFile, given: Source) -> bool:
    """Most lines are objects, and are themselves the records, not wrappers around a list."""
    lines = file.opening
    if not any(line.startswith(b"{") for line in lines) or lines[0].endswith((b"[", b"{")):
        return False
    if lines[0].startswith(b"[") or not (file.complete or b"\n" in file.head):
        return False
    check_depth(file.head_lines, file.name)
    records = [record for line in lines if (record := _parse(line, _WHOLE))]
    if 2 * len(records) < len(lines):
        return False
    first = (_parse(line, _WHOLE) for line in file.head_lines.data.split(b"\n", 200)[:200])
    if any(_holds_reviews(record, given) for record in first if record):
        return False
    if any(roles(field_names(record, nested=False), given) >= 2 for record in records):
        return True
    listed = (inner for record in records for path, inner in objects(record) if None in path)
    wrapper = len(lines) == 1 and any(isinstance(v, dict | list) for v in records[0].values())
    return not wrapper and not any(roles(inner, given) == 3 for inner in listed)


def _holds_reviews(record: Mapping[str, object], given: Source) -> bool:
    """Return True if a record has a list of reviews, and `text` names none of its own fields."""
    lists = {key: record[key] for key in record if mentions(key, WORDS["reviews"])}
    items = (flattened(item) for path, item in objects(lists) if path[1:] == (None,))
    return record.keys().isdisjoint(given.text or ()) and any(roles(item, given) for item in items)


def preview(file: InputFile, given: Source) -> Preview:
    check_depth(file.head_lines, file.name)
    records = (_parse(line, _WHOLE) for line in file.head_lines.data.split(b"\n"))
    return Preview(by_column((0, flattened(record)) for record in records if record))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    # A name such as `review.text` is a key of its own, or lies under the key `review`.
    keys = {name[:n] for name in plan.names for n, mark in enumerate(f"{name}.") if mark == "."}
    kind = TypedDict("kind", dict.fromkeys(keys, object), total=False)  # type: ignore[misc]
    decoder = msgspec.json.Decoder[dict[str, object] | None](kind)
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
        columns = {name: strings(_column(values, name)) for name in plan.names}
        malformed = np.array([record is None for record in records], np.bool_)
        lacking = [flags(pc.equal(column.fill_null(""), "")) for column in columns.values()]
        rows = np.flatnonzero(np.any(lacking, axis=0)).tolist()
        spans = {row: slice(*block.offsets[filled[row] : filled[row] + 2]) for row in rows}
        incomplete = {n: flattened(_parse(block.data[at], _WHOLE) or {}) for n, at in spans.items()}
        yield Records(columns, block.line + filled, malformed, incomplete=incomplete)


def check_depth(block: LineBlock, name: str) -> None:
    """Refuses a line that is nested too deeply. Only one with many brackets can be."""
    offsets, brackets = block.offsets, block.positions(lambda c: c | 0x20 == ord("{"))  # and `[`
    for row in np.flatnonzero(np.diff(np.searchsorted(brackets, offsets)) > MAX_DEPTH).tolist():
        bare = ANY_STRING.sub(b"", block.data[offsets[row] : offsets[row + 1]])
        codes = np.frombuffer(bare, np.uint8) | 0x20
        steps = (codes == ord("{")).astype(np.int8) - (codes == ord("}"))
        if np.cumsum(steps[steps != 0], dtype=np.int32).max(initial=0) > MAX_DEPTH:
            raise too_deep(name, block.line + row)


def _parse(line: bytes, decode: Callable[[bytes], _Record]) -> _Record | None:
    with suppress(ValueError, RecursionError):
        return decode(line)
    line = line.strip().removeprefix(BOM_UTF8).removesuffix(b",")
    with suppress(ValueError, RecursionError):
        return decode(ANY_STRING.sub(_escaped, repaired(line))) if line[:1] == b"{" else None
    return None


def _escaped(string: re.Match[bytes]) -> bytes:
    return re.sub(rb"[\0-\x1f]", lambda control: rb"\u%04x" % ord(control[0]), string[0])


def _column(values: Mapping[str, list[object]], name: str) -> list[object]:
    column = values[name]
    for key, outer in values.items():
        if name.startswith(f"{key}."):
            inner = (flattened(v, f"{key}.") if isinstance(v, dict) else {} for v in outer)
            column = [own.get(name, value) for own, value in zip(inner, column, strict=True)]
    return column
