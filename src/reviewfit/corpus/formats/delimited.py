"""CSV, TSV and plain lines. Arrow parses a regular block; any other is read row by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.corpus.document import Block, Document
from reviewfit.corpus.formats.dialect import (
    NO_DELIMITER,
    Dialect,
    detect_dialect,
    regular_quotes,
    split_rows,
)
from reviewfit.corpus.formats.grid import Row, filled
from reviewfit.corpus.limits import MAX_RECORD, REVIEW_LIMIT
from reviewfit.corpus.records import Choose, Numbered, Records, batched, flags
from reviewfit.errors import UserError


def read_delimited(document: Document, choose: Choose) -> Iterator[Records]:
    dialect = detect_dialect(document)
    document.notes += dialect.header.notes(document.name)
    names = choose(dialect.header.preview(dialect.rows, dialect.format))
    # The corpora of Zhang et al. have no header, quote the class, and write a newline as `\n`.
    escaped = not dialect.header.named and re.match(rb'"\d+","', document.head)
    for records in _records(document, dialect, names):
        if escaped:
            columns = {n: pc.replace_substring(c, "\\n", "\n") for n, c in records.columns.items()}
            records = replace(records, columns=columns)
        yield records


def _records(document: Document, dialect: Dialect, names: Sequence[str]) -> Iterator[Records]:
    rest = Block(b"", dialect.skipped_lines + 1)  # a row that is still open at a block's end
    for block in document.blocks():
        above = max(0, dialect.skipped_lines + 1 - block.line)
        data = block.data.split(b"\n", above)[-1] if above else block.data
        if len(rest.data) > MAX_RECORD:
            raise UserError(
                f"The quote that opens at line {rest.line} of {document.name} is never closed, or "
                f"its review is too long: {REVIEW_LIMIT}."
            )
        block = Block(rest.data + data, rest.line)
        found, rest = _at_once(block, dialect, names) or _row_by_row(block, dialect, names, False)
        yield from found
    yield from _row_by_row(rest, dialect, names, True)[0]


def _at_once(
    block: Block, dialect: Dialect, names: Sequence[str]
) -> tuple[list[Records], Block] | None:
    from pyarrow import csv

    quotes = regular_quotes(block.data, dialect.delimiter) if dialect.quoted else np.empty(0, int)
    if quotes is None or b"\r" in block.data:  # Arrow ends a row at a lone carriage return
        return None
    offsets = block.offsets
    edges = np.flatnonzero(np.searchsorted(quotes, offsets) % 2 == 0)  # lines outside any quotes
    end = int(offsets[edges[-1]])
    if not end:
        return [], block
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(block.data)[:end]),
            csv.ReadOptions(
                use_threads=False, block_size=end + 1, column_names=dialect.header.names
            ),
            csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.large_string()),
                include_columns=names,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(edges) - 1:
        return None
    columns = {name: table[name].combine_chunks() for name in names}
    blank = np.ones(len(table), np.bool_)
    for column in columns.values():
        blank &= flags(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))
    nothing = f' \t\n"{dialect.delimiter}'.encode()
    for row in np.flatnonzero(blank):  # the columns that were not read may hold something
        blank[row] = not block.data[offsets[edges[row]] : offsets[edges[row + 1]]].strip(nothing)
    records = Records(columns, block.line + edges[:-1], blank=blank)
    return [records], Block(block.data[end:], block.line + int(edges[-1]))


def _row_by_row(
    block: Block, dialect: Dialect, names: Sequence[str], final: bool
) -> tuple[list[Records], Block]:
    lines = [line + "\n" for line in block.data.decode().split("\n")[:-1]]
    places = {name: dialect.header.names.index(name) for name in names}
    done = 0

    def numbered() -> Iterator[Numbered]:
        nonlocal done
        for start, row in split_rows(lines, dialect.delimiter, dialect.quoted, final):
            done = start + 1 + sum(cell.count("\n") for cell in row)
            yield block.line + start, _fields(row, places, dialect)

    records = list(batched(numbered(), names, table=True))
    return records, Block("".join(lines[done:]).encode(), block.line + done)


def _fields(row: Row, places: dict[str, int], dialect: Dialect) -> dict[str, str] | None:
    """A row may have empty cells too many, or lack cells at its end that are not needed."""
    if dialect.delimiter == NO_DELIMITER:
        row = [NO_DELIMITER.join(row)]
    if not filled(row):
        return {}
    if len(row) <= max(places.values()) or filled(row[len(dialect.header.names) :]):
        return None
    return {name: row[place] for name, place in places.items()}
