"""Multi-Domain's processed form: `term:count term:count ... #label#:positive` on each line."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from reviewfit.io.input_file import InputFile
from reviewfit.io.records import (
    Choose,
    Preview,
    Records,
    flags,
    opening_lines,
    pieces,
)

_MARK = "#label#:"
_LINE = rf"^([^ \t]+:[0-9]{{1,6}}[ \t]+)*{_MARK}[^ \t]*$"  # a larger count is damage


def is_counts(input_file: InputFile) -> bool:
    lines = opening_lines(input_file.head)
    return 2 * sum(
        bool(re.search(rb"(^|:\d+\s)#label#:\S*$", line[-200:])) for line in lines
    ) >= max(1, len(lines))


def read_counts(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    labels = re.findall(rf"{_MARK}(\S*)", input_file.head.decode())
    choose(Preview({"text": ["term:count"] * len(labels), "label": labels}))
    for block in input_file.blocks():
        lines = pc.ascii_trim_whitespace(pieces(block.data, block.offsets))
        filled = flags(pc.not_equal(lines, ""))
        lines = lines.filter(filled)
        sound = pc.match_substring_regex(lines, _LINE)
        halves = pc.split_pattern(
            pc.if_else(sound, lines, _MARK), _MARK, max_splits=1, reverse=True
        )
        columns = {"text": pc.list_element(halves, 0), "label": pc.list_element(halves, 1)}
        yield Records(columns, block.line + np.flatnonzero(filled), ~flags(sound))
