"""SNAP blocks: a `review/text: ...` line for each field, and an empty line between reviews."""

import re
from collections.abc import Iterator

from reviewfit.io.input_file import InputFile
from reviewfit.io.records import (
    Choose,
    Numbered,
    Records,
    batched,
    opening_lines,
    preview_of,
)

_FIELD = re.compile(r"(\w+/\w+):[ \t]?")
_BETWEEN_REVIEWS = re.compile(rb"\n[ \t\r]{0,8}\n(?=\w{1,20}/\w{1,20}:)")


def is_snap(input_file: InputFile) -> bool:
    lines = [line[:100].decode(errors="ignore") for line in opening_lines(input_file.head)]
    return sum(bool(_FIELD.match(line)) for line in lines[:4]) >= 2


def read_snap(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    names = choose(preview_of(_reviews(input_file.head, 1)))
    for block in input_file.blocks(_BETWEEN_REVIEWS):
        yield from batched(_reviews(block.data, block.line), names)


def _reviews(data: bytes, first_line: int) -> Iterator[Numbered]:
    """A line without a key continues the field above it. A repeated key starts the next review."""
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    start, after_gap = first_line, False
    for number, line in enumerate(data.decode().split("\n"), first_line):
        if key := _FIELD.match(line):
            if fields and (after_gap or key[1] in fields):
                yield start, {name: "\n".join(lines).strip() for name, lines in fields.items()}
                fields = {}
            start = start if fields else number
            current = fields[key[1]] = [line[key.end() :]]
        elif fields:
            current.append(line)
        elif line.strip():
            yield number, None
        after_gap = not line.strip()
    if fields:
        yield start, {name: "\n".join(lines).strip() for name, lines in fields.items()}
