"""Multi-Domain's processed form: `term:count term:count ... #label#:positive` on each line."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from reviewfit.corpus.document import Document
from reviewfit.corpus.records import (
    Choose,
    Preview,
    Records,
    flags,
    opening_lines,
    pieces,
)

_MARK = "#label#:"
_LINE = rf"^([^ \t]+:[0-9]{{1,6}}[ \t]+)*{_MARK}[^ \t]*$"  # a larger count is damage


def is_counts(document: Document) -> bool:
    lines = opening_lines(document.head)
    return 2 * sum(
        bool(re.search(rb"(^|:\d+\s)#label#:\S*$", line[-200:])) for line in lines
    ) >= max(1, len(lines))


def read_counts(document: Document, choose: Choose) -> Iterator[Records]:
    labels = re.findall(rf"{_MARK}(\S*)", document.head.decode())
    choose(Preview({"text": ["term:count"] * len(labels), "label": labels}))
    for block in document.blocks():
        lines = pc.ascii_trim_whitespace(pieces(block.data, block.offsets))
        filled = flags(pc.not_equal(lines, ""))
        lines = lines.filter(filled)
        sound = pc.match_substring_regex(lines, _LINE)
        halves = pc.split_pattern(
            pc.if_else(sound, lines, _MARK), _MARK, max_splits=1, reverse=True
        )
        columns = {"text": pc.list_element(halves, 0), "label": pc.list_element(halves, 1)}
        yield Records(columns, block.line + np.flatnonzero(filled), ~flags(sound))
