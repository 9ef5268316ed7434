"""A Python dictionary on each line, as in the older McAuley files. Parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from reviewfit.corpus.document import Document
from reviewfit.corpus.formats.nesting import PYTHON_STRING, check_line
from reviewfit.corpus.limits import too_long
from reviewfit.corpus.records import (
    Choose,
    Numbered,
    Records,
    batched,
    flattened,
    opening_lines,
    preview_of,
)

_MAX_STRUCTURE = 1 << 20  # bytes outside strings: a syntax tree takes hundreds of times as many


def is_python_lines(document: Document) -> bool:
    lines = opening_lines(document.head)
    if any(re.match(rb"\{\s*u?'", line) for line in lines[:2]):
        return True
    if not lines or not lines[0].endswith(b"}") or len(lines) < 2:
        return False
    literal = re.search(rb'":\s*(True|False|None|\')', lines[0])
    return bool(literal) and next(_records(lines[:1], 1, document.name))[1] is not None


def read_python_lines(document: Document, choose: Choose) -> Iterator[Records]:
    names = choose(preview_of(_records(document.head_lines, 1, document.name)))
    for block in document.blocks():
        yield from batched(_records(block.data.split(b"\n"), block.line, document.name), names)


def _records(lines: Iterable[bytes], first_line: int, name: str) -> Iterator[Numbered]:
    for number, line in enumerate(lines, first_line):
        if not (line := line.strip().removesuffix(b",")):
            continue
        check_line(line, name, number)
        if len(line) > _MAX_STRUCTURE and len(PYTHON_STRING.sub(b"", line)) > _MAX_STRUCTURE:
            raise too_long(name, number)
        try:
            with warnings.catch_warnings(action="ignore"):  # about an unknown escape
                record = ast.literal_eval(line.decode())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            record = None
        yield number, flattened(record) if isinstance(record, dict) else None
