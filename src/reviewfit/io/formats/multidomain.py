"""Multi-Domain pseudo-XML: every tag on a line of its own, and nothing escaped.

No XML parser accepts it. The lines that are tags are found for a whole block at once, and a
field is the stretch between two of them.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Ints
from reviewfit.io.formats.line_formats import LineReader
from reviewfit.io.input_file import LineBlock
from reviewfit.io.records import Records

_START = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<\w+>\s*)?(?<![^\n])<review>[ \t]*\n\s*<\w+>[ \t]*\n")
_BEFORE_REVIEW = re.compile(rb"\n(?=<review>[ \t\r]{0,8}\n)")


def _parse(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    offsets, beyond = block.offsets, len(block.offsets)
    tag_lines = np.flatnonzero(block.codes[offsets[:-1]] == ord("<"))
    tags = pc.ascii_rtrim_whitespace(block.pieces(offsets).take(tag_lines)).dictionary_encode()
    numbers = {tag: number for number, tag in enumerate(tags.dictionary.to_pylist())}

    def lines_of(tag: str) -> Ints:
        return np.compress(tags.indices.to_numpy() == numbers.get(tag, -1), tag_lines)

    def following(tag: str, lines: Ints) -> Ints:
        """For each of the lines, the next one that is this tag, or else `beyond`."""
        return np.append(own := lines_of(tag), beyond)[np.searchsorted(own, lines, side="right")]

    opens, closes = lines_of("<review>"), lines_of("</review>")
    # A review that has lost its opening tag shows by its closing one.
    orphans = closes[~np.isin(closes, following("</review>", opens))]
    starts = np.sort(np.append(opens, orphans))
    ends = following("</review>", starts)
    whole = ~np.isin(starts, orphans) & (ends < np.append(starts[1:], beyond))
    malformed, columns = ~whole, {}
    found = re.findall(r"(?m)^<(\w+)>$", "\n".join(numbers))
    fields = found[found.index("review") + 1 if "review" in found else 0 :]
    for name in names or fields:
        first = following(f"<{name}>", starts)  # of a doubled tag, the first counts
        last = following(f"</{name}>", first)
        malformed |= (first < ends) & (last > ends)
        present = whole & (last < ends) & (last > first + 1)
        edges = np.column_stack((offsets[first[present] + 1], offsets[last[present]] - 1)).ravel()
        rows = pa.array(2 * (np.cumsum(present) - 1), mask=~present)
        columns[name] = block.pieces(np.append(edges, offsets[-1])).take(rows)
    incomplete = {0: dict.fromkeys(fields, "")} if starts.size else {}  # the names, at least
    yield Records(columns, block.line + starts, malformed, incomplete=incomplete)


READER = LineReader(lambda file: _START.match(file.head[:4096]), _parse, _BEFORE_REVIEW)
