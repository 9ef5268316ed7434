"""CSV, TSV and plain lines. Arrow parses a regular block; any other is read row by row."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.formats.dialect import NO_DELIMITER, detect_dialect
from reviewfit.io.formats.grid import filled
from reviewfit.io.formats.quoting import doubled, regular_quotes, split_rows
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.limits import MAX_RECORD, REVIEW_LIMIT
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Numbered, Records, batched, flags

SMALL_BLOCK = 2048  # bytes, up to which setting up Arrow costs more than it saves
_Read = tuple[list[Records], int]  # and how many of the block's lines they took


def recognises(file: InputFile, given: Source) -> bool:
    return True


def preview(file: InputFile, given: Source) -> Preview:
    found = detect_dialect(file, given)
    delimiter, named = found.layout.delimiter, found.layout.named
    lines = delimiter == NO_DELIMITER and not named
    # The corpora of Zhang et al. have no header, quote the class, and write a newline as `\n`.
    escapes = not named and re.match(rb'"\d+","', file.head) is not None
    format = "lines" if lines else "tsv" if delimiter == "\t" else "csv"
    return replace(found, format=format, escapes=escapes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    rest = LineBlock(b"", plan.layout.above + 1)  # a row that is still open at a block's end
    for block in file.blocks():
        if len(rest.data) > MAX_RECORD:
            raise UserError(
                f"The quote that opens at line {rest.line} of {file.name} is never closed, "
                f"or its review is too long: {REVIEW_LIMIT}."
            )
        if rest.data or block.line < rest.line or plan.layout.quoting == "backslash":
            data = block.data.split(b"\n", max(0, plan.layout.above + 1 - block.line))[-1]
            data = doubled(data) if plan.layout.quoting == "backslash" else data
            block = LineBlock(rest.data + data, rest.line)
        regular = len(block.data) > SMALL_BLOCK and _at_once(block, plan)
        found, lines = regular or _row_by_row(block, plan, final=False)
        yield from found
        rest = LineBlock(block.data[block.offsets[lines] :], block.line + lines)
    yield from _row_by_row(rest, plan, final=True)[0]


def _at_once(block: LineBlock, plan: ReadPlan) -> _Read | None:
    delimiter, quoted = plan.layout.delimiter, plan.layout.quoting != "none"
    quotes = regular_quotes(block, delimiter) if quoted else np.empty(0, int)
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
    empty = [flags(pc.or_(pc.equal(own, ""), pc.utf8_is_space(own))) for own in columns.values()]
    blank = np.logical_and.reduce(empty)
    for row in np.flatnonzero(blank):  # the columns that were not read may hold something
        start, stop = block.offsets[edges[row : row + 2]]
        blank[row] = not block.data[start:stop].strip(f' \t\n"{delimiter}'.encode())
    return [Records(columns, block.line + edges[:-1], blank=blank)], int(edges[-1])


def _row_by_row(block: LineBlock, plan: ReadPlan, final: bool) -> _Read:
    """A row may have empty cells too many, or lack cells at its end that are not needed."""
    header, done = plan.layout.header, 0
    needed = max(map(header.index, plan.names), default=0)
    records: list[Numbered] = []
    for lines, row in split_rows(block.data.decode(), plan.layout, final):
        row = [NO_DELIMITER.join(row)] if plan.layout.delimiter == NO_DELIMITER else row
        fits = len(row) > needed and not filled(row[len(header) :])
        fields = dict(zip(header, row, strict=False)) if fits else None
        records.append((block.line + done, fields if any(map(str.strip, row)) else {}))
        done += lines
    return list(batched(records, plan.names, table=True)), done
