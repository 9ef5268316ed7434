"""Read CSV, TSV and plain lines. Arrow parses regular blocks, and the rest are read by row."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.formats import dialect
from reviewfit.io.formats.grid import count_filled
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.limits import MAX_RECORD, REVIEW_LIMIT
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Entry, Records, flags, to_batches

SMALL_BLOCK = 2048  # bytes, up to which setting up Arrow costs more than it saves
_Parsed = tuple[list[Records], int]  # the records, and how many of the block's lines they used


def recognises(file: InputFile, source: Source) -> bool:
    return True


def preview(file: InputFile, source: Source) -> Preview:
    table = dialect.detect_dialect(file, source)
    delimiter, named = table.layout.delimiter, table.layout.named
    is_lines = delimiter == dialect.NO_DELIMITER and not named
    # The corpora of Zhang et al. have no header, quote the class, and write a newline as `\n`.
    escapes = not named and re.match(rb'"\d+","', file.head) is not None
    format = "lines" if is_lines else "tsv" if delimiter == "\t" else "csv"
    return replace(table, format=format, escapes=escapes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    rest = LineBlock(b"", plan.layout.skip_rows + 1)  # a row that is still open at a block's end
    for block in file.blocks():
        if len(rest.data) > MAX_RECORD:
            raise UserError(
                f"The quote that opens at line {rest.line} of {file.name} is never closed, "
                f"or its review is too long: {REVIEW_LIMIT}."
            )
        if rest.data or block.line < rest.line or plan.layout.quoting == "backslash":
            data = block.data.split(b"\n", max(0, plan.layout.skip_rows + 1 - block.line))[-1]
            data = dialect.to_doubled_quotes(data) if plan.layout.quoting == "backslash" else data
            block = LineBlock(rest.data + data, rest.line)
        parsed = len(block.data) > SMALL_BLOCK and _parse_with_arrow(block, plan)
        records, lines = parsed or _parse_by_row(block, plan, final=False)
        yield from records
        rest = LineBlock(block.data[block.offsets[lines] :], block.line + lines)
    yield from _parse_by_row(rest, plan, final=True)[0]


def _parse_with_arrow(block: LineBlock, plan: ReadPlan) -> _Parsed | None:
    """Parse the block's complete rows, or return None if Arrow could misread them."""
    delimiter, quoted = plan.layout.delimiter, plan.layout.quoting != "none"
    quotes = dialect.find_regular_quotes(block, delimiter) if quoted else np.empty(0, int)
    if quotes is None or b"\r" in block.data or not plan.names:  # Arrow ends a row at a lone CR
        return None
    edges = np.flatnonzero(np.searchsorted(quotes, block.offsets) % 2 == 0)  # outside any quotes
    if not (end := int(block.offsets[edges[-1]])):
        return [], 0
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(block.data)[:end]),
            csv.ReadOptions(use_threads=False, block_size=end + 1, column_names=plan.layout.header),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(plan.names, pa.large_string()),
                include_columns=plan.names,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(edges) - 1:
        return None
    columns = {name: table[name].combine_chunks() for name in plan.names}
    empty = [flags(pc.or_(pc.equal(c, ""), pc.utf8_is_space(c))) for c in columns.values()]
    blank = np.logical_and.reduce(empty)
    for row in np.flatnonzero(blank):  # the columns that were not read may have values
        start, stop = block.offsets[edges[row : row + 2]]
        blank[row] = not block.data[start:stop].strip(f' \t\n"{delimiter}'.encode())
    return [Records(columns, block.line + edges[:-1], blank=blank)], int(edges[-1])


def _parse_by_row(block: LineBlock, plan: ReadPlan, final: bool) -> _Parsed:
    """Parse the block in Python. A row may have extra empty cells, or lack unused last cells."""
    header, lines_used = plan.layout.header, 0
    last_needed = max(map(header.index, plan.names), default=0)
    records: list[Entry] = []
    for lines, row in dialect.split_rows(block.data.decode(), plan.layout, final):
        if plan.layout.delimiter == dialect.NO_DELIMITER:
            row = [dialect.NO_DELIMITER.join(row)]
        fits = len(row) > last_needed and not count_filled(row[len(header) :])
        fields = dict(zip(header, row, strict=False)) if fits else None
        records.append((block.line + lines_used, fields if any(map(str.strip, row)) else {}))
        lines_used += lines
    return list(to_batches(records, plan.names, table=True)), lines_used
