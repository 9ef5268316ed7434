"""Streaming rows to CSV, Parquet or Excel files, without turning users' text into formulas."""

import csv
from collections.abc import Iterable
from itertools import chain, islice
from typing import BinaryIO, TextIO

import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.report.tables.formats import NewlineEnded, csv_cell

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits


def write_csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: TextIO, raw: bool) -> int:
    """Write the rows, and return how many cells were escaped as formulas. `raw` escapes none."""
    writer, n_escaped = csv.writer(NewlineEnded(file)), 0

    def cells(texts: list[str | None]) -> list[str | None] | list[str]:
        nonlocal n_escaped
        if raw:
            return texts
        safe = list(map(csv_cell, texts))
        n_escaped += sum(cell != (text or "") for cell, text in zip(safe, texts, strict=True))
        return safe

    remaining = iter(batches)
    first = list(islice(remaining, 1))  # if the input is refused, no header has been written yet
    writer.writerow(cells(schema.names))
    for batch in chain(first, remaining):
        columns = [
            cells(column.to_pylist()) if column.type == pa.string() else column.to_pylist()
            for column in batch.columns
        ]
        writer.writerows(zip(*columns, strict=True))
    return n_escaped


def write_parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    import pyarrow.parquet as pq  # imported late, like xlsxwriter, because CSV needs neither

    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_workbook(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, row = book.add_worksheet("scores"), 0
        sheet.freeze_panes(1, 0)

        def write_text(index: int, text: str) -> None:
            if sheet.write_string(row, index, text):  # nonzero if the text did not fit
                raise UserError(
                    f"In row {row:,}, `{schema.names[index][:40]}` does not fit in a workbook, "
                    f"which holds {_SHEET_COLUMNS:,} columns and {_CELL_CHARACTERS:,} characters "
                    "in a cell (most emoji count as two). Write a .csv or .parquet file."
                )

        for index, name in enumerate(schema.names):
            write_text(index, name)
        for batch in batches:
            if row + len(batch) >= _SHEET_ROWS:
                raise UserError(
                    f"A workbook holds {_SHEET_ROWS - 1:,} rows under its header, and there are "
                    "more. Write a .csv or .parquet file."
                )
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                row += 1
                for index, value in enumerate(values):
                    if isinstance(value, int | float):
                        sheet.write_number(row, index, value)
                    elif value:
                        write_text(index, value)


BINARY_WRITERS = {".parquet": write_parquet, ".xlsx": write_workbook}
