"""A JSON document that holds its records at any depth, streamed; or pandas' table of columns."""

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
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import MAX_DEPTH, MAX_RECORD, MB, REVIEW_LIMIT, too_deep, too_long
from reviewfit.io.plan import Layout, Preview, ReadPlan
from reviewfit.io.records import Numbered, Records, batched, by_column, flattened, spelled

_Event = tuple[str, Any]  # ijson's, whose value has the type that its name says
_Path = tuple[str | None, ...]  # the keys that lead to a value, with None for an item of a list
_SURVEYED_EVENTS = 200_000
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_NAN = re.compile(rb"(?s)(" + STRING + rb")|NaN|-?Infinity")
_HALF_PAIR = re.compile(rb"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f][0-9a-f]{2}))")


def recognises(file: InputFile, given: Source) -> bool:
    """Also under a comment or a code fence, so that the message is about invalid JSON."""
    return re.match(rb'\s*((//|```).*\s+)?(\[\s*[\[\]{"]|\{\s*["}])', file.head) is not None


def preview(file: InputFile, given: Source) -> Preview:
    """The records are the objects in the head that look most like reviews."""
    pieces = (file.head[at : at + MB] for at in range(0, len(file.head), MB))
    events = islice(_events(pieces, file.name, file.complete), _SURVEYED_EVENTS)
    found: dict[_Path, list[Mapping[str, object]]] = defaultdict(list)
    for first in events:
        for path, record in objects(_value(chain([first], events), 0, file.name, inf)):
            found[path].append(record)
    names = {at: {n for r in found[at] for n in field_names(r, None in at)} for at in found}
    known = {path: roles(own, given) for path, own in names.items() if own}
    ranks = {at: (known[at], at[-1:] == (None,), len(found[at]), -len(at)) for at in known}
    home = max(ranks, key=ranks.__getitem__, default=())
    if None in home or known.get(home, 0) >= 2:
        paths = [at for at in known if _shape(at) == _shape(home) and known[at] == known[home]]
        records = (flattened(record) for at in paths for record in found[at])
        return Preview(by_column(enumerate(records)), Layout(home=home))
    if () not in found or not all(isinstance(own, dict | list) for own in found[()][0].values()):
        raise UserError(
            f"{file.name} is JSON, but holds no list of records such as "
            '[{"rating": 5, "text": "..."}]. From pandas, save it with orient="records".'
        )
    return Preview(by_column(_by_columns(file)), Layout(by_columns=True))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    records = _by_columns(file) if plan.layout.by_columns else _records(file, plan)
    return batched(records, plan.names)


def objects(value: object, path: _Path = ()) -> Iterator[tuple[_Path, Mapping[str, object]]]:
    """Every object in a value, at any depth."""
    if isinstance(value, dict):
        yield path, value
        for key, inner in value.items():
            yield from objects(inner, (*path, key))
    for inner in value if isinstance(value, list) else ():
        yield from objects(inner, (*path, None))


def field_names(record: Mapping[str, object], nested: bool) -> Iterator[str]:
    """The keys of single values, also of those that Apple wraps; if `nested`, one level down."""
    for key, value in record.items():
        wrapped = isinstance(value, dict) and (nested or value.keys() <= {"label", "attributes"})
        if wrapped or not isinstance(value, dict | list):
            yield key
        if nested and isinstance(value, dict):
            yield from field_names(value, nested=False)


def repaired(data: bytes) -> bytes:
    """Without what programs write though JSON lacks it. `data` starts outside any string.

    NaN and Infinity become null, and the half of a surrogate pair that a cut-off emoji leaves
    becomes the replacement character.
    """
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", data)
    return _HALF_PAIR.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def _events(chunks: Iterable[bytes], name: str, complete: bool = True) -> Iterator[_Event]:
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    held, opening, silent = b"", b"", 0
    try:
        for chunk in chain(chunks, [None] * complete):
            held += chunk or b""
            # A piece ends inside no word or escape, but it may end inside a string.
            cut = len(held) if chunk is None else max(held.rfind(b","), held.rfind(b" ")) + 1
            piece, held = opening + held[:cut], held[cut:]
            if cut:  # an empty piece would tell the parser that it is the end
                parser.send(repaired(piece)[len(opening) :])
                bare = piece.replace(b"\\\\", b"")
                opening = b'"' * ((bare.count(b'"') - bare.count(b'\\"')) % 2)
            if chunk is None:
                parser.close()
            if (silent := 0 if events else silent + len(chunk or b"")) > MAX_RECORD:
                raise UserError(f"A value in {name} is too long: {REVIEW_LIMIT}.")
            yield from events
            events.clear()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        detail = spelled(error.args[0] if error.args else "").replace("(right here) ------^", "")
        cause = " ".join(detail.split())[:160]
        raise UserError(f"{name} is not valid JSON, or is cut short: {cause}") from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()


def _value(events: Iterator[_Event], around: int, name: str, most: float, number: int = 1) -> Any:
    """The next value, or as much of it as there is. It lies `around` levels deep."""
    from ijson import ObjectBuilder

    builder, depth, size = ObjectBuilder(), around, 0
    for event, value in events:
        builder.event(event, value)
        size += 32 + (len(value) if event == "string" else 0)
        if size > most:
            raise too_long(name, number, "record")
        if (depth := depth + _STEPS.get(event, 0)) > MAX_DEPTH:
            raise too_deep(name, number, "record")
        if depth == around:
            break
    return builder.value


def _records(file: InputFile, plan: ReadPlan) -> Iterator[Numbered]:
    """The values at the layout's home, and those with a text and a label at paths like it."""
    home, needed = list(plan.layout.home), {*plan.text[:1], plan.roles.get("label")} - {None}
    path: list[str | None] = []
    number = passed_over = 0
    events = _events(file.chunks(), file.name)
    for event, value in events:
        if event == "map_key":
            path[-1] = value
        elif event == "start_map" and (path == home or _shape(path) == _shape(home)):
            own = chain([(event, value)], events)
            fields = flattened(_value(own, len(path), file.name, MAX_RECORD, number + 1))
            if path == home or fields.keys() >= (needed or {*plan.names[:1]}):
                yield (number := number + 1), fields
            else:
                passed_over += 1
        elif event.startswith("start"):
            passed_over += event == "start_map" and path[-1:] == [None] and len(path) >= len(home)
            path.append(None)
            if len(path) > MAX_DEPTH:
                raise too_deep(file.name, number + 1, "record")
        elif event.startswith("end"):
            path.pop()
        elif path == home:
            yield (number := number + 1), None
    if passed_over:
        where = ".".join(filter(None, home)) or "the top"
        file.notes.append(
            f"The records of {file.name} are read from `{where}`. Objects in other places "
            f"({passed_over:,}) are left out."
        )


def _shape(path: Sequence[str | None]) -> list[bool]:
    return [key is None for key in path]


def _by_columns(file: InputFile) -> Iterator[Numbered]:
    """A mapping or list for each column; or pandas' `split`. The table is held in memory."""
    table = file.loaded(lambda file: _value(_events(file.chunks(), file.name), 0, file.name, inf))
    if {"columns", "data"} <= table.keys():
        names = list(map(str, as_list(table["columns"])))
        rows = (dict(zip(names, as_list(row), strict=False)) for row in as_list(table["data"]))
    else:
        own = {
            n: c if isinstance(c, dict) else dict(enumerate(as_list(c))) for n, c in table.items()
        }
        index = dict.fromkeys(chain.from_iterable(own.values()))
        rows = ({name: column.get(key) for name, column in own.items()} for key in index)
    return enumerate(map(flattened, rows), 1)
