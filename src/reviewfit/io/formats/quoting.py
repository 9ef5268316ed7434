"""Split delimited text into rows, even with the irregular quotes that CSV libraries misread."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from reviewfit.arrays import Ints
from reviewfit.io.input_file import LineBlock
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import Layout


def find_regular_quotes(block: LineBlock, delimiter: str) -> Ints | None:
    """Return the quotes' offsets, or None unless each opens a field, closes one or is doubled."""
    codes, quotes = block.codes, block.positions(lambda chunk: chunk == ord('"'))
    # The data ends with a line feed, so index -1 also works for a quote at the very start.
    neighbours = np.concatenate((codes[quotes[0::2] - 1], codes[quotes[1::2] + 1]))
    return None if neighbours.tobytes().translate(None, f'"\n{delimiter}'.encode()) else quotes


def to_doubled_quotes(data: bytes) -> bytes:
    """Convert backslash escapes of quotes and backslashes to the doubled quotes of RFC 4180."""
    return b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


@cache
def _cell_pattern(delimiter: str, final: bool) -> re.Pattern[str]:
    """Return a pattern for a cell and its delimiter. Unless `final`, a last quote may stay open."""
    ends, inside = f"{re.escape(delimiter)}\n", '(?:[^"]++|"")*+'
    return re.compile(
        ("" if final else rf' *"{inside}\Z|')
        + rf'(?: *"(?P<quoted>{inside})"'
        + r'| *"(?P<loose>.*?)(?<!\\)" *'  # within one line: padded, or with bare quotes inside
        + rf"|(?P<bare>[^{ends}]*))[{ends}]"
    )


def split_rows(text: str, layout: Layout, final: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number of lines and its cells. Unless `final`, omit an open last row.

    A quote that is not closed properly is treated as text, so that it swallows no other rows.
    """
    start, pattern = 0, _cell_pattern(layout.delimiter, final)
    while start < len(text):
        end = text.index("\n", start)
        if layout.quoting == "none" or text.find('"', start, end) < 0:
            cells = text[start:end].split(layout.delimiter, MAX_COLUMNS)
        else:
            cells = []
            for cell in pattern.finditer(text, start):
                if cell.lastgroup is None:
                    return
                value, end = cell[cell.lastgroup], cell.end() - 1
                value = value.replace('\\"', '"') if cell.lastgroup == "loose" else value
                as_is = cell.lastgroup == "bare" and layout.quoting == "doubled"
                cells.append(value if as_is else value.replace('""', '"'))
                if text[end] == "\n" or len(cells) > MAX_COLUMNS:
                    break
            end = text.index("\n", end)
        yield text.count("\n", start, end) + 1, cells
        start = end + 1
