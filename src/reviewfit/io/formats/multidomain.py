"""Multi-Domain pseudo-XML: every tag on a line of its own, and nothing escaped.

No XML parser accepts it. The lines that are tags are found for a whole block at once, and a
field is the stretch between two of them.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Ints
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.records import Choose, Records, flags, pieces, preview_of

_START = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<\w+>\s*)?(?<![^\n])<review>[ \t]*\n\s*<\w+>[ \t]*\n")
_BEFORE_REVIEW = re.compile(rb"\n(?=<review>[ \t\r]{0,8}\n)")
_FIELD = re.compile(r"^<(\w+)>[ \t]*\n(.*?)(?:^</\1>|\Z)", re.MULTILINE | re.DOTALL)


def is_multidomain(input_file: InputFile) -> bool:
    return _START.match(input_file.head[:4096]) is not None


def read_multidomain(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    reviews = re.split(r"(?m)^<review>[ \t]*\n", input_file.head.decode())[1:]
    fields = ({tag: value.strip() for tag, value in _FIELD.findall(review)} for review in reviews)
    names = choose(preview_of(enumerate(fields)))
    for block in input_file.blocks(_BEFORE_REVIEW):
        yield _records(block, names)


def _records(block: LineBlock, names: Sequence[str]) -> Records:
    offsets = block.offsets
    tag_lines = np.flatnonzero(np.frombuffer(block.data, np.uint8)[offsets[:-1]] == ord("<"))
    tags = pc.ascii_rtrim_whitespace(pieces(block.data, offsets).take(tag_lines))

    def lines_of(tag: str) -> Ints:
        return tag_lines[flags(pc.equal(tags, tag))]

    beyond = len(offsets)
    opens, closes = lines_of("<review>"), lines_of("</review>")
    ends = _next(closes, opens, beyond)
    whole = ends < np.append(opens[1:], beyond)
    malformed = ~whole
    columns = {}
    for name in names:
        first = _next(lines_of(f"<{name}>"), opens, beyond)  # of a doubled tag, the first counts
        last = _next(lines_of(f"</{name}>"), first, beyond)
        malformed |= whole & (first < ends) & (last > ends)
        columns[name] = _between(block.data, offsets, first, last, whole & (last < ends))
    # A review that has lost its opening tag shows by its closing one.
    orphans = np.setdiff1d(closes, ends[whole], assume_unique=True)
    lines = np.concatenate((opens, orphans))
    if len(orphans):
        order = np.argsort(lines)
        rows = pa.array(order, mask=order >= len(opens))
        columns = {name: column.take(rows) for name, column in columns.items()}
        lines, malformed = lines[order], np.append(malformed, np.ones(len(orphans), bool))[order]
    return Records(columns, block.line + lines, malformed)


def _next(lines: Ints, after: Ints, beyond: int) -> Ints:
    """For each of `after`, the first of `lines` that follows it, or else `beyond`."""
    return np.append(lines, beyond)[np.searchsorted(lines, after, side="right")]


def _between(data: bytes, offsets: Ints, first: Ints, last: Ints, present: Bools) -> pa.Array:
    edges = np.column_stack((offsets[first[present] + 1], offsets[last[present]])).ravel()
    rows = pa.array(2 * (np.cumsum(present) - 1), mask=~present)
    return pc.ascii_trim_whitespace(pieces(data, np.append(edges, len(data))).take(rows))
