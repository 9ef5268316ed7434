"""A Python dictionary on each line, as in the older McAuley files. Parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from reviewfit.io.formats.nesting import PYTHON_STRING, check_line
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import too_long
from reviewfit.io.records import (
    Choose,
    Numbered,
    Records,
    batched,
    flattened,
    opening_lines,
    preview_of,
)

_MAX_STRUCTURE = 1 << 20  # bytes outside strings: a syntax tree takes hundreds of times as many


def is_python_lines(input_file: InputFile) -> bool:
    lines = opening_lines(input_file.head)
    if any(re.match(rb"\{\s*u?'", line) for line in lines[:2]):
        return True
    if not lines or not lines[0].endswith(b"}") or len(lines) < 2:
        return False
    literal = re.search(rb'":\s*(True|False|None|\')', lines[0])
    return bool(literal) and next(_records(lines[:1], 1, input_file.name))[1] is not None


def read_python_lines(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    names = choose(preview_of(_records(input_file.head_lines, 1, input_file.name)))
    for block in input_file.blocks():
        yield from batched(_records(block.data.split(b"\n"), block.line, input_file.name), names)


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
