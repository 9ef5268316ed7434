"""XML with an element for each review, whose children and attributes are its fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import MAX_DEPTH, MAX_REVIEW, MB, too_deep, too_long
from reviewfit.io.plan import Layout, Preview, ReadPlan
from reviewfit.io.records import Records, batched, by_column

_MAX_ELEMENT = 3 * MAX_REVIEW  # expat scans an unfinished tag again with each piece


def recognises(file: InputFile, given: Source) -> bool:
    start = rb"(?i)\s*(<[\w:.-]+(\s[^<>]*)?>\s*<[\w!]|<\?xml|<!doctype|<!--)"
    return re.match(start, file.head[:4096]) is not None


def preview(file: InputFile, given: Source) -> Preview:
    """The records are the elements in the head whose fields look most like a review's."""
    if re.match(rb"(?is)(\s|<!--.*?-->)*+<(!doctype )?html", file.head[:4096]):
        raise UserError(f"{file.name} is a web page, not a file of reviews.")
    found: dict[str, list[Element]] = defaultdict(list)
    for _, root in _elements([file.head[: 4 * MB]], file.name, None):
        for element in root.iter():
            found[element.tag] += [element] * bool(len(element) or element.attrib)

    def likeness(tag: str) -> tuple[int, int, int]:
        direct = {name for one in found[tag] for name in (*one.attrib, *(c.tag for c in one))}
        direct |= {"text" for one in found[tag] if _own_text(one)}
        below = {inner.tag for one in found[tag] for child in one for inner in child}
        return roles(direct | below, given), len(found[tag]), roles(direct, given)

    tag = max((tag for tag in found if found[tag]), key=likeness, default=None)
    if tag is None:
        raise UserError(f"{file.name} is XML, but no element in it has fields.")
    return Preview(by_column(enumerate(map(_fields, found[tag]))), Layout(home=[tag]))


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    elements = _elements(file.chunks(), file.name, plan.layout.home[0])
    return batched(((line, _fields(element)) for line, element in elements), plan.names)


def _elements(chunks: Iterable[bytes], name: str, tag: str | None) -> Iterator[tuple[int, Element]]:
    """The outermost elements with the tag, by line. Without one, the root of what there is."""
    parser, builder = expat.ParserCreate("utf-8"), TreeBuilder()
    around: list[tuple[int, Element]] = []
    closed: list[tuple[int, Element]] = []  # outside any record, so they have left the tree
    inside = pending = 0

    def start(spelled: str, attributes: dict[str, str]) -> None:
        nonlocal inside
        element = builder.start(spelled.rpartition(":")[2], attributes)
        around.append((parser.CurrentLineNumber, element))
        inside += tag in (element.tag, None)
        if len(around) > MAX_DEPTH:
            raise too_deep(name, parser.CurrentLineNumber)

    def end(_: str) -> None:
        nonlocal inside
        line, element = around.pop()
        inside -= tag in (builder.end(element.tag).tag, None)
        if not inside:
            closed.append((line, element))
            if around:
                del around[-1][1][-1]

    def refuse(*_: object) -> NoReturn:
        raise UserError(f"{name} declares entities in a DTD, which are never expanded. Remove it.")

    parser.buffer_text = True
    parser.UseForeignDTD(True)  # so that `&nbsp;` is passed on, not rejected; none is ever loaded
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    parser.SkippedEntityHandler = lambda entity, _: builder.data(f"&{entity};")
    try:
        for index, chunk in enumerate(chunks):
            parser.Parse(chunk if index else re.sub(rb"\A\s+(?=<\?xml)", b"", chunk))
            if (pending := 0 if closed else pending + len(chunk)) > _MAX_ELEMENT and tag:
                raise too_long(name, around[-1][0] if around else 1)
            yield from (found for found in closed if tag in (found[1].tag, None))
            closed.clear()
        parser.Parse(b"", tag is not None)
    except expat.ExpatError as error:
        raise UserError(f"{name} is not well-formed XML, or is cut short: {error}.") from None
    yield from [found for found in closed if found[1].tag == tag] + around[:1]


def _fields(record: Element) -> dict[str, str]:
    """A repeated child gets a line for each value."""
    fields = dict(record.attrib)
    for name, value in _values(record, "", 0):
        fields[name] = f"{fields[name]}\n{value}" if name in fields else value.strip()
    if "text" not in fields and (text := _own_text(record)):
        fields["text"] = text
    return fields


def _values(parent: Element, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    """Attributes at any depth, and all the text inside each child and grandchild."""
    for child in parent:
        # A feed has the review twice: as text, and in a table of HTML beside its title.
        if child.get("type") == "html" and parent.find(f"{child.tag}[@type='text']") is not None:
            continue
        if depth < 2:
            yield prefix + child.tag, _text(child) if len(child) else child.text or ""
        yield from [(f"{prefix}{child.tag}.{key}", value) for key, value in child.items()]
        yield from _values(child, f"{prefix}{child.tag}.", depth + 1) if len(child) else ()


def _text(element: Element) -> str:
    return (element.text or "") + "".join(f"\n{_text(c)}{c.tail or ''}" for c in element)


def _own_text(element: Element) -> str:
    """As in <review rating="5">Text.</review>"""
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
