"""Quotes in delimited text, also the irregular ones that no CSV library reads without loss."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from reviewfit.arrays import Ints
from reviewfit.io.input_file import LineBlock
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import Layout


def regular_quotes(block: LineBlock, delimiter: str) -> Ints | None:
    """Where the quotes are, if each opens a field, closes one, or is doubled inside one."""
    codes, quotes = block.codes, block.positions(lambda some: some == ord('"'))
    # The data ends with a line feed, which also stands in for the byte before its start.
    beside = np.concatenate((codes[quotes[0::2] - 1], codes[quotes[1::2] + 1]))
    return None if beside.tobytes().translate(None, f'"\n{delimiter}'.encode()) else quotes


def doubled(data: bytes) -> bytes:
    """Text whose quotes and backslashes are escaped by a backslash, as RFC 4180 would have it."""
    return b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


@cache
def _cell(delimiter: str, final: bool) -> re.Pattern[str]:
    """A cell and the mark after it. Unless `final`, a quote may be open at the text's end."""
    ends, inside = f"{re.escape(delimiter)}\n", '(?:[^"]++|"")*+'
    return re.compile(
        ("" if final else rf' *"{inside}\Z|')
        + rf'(?: *"(?P<quoted>{inside})"'
        + r'| *"(?P<loose>.*?)(?<!\\)" *'  # within one line: padded, or with bare quotes inside
        + rf"|(?P<bare>[^{ends}]*))[{ends}]"
    )


def split_rows(text: str, layout: Layout, final: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's number of lines, and its cells. Unless `final`, an open last row is left out.

    A quote that is not closed properly is taken for text, so that it swallows no other rows.
    """
    start, pattern = 0, _cell(layout.delimiter, final)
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
