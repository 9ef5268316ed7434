"""XML with an element for each review, whose children and attributes are its fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NoReturn
from xml.parsers import expat

from reviewfit.errors import UserError
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import MAX_DEPTH, MAX_RECORD, MAX_REVIEW, MB, too_deep, too_long
from reviewfit.io.records import Choose, Numbered, Records, previewed

_MAX_TAG = 2 * MAX_REVIEW  # expat scans an unfinished tag again with each piece
# The line, then an opening tag with its attributes, or text, or None for a closing tag.
_Event = tuple[int, tuple[str, dict[str, str]] | str | None]


def is_xml(input_file: InputFile) -> bool:
    start = input_file.head[:4096].lstrip()
    tags = re.match(rb"<[\w:.-]+(\s[^<>]*)?>\s*<[\w!]", start)
    return bool(tags) or start.startswith((b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<!--"))


def read_xml(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    if re.match(rb"\s*<(!doctype )?html", input_file.head[:200], re.IGNORECASE):
        raise UserError(f"{input_file.name} is a web page, not a file of reviews.")
    yield from previewed(_records(input_file, _record_tag(input_file)), choose)


def _events(chunks: Iterable[bytes], name: str, complete: bool = True) -> Iterator[_Event]:
    parser = expat.ParserCreate("utf-8")
    events: list[_Event] = []
    depth = pending = 0

    def add(event: tuple[str, dict[str, str]] | str | None, step: int = 0) -> None:
        nonlocal depth
        depth += step
        if depth > MAX_DEPTH:
            raise too_deep(name, parser.CurrentLineNumber)
        events.append((parser.CurrentLineNumber, event))

    def refuse(*_: object) -> NoReturn:
        raise UserError(f"{name} declares entities in a DTD, which are never expanded. Remove it.")

    parser.buffer_text = True
    parser.UseForeignDTD(True)  # so that `&nbsp;` is passed on, not rejected; none is ever loaded
    parser.StartElementHandler = lambda tag, attributes: add((tag.split(":")[-1], attributes), 1)
    parser.EndElementHandler = lambda _: add(None, -1)
    parser.CharacterDataHandler = add
    parser.SkippedEntityHandler = lambda entity, _: add(f"&{entity};")
    parser.EntityDeclHandler = refuse
    try:
        for index, chunk in enumerate(chunks):
            chunk = chunk if index else re.sub(rb"\A\s+(?=<\?xml)", b"", chunk)
            for start in range(0, len(chunk), MB):
                piece = chunk[start : start + MB]
                parser.Parse(piece)
                pending = 0 if events else pending + len(piece)
                if pending > _MAX_TAG:
                    raise too_long(name, parser.CurrentLineNumber)
                yield from events
                events.clear()
        parser.Parse(b"", complete)
        yield from events
    except expat.ExpatError as error:
        raise UserError(f"{name} is not well-formed XML, or is cut short: {error}.") from None


def _record_tag(input_file: InputFile) -> str:
    """The element in the head whose fields look most like a review's."""
    children: dict[str, set[str]] = defaultdict(set)
    below: dict[str, set[str]] = defaultdict(set)  # with the fields of its children
    counts: Counter[str] = Counter()
    path: list[str] = []
    events = _events([input_file.head[: 4 * MB]], input_file.name, complete=False)
    for _, event in events:
        if isinstance(event, tuple):
            tag, attributes = event
            counts[tag] += 1
            children[tag].update(attributes)
            for names, parent in zip((children, below), reversed(path), strict=False):
                names[parent].add(tag)
            path.append(tag)
        elif event is None:
            path.pop()
        elif event.strip() and path and children[path[-1]] and len(path) > 1:
            children[path[-1]].add("text")  # <review rating="5">Text.</review>

    def likeness(tag: str) -> tuple[int, int, int]:
        direct = roles(children[tag], input_file.source)
        return roles(children[tag] | below[tag], input_file.source), counts[tag], direct

    best = max((tag for tag in counts if children[tag]), key=likeness, default=None)
    if best is None:
        raise UserError(f"{input_file.name} is XML, but no element in it has fields.")
    return best


def _records(input_file: InputFile, record_tag: str) -> Iterator[Numbered]:
    events = _events(input_file.chunks(), input_file.name)
    for line, event in events:
        if isinstance(event, tuple) and event[0] == record_tag:
            yield line, _fields(events, event[1], input_file.name, line)


def _fields(
    events: Iterator[_Event], attributes: dict[str, str], name: str, line: int
) -> dict[str, str]:
    """A child's value is all the text inside it. A repeated child gets a line for each value."""
    parts = defaultdict(list, {key: [value] for key, value in attributes.items()})
    own: list[str] = []
    path: list[str] = []
    size = 0
    for _, event in events:
        if isinstance(event, tuple):
            path.append(f"{path[-1]}.{event[0]}" if path else event[0])
            for field in path[:2]:
                parts[field].append("\n")
            for key, value in event[1].items():
                parts[f"{path[-1]}.{key}"].append(value)
            size += 64 + sum(map(len, event[1].values()))
        elif event is not None:
            for pieces in [parts[field] for field in path[:2]] or [own]:
                pieces.append(event)
            size += len(event)
        elif path:
            path.pop()
        else:
            break
        if size > MAX_RECORD:
            raise too_long(name, line)
    fields = {field: "".join(pieces).strip() for field, pieces in parts.items()}
    if text := "".join(own).strip():
        fields.setdefault("text", text)
    return fields
