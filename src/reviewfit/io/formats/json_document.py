"""A JSON document that holds its records at any depth, streamed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from reviewfit.errors import UserError
from reviewfit.io.formats.nesting import Nesting
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import MAX_RECORD, MB, REVIEW_LIMIT, too_long
from reviewfit.io.records import Choose, Numbered, Records, flattened, previewed

_Event = tuple[str, Any]  # ijson's, whose value has the type that its name says
_Path = tuple[str | None, ...]  # the keys that lead to a value, with None for an item of a list
_SURVEYED_EVENTS = 200_000
_SURROGATE = re.compile(
    rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


def is_json(input_file: InputFile) -> bool:
    """Also under a comment or a code fence, so that the message is about invalid JSON."""
    return re.match(rb'\s*((//|```).*\s+)?(\[\s*[\[\]{"]|\{\s*["}])', input_file.head) is not None


def read_json(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    yield from previewed(_records(input_file, _locate(input_file)), choose)


def _pieces(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Pieces small enough that their events fit in memory, cut inside no word or escape."""
    held = bytearray()
    for chunk in chunks:
        for start in range(0, len(chunk), MB):
            piece = chunk[start : start + MB]
            if cut := max(piece.rfind(b","), piece.rfind(b" ")) + 1:
                yield bytes(held + piece[:cut])
                held.clear()
            held += piece[cut:]
            if len(held) > MAX_RECORD:
                raise UserError(f"A value in {name} is too long: {REVIEW_LIMIT}.")
    if held:  # an empty piece would tell the parser that it is the end
        yield bytes(held)


def _without_half_pairs(piece: bytes) -> bytes:
    """A cut-off emoji leaves half of a surrogate pair, which the parser does not take."""
    return _SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], piece)


def _events(chunks: Iterable[bytes], name: str, complete: bool = True) -> Iterator[_Event]:
    import ijson

    nesting = Nesting(name)
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    pending, line = 0, 1
    try:
        for piece in _pieces(chunks, name):
            piece = nesting.without_nan(_without_half_pairs(piece))
            nesting.feed(piece)
            parser.send(piece)
            pending = 0 if events else pending + len(piece)
            if pending > MAX_RECORD:
                raise too_long(name, line)
            line += piece.count(b"\n")
            yield from events
            events.clear()
        if complete:
            parser.close()
        yield from events
    except (ijson.JSONError, UnicodeError, ValueError, ArithmeticError) as error:
        detail = error.args[0] if error.args else ""
        words = detail.decode(errors="replace") if isinstance(detail, bytes) else str(detail)
        cause = " ".join(words.replace("(right here) ------^", "").split())[:160]
        raise UserError(f"{name} is not valid JSON, or is cut short: {cause}") from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()


def _locate(input_file: InputFile) -> _Path:
    """The path of the objects in the head that look most like reviews."""
    keys: dict[_Path, set[str]] = defaultdict(set)
    counts: Counter[_Path] = Counter()
    path: list[str | None] = []
    events = _events([input_file.head], input_file.name, input_file.complete)
    for _, (event, value) in zip(range(_SURVEYED_EVENTS), events, strict=False):
        if event == "map_key":
            path[-1] = value
            keys[tuple(path[:-1])].add(value)
        elif event in ("start_map", "start_array"):
            if path and (event == "start_array" or None not in path):  # this key is no field
                keys[tuple(path[:-1])].discard(path[-1] or "")
            counts[tuple(path)] += event == "start_map"
            path.append(None)
        elif event in ("end_map", "end_array"):
            path.pop()
    below: dict[_Path, set[str]] = defaultdict(set)  # with the fields of the objects inside
    for parent, names in keys.items():
        below[parent] |= names
        if parent and parent[-1] is not None and None in parent:
            below[parent[:-1]] |= names

    def likeness(parent: _Path) -> tuple[int, bool, int, int]:
        return (
            roles(below[parent], input_file.source),
            parent[-1:] == (None,),
            counts[parent],
            -len(parent),
        )

    best = max((parent for parent in below if below[parent]), key=likeness, default=None)
    if best is None or (None not in best and likeness(best)[0] < 2):
        raise UserError(
            f"{input_file.name} is JSON, but holds no list of records such as "
            '[{"rating": 5, "text": "..."}]. From pandas, save it with orient="records".'
        )
    return best


def _records(input_file: InputFile, home: _Path) -> Iterator[Numbered]:
    """The values at `home`, and those that look like reviews at other paths."""
    path: list[str | None] = []
    number = passed_over = 0
    events = _events(input_file.chunks(), input_file.name)
    for event, value in events:
        if event == "map_key":
            path[-1] = value
        elif event in ("end_map", "end_array"):
            path.pop()
        elif event == "start_map" and len(path) == len(home) and _alike(path, home):
            fields = flattened(_build(events, input_file.name, number + 1))
            if tuple(path) == home or _likeness(fields, input_file) == 3:
                number += 1
                yield number, fields
            else:
                passed_over += 1
        elif event in ("start_map", "start_array"):
            passed_over += event == "start_map" and path[-1:] == [None] and len(path) >= len(home)
            path.append(None)
        elif tuple(path) == home:
            number += 1
            yield number, None
    if passed_over:
        where = ".".join(key for key in home if key is not None) or "the top"
        input_file.notes.append(
            f"The records of {input_file.name} are read from `{where}`. Objects in other places "
            f"({passed_over:,}) are left out."
        )


def _alike(path: list[str | None], home: _Path) -> bool:
    return all((one is None) == (other is None) for one, other in zip(path, home, strict=True))


def _likeness(fields: Iterable[str], input_file: InputFile) -> int:
    found = roles((name.rsplit(".", 1)[-1] for name in fields), input_file.source)
    return found if input_file.source.labelled else found | 1


def _build(events: Iterator[_Event], name: str, number: int) -> dict[str, object]:
    """The object whose start was the last event."""
    from ijson import ObjectBuilder

    builder = ObjectBuilder()
    builder.event("start_map", None)
    depth, size = 1, 0
    for event, value in events:
        if event == "number" and not isinstance(value, int):
            value = float(value)
        builder.event(event, value)
        size += 32 + (len(value) if event == "string" else 0)
        if size > MAX_RECORD:
            raise too_long(name, number, "record")
        depth += (event == "start_map") - (event == "end_map")
        if not depth:
            break
    record: dict[str, object] = builder.value
    return record
