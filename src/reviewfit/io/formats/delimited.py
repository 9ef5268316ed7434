"""CSV, TSV and plain lines. Arrow parses a regular block; any other is read row by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.errors import UserError
from reviewfit.io.formats.dialect import (
    NO_DELIMITER,
    Dialect,
    detect_dialect,
    regular_quotes,
    split_rows,
)
from reviewfit.io.formats.grid import Row, filled
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.limits import MAX_RECORD, REVIEW_LIMIT
from reviewfit.io.records import Choose, Numbered, Records, batched, flags


def read_delimited(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    dialect = detect_dialect(input_file)
    input_file.notes += dialect.header.notes(input_file.name)
    names = choose(dialect.header.preview(dialect.rows, dialect.format))
    # The corpora of Zhang et al. have no header, quote the class, and write a newline as `\n`.
    escaped = not dialect.header.named and re.match(rb'"\d+","', input_file.head)
    for records in _records(input_file, dialect, names):
        if escaped:
            columns = {n: pc.replace_substring(c, "\\n", "\n") for n, c in records.columns.items()}
            records = replace(records, columns=columns)
        yield records


def _records(input_file: InputFile, dialect: Dialect, names: Sequence[str]) -> Iterator[Records]:
    rest = LineBlock(b"", dialect.skipped_lines + 1)  # a row that is still open at a block's end
    for block in input_file.blocks():
        above = max(0, dialect.skipped_lines + 1 - block.line)
        data = block.data.split(b"\n", above)[-1] if above else block.data
        if len(rest.data) > MAX_RECORD:
            raise UserError(
                f"The quote that opens at line {rest.line} of {input_file.name} is never closed, "
                f"or its review is too long: {REVIEW_LIMIT}."
            )
        block = LineBlock(rest.data + data, rest.line)
        found, rest = _at_once(block, dialect, names) or _row_by_row(block, dialect, names, False)
        yield from found
    yield from _row_by_row(rest, dialect, names, True)[0]


def _at_once(
    block: LineBlock, dialect: Dialect, names: Sequence[str]
) -> tuple[list[Records], LineBlock] | None:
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
    return [records], LineBlock(block.data[end:], block.line + int(edges[-1]))


def _row_by_row(
    block: LineBlock, dialect: Dialect, names: Sequence[str], final: bool
) -> tuple[list[Records], LineBlock]:
    lines = [line + "\n" for line in block.data.decode().split("\n")[:-1]]
    indices = {name: dialect.header.names.index(name) for name in names}
    done = 0

    def numbered() -> Iterator[Numbered]:
        nonlocal done
        for start, row in split_rows(lines, dialect.delimiter, dialect.quoted, final):
            done = start + 1 + sum(cell.count("\n") for cell in row)
            yield block.line + start, _fields(row, indices, dialect)

    records = list(batched(numbered(), names, table=True))
    return records, LineBlock("".join(lines[done:]).encode(), block.line + done)


def _fields(row: Row, indices: dict[str, int], dialect: Dialect) -> dict[str, str] | None:
    """A row may have empty cells too many, or lack cells at its end that are not needed."""
    if dialect.delimiter == NO_DELIMITER:
        row = [NO_DELIMITER.join(row)]
    if not filled(row):
        return {}
    if len(row) <= max(indices.values()) or filled(row[len(dialect.header.names) :]):
        return None
    return {name: row[index] for name, index in indices.items()}
