"""Read XML with one element per review, whose children and attributes are its fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.headings import name_score
from reviewfit.io.input_file import MAX_DEPTH, MAX_REVIEW, MB, InputFile, too_deep, too_long
from reviewfit.io.records import Records, to_batches, to_columns
from reviewfit.io.rows import Layout, Preview, ReadPlan

_MAX_ELEMENT = 3 * MAX_REVIEW  # expat scans an unfinished tag again with each piece


def recognises(file: InputFile, source: Source) -> bool:
    start = rb"(?i)\s*(<[\w:.-]+(\s[^<>]*)?>\s*<[\w!]|<\?xml|<!doctype|<!--)"
    return re.match(start, file.head[:4096]) is not None


def preview(file: InputFile, source: Source) -> Preview:
    """Preview the elements in the head whose fields look most like those of a review."""
    if re.match(rb"(?is)(\s|<!--.*?-->)*+<(!doctype )?html", file.head[:4096]):
        raise UserError(f"{file.name} is a web page, not a file of reviews.")
    by_tag: dict[str, list[Element]] = defaultdict(list)
    for _, root in _elements([file.head[: 4 * MB]], file.name, None):
        for element in root.iter():
            by_tag[element.tag] += [element] * bool(len(element) or element.attrib)

    def rank(tag: str) -> tuple[int, int, int]:
        records = by_tag[tag]
        direct = {name for record in records for name in (*record.attrib, *(c.tag for c in record))}
        direct |= {"text" for record in records if _direct_text(record)}
        below = {inner.tag for record in records for child in record for inner in child}
        return name_score(direct | below, source), len(records), name_score(direct, source)

    tag = max((tag for tag in by_tag if by_tag[tag]), key=rank, default=None)
    if tag is None:
        raise UserError(f"{file.name} is XML, but no element in it has fields.")
    return Preview(to_columns(enumerate(map(_fields, by_tag[tag]))), Layout(home=[tag]))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    elements = _elements(file.chunks(), file.name, plan.layout.home[0])
    return to_batches(((line, _fields(element)) for line, element in elements), plan.names)


def _elements(chunks: Iterable[bytes], name: str, tag: str | None) -> Iterator[tuple[int, Element]]:
    """Yield the outermost elements with the tag, and their lines. Without a tag, yield the root."""
    parser, builder = expat.ParserCreate("utf-8"), TreeBuilder()
    stack: list[tuple[int, Element]] = []
    closed: list[tuple[int, Element]] = []  # finished, and removed from the tree to save memory
    inside = pending = 0  # the number of open records, and the bytes since one was closed

    def start(full_tag: str, attributes: dict[str, str]) -> None:
        nonlocal inside
        element = builder.start(full_tag.rpartition(":")[2], attributes)
        stack.append((parser.CurrentLineNumber, element))
        inside += tag in (element.tag, None)
        if len(stack) > MAX_DEPTH:
            raise too_deep(name, parser.CurrentLineNumber)

    def end(_: str) -> None:
        nonlocal inside
        line, element = stack.pop()
        inside -= tag in (builder.end(element.tag).tag, None)
        if not inside:
            closed.append((line, element))
            if stack:
                del stack[-1][1][-1]

    def refuse(*_: object) -> NoReturn:
        raise UserError(f"{name} declares entities in a DTD, which are never expanded. Remove it.")

    parser.buffer_text = True
    parser.UseForeignDTD(True)  # so that `&nbsp;` is kept, not rejected; no DTD is ever loaded
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    parser.SkippedEntityHandler = lambda entity, _: builder.data(f"&{entity};")
    try:
        for index, chunk in enumerate(chunks):
            parser.Parse(chunk if index else re.sub(rb"\A\s+(?=<\?xml)", b"", chunk))
            if (pending := 0 if closed else pending + len(chunk)) > _MAX_ELEMENT and tag:
                raise too_long(name, stack[-1][0] if stack else 1)
            yield from (entry for entry in closed if tag in (entry[1].tag, None))
            closed.clear()
        parser.Parse(b"", tag is not None)
    except expat.ExpatError as error:
        raise UserError(f"{name} is not well-formed XML, or is cut short: {error}.") from None
    yield from [entry for entry in closed if entry[1].tag == tag] + stack[:1]


def _fields(record: Element) -> dict[str, str]:
    """Return an element's fields. The values of a repeated child are joined with newlines."""
    fields = dict(record.attrib)
    for name, value in _child_values(record, "", 0):
        fields[name] = f"{fields[name]}\n{value}" if name in fields else value.strip()
    if "text" not in fields and (text := _direct_text(record)):
        fields["text"] = text
    return fields


def _child_values(parent: Element, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the attributes at any depth, and all the text inside each child and grandchild."""
    for child in parent:
        # A feed has the review twice: as text, and in a table of HTML beside its title.
        if child.get("type") == "html" and parent.find(f"{child.tag}[@type='text']") is not None:
            continue
        if depth < 2:
            yield prefix + child.tag, _all_text(child) if len(child) else child.text or ""
        yield from [(f"{prefix}{child.tag}.{key}", value) for key, value in child.items()]
        yield from _child_values(child, f"{prefix}{child.tag}.", depth + 1) if len(child) else ()


def _all_text(element: Element) -> str:
    return (element.text or "") + "".join(f"\n{_all_text(c)}{c.tail or ''}" for c in element)


def _direct_text(element: Element) -> str:
    """Return the text outside any child, as in <review rating="5">Text.</review>"""
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
