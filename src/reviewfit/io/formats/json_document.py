"""Stream the records of a JSON document from any depth, or read pandas' table of columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from math import inf
from typing import Any

from reviewfit.config.specs import Source
from reviewfit.config.values import as_list
from reviewfit.errors import UserError
from reviewfit.io import input_file
from reviewfit.io.headings import HAS_TEXT, name_score
from reviewfit.io.input_file import InputFile
from reviewfit.io.records import Entry, Records, flatten, to_batches, to_columns, to_string
from reviewfit.io.rows import Layout, Preview, ReadPlan

_Event = tuple[str, Any]  # an ijson event: its name, and a value whose type depends on it
_Path = tuple[str | None, ...]  # the keys that lead to a value, with None for an item of a list
_PREVIEW_EVENTS = 200_000
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_NAN = re.compile(rb"(?s)(" + STRING + rb")|NaN|-?Infinity")
_LONE_SURROGATE = re.compile(rb"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f][0-9a-f]{2}))")


def recognises(file: InputFile, source: Source) -> bool:
    """Accept JSON even after a comment or a code fence, so that the error is about invalid JSON."""
    return re.match(rb'\s*((//|```).*\s+)?(\[\s*[\[\]{"]|\{\s*["}])', file.head) is not None


def preview(file: InputFile, source: Source) -> Preview:
    """Preview the objects in the head that look most like reviews."""
    pieces = (file.head[at : at + input_file.MB] for at in range(0, len(file.head), input_file.MB))
    events = islice(_events(pieces, file.name, file.complete), _PREVIEW_EVENTS)
    objects: dict[_Path, list[Mapping[str, object]]] = defaultdict(list)
    for first in events:
        for path, record in walk_objects(_build_value(chain([first], events), 0, file.name)):
            objects[path].append(record)
    scores = {}
    for path, records in objects.items():
        if names := {name for record in records for name in field_names(record, None in path)}:
            scores[path] = name_score(names, source)
    # Prefer known names, then the items of a list, then more objects, then a shorter path.
    ranks = {p: (scores[p], p[-1:] == (None,), len(objects[p]), -len(p)) for p in scores}
    home = max(ranks, key=ranks.__getitem__, default=())
    if None in home or scores.get(home, 0) >= HAS_TEXT:
        paths = [p for p in scores if _shape(p) == _shape(home) and scores[p] == scores[home]]
        rows = (flatten(record) for path in paths for record in objects[path])
        return Preview(to_columns(enumerate(rows)), Layout(home=home))
    if () not in objects or not all(isinstance(v, dict | list) for v in objects[()][0].values()):
        raise UserError(
            f"{file.name} is JSON, but holds no list of records such as "
            '[{"rating": 5, "text": "..."}]. From pandas, save it with orient="records".'
        )
    return Preview(to_columns(_records_from_columns(file)), Layout(by_columns=True))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    records = _records_from_columns(file) if plan.layout.by_columns else _records(file, plan)
    return to_batches(records, plan.names)


def walk_objects(value: object, path: _Path = ()) -> Iterator[tuple[_Path, Mapping[str, object]]]:
    """Yield every object in a JSON value, at any depth, with its path."""
    if isinstance(value, dict):
        yield path, value
        for key, inner in value.items():
            yield from walk_objects(inner, (*path, key))
    for inner in value if isinstance(value, list) else ():
        yield from walk_objects(inner, (*path, None))


def field_names(record: Mapping[str, object], nested: bool) -> Iterator[str]:
    """Yield the keys of scalars, also in Apple's wrappers. If `nested`, go one level down too."""
    for key, value in record.items():
        wrapped = isinstance(value, dict) and (nested or value.keys() <= {"label", "attributes"})
        if wrapped or not isinstance(value, dict | list):
            yield key
        if nested and isinstance(value, dict):
            yield from field_names(value, nested=False)


def repair_json(data: bytes) -> bytes:
    """Fix the invalid JSON that programs often write. `data` must start outside any string.

    NaN and Infinity become null. A lone surrogate, as from a truncated emoji, becomes the
    replacement character.
    """
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", data)
    return _LONE_SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)


def _events(chunks: Iterable[bytes], name: str, complete: bool = True) -> Iterator[_Event]:
    """Yield ijson's events. If the chunks are not `complete`, the JSON may end anywhere."""
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    pending, open_quote, unparsed_bytes = b"", b"", 0
    try:
        for chunk in chain(chunks, [None] * complete):
            pending += chunk or b""
            # Cut after a comma or a space: never inside a word or escape, but maybe in a string.
            cut = len(pending) if chunk is None else max(map(pending.rfind, b", ")) + 1
            piece, pending = open_quote + pending[:cut], pending[cut:]
            if cut:  # an empty piece would signal the end of the input
                parser.send(repair_json(piece)[len(open_quote) :])
                unescaped = piece.replace(b"\\\\", b"")
                open_quote = b'"' * ((unescaped.count(b'"') - unescaped.count(b'\\"')) % 2)
            if chunk is None:
                parser.close()
            unparsed_bytes = 0 if events else unparsed_bytes + len(chunk or b"")
            if unparsed_bytes > input_file.MAX_RECORD:
                raise UserError(f"A value in {name} is too long: {input_file.REVIEW_LIMIT}.")
            yield from events
            events.clear()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        detail = to_string(error.args[0] if error.args else "").replace("(right here) ------^", "")
        cause = " ".join(detail.split())[:160]
        raise UserError(f"{name} is not valid JSON, or is cut short: {cause}") from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()


def _build_value(
    events: Iterator[_Event], start_depth: int, name: str, max_size: float = inf, number: int = 1
) -> Any:
    """Return the next value, or as much of it as the events contain. `number` is for errors."""
    from ijson import ObjectBuilder

    builder, depth, size = ObjectBuilder(), start_depth, 0
    for event, value in events:
        builder.event(event, value)
        size += 32 + (len(value) if event == "string" else 0)
        if size > max_size:
            raise input_file.too_long(name, number, "record")
        if (depth := depth + _DEPTH_CHANGE.get(event, 0)) > input_file.MAX_DEPTH:
            raise input_file.too_deep(name, number, "record")
        if depth == start_depth:
            break
    return builder.value


def _records(file: InputFile, plan: ReadPlan) -> Iterator[Entry]:
    """Yield the values at `layout.home`, and objects at similar paths with a text and a label."""
    home, needed = list(plan.layout.home), {*plan.text[:1], plan.roles.get("label")} - {None}
    path: list[str | None] = []
    number = skipped = 0
    events = _events(file.chunks(), file.name)
    for event, value in events:
        if event == "map_key":
            path[-1] = value
        elif event == "start_map" and (path == home or _shape(path) == _shape(home)):
            remaining = chain([(event, value)], events)
            fields = flatten(
                _build_value(remaining, len(path), file.name, input_file.MAX_RECORD, number + 1)
            )
            if path == home or fields.keys() >= (needed or {*plan.names[:1]}):
                yield (number := number + 1), fields
            else:
                skipped += 1
        elif event.startswith("start"):
            if event == "start_map" and path[-1:] == [None] and len(path) >= len(home):
                skipped += 1
            path.append(None)
            if len(path) > input_file.MAX_DEPTH:
                raise input_file.too_deep(file.name, number + 1, "record")
        elif event.startswith("end"):
            path.pop()
        elif path == home:
            yield (number := number + 1), None
    if skipped:
        where = ".".join(filter(None, home)) or "the top"
        file.notes.append(
            f"The records of {file.name} are read from `{where}`. Objects in other places "
            f"({skipped:,}) are left out."
        )


def _shape(path: Sequence[str | None]) -> list[bool]:
    return [key is None for key in path]


def _records_from_columns(file: InputFile) -> Iterator[Entry]:
    """Load a table with a mapping or a list for each column, or in pandas' `split` form."""
    table = file.load_once(lambda _: _build_value(_events(file.chunks(), file.name), 0, file.name))
    if {"columns", "data"} <= table.keys():
        names = list(map(str, as_list(table["columns"])))
        rows = (dict(zip(names, as_list(row), strict=False)) for row in as_list(table["data"]))
    else:
        columns = {
            name: cells if isinstance(cells, dict) else dict(enumerate(as_list(cells)))
            for name, cells in table.items()
        }
        index = dict.fromkeys(chain.from_iterable(columns.values()))
        rows = ({name: column.get(key) for name, column in columns.items()} for key in index)
    return enumerate(map(flatten, rows), 1)
