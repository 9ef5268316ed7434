"""Write Excel sheets with filters, a frozen header and typed cells. No text becomes a formula."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.io.dates import date_style, parse_dates

Cell = str | int | float | datetime | None

SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's limits
_EXACT_BELOW = 10**15  # Excel rounds a larger number
_EPOCH = datetime(1970, 1, 1)
_ROWS_FOR_LAYOUT = 1000
_NARROWEST, _WIDEST, _FILTER_BUTTON = 8, 70, 4  # in characters
# Leading zeros, a plus sign or many digits suggest a code, which a number would change.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.([0-9]{1,14}))?")
_ISO_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[-+][\d:]+)?)?")
_ANY_DATE = re.compile(
    _ISO_DATE.pattern + r"|(?:\w+\W{1,2}){2,3}\d{2,4}(?:\W+\d\d?:[\d:]+(?: ?[AP]M)?)?"
)
_DATE_HEADING = re.compile("date|time|datum|fecha|created|posted|published", re.IGNORECASE)


class Workbook:
    def __init__(self, file: BinaryIO) -> None:
        import xlsxwriter  # imported late, because most commands write no workbook

        options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
        self._book = xlsxwriter.Workbook(file, options)
        self._book.set_properties({"created": datetime(2000, 1, 1)})  # so that reruns are identical

    def __enter__(self) -> "Workbook":
        return self

    def __exit__(self, *_: object) -> None:
        self._book.close()

    def add_sheet(
        self,
        name: str,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell]],
        formats: Mapping[int, str],
        notes: Sequence[str] = (),
    ) -> None:
        """Write a table. `formats` has the number formats of some columns, and notes go below."""
        sheet, rows, number = self._book.add_worksheet(name), iter(rows), 0
        first = list(islice(rows, _ROWS_FOR_LAYOUT))
        for index, title in enumerate(header):
            width, default = _layout([row[index] for row in first])
            width = max(width, min(len(title) + _FILTER_BUTTON, _WIDEST // 2))
            style = self._book.add_format({"num_format": formats.get(index, default)})
            sheet.set_column(index, index, width, style)
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, self._book.add_format({"bold": True, "bottom": 1}))
        for number, row in enumerate(chain([header], first, rows)):
            if number >= SHEET_ROWS:
                raise UserError(
                    f"A workbook holds {SHEET_ROWS - 1:,} rows under its header, and there are "
                    "more. Write a .csv or .parquet file."
                )
            for index, value in enumerate(row):
                if isinstance(value, datetime):
                    sheet.write_datetime(number, index, value)
                elif isinstance(value, int | float) and not abs(value) >= _EXACT_BELOW:
                    sheet.write_number(number, index, value)
                elif value and sheet.write_string(number, index, str(value)):  # it did not fit
                    raise UserError(
                        f"In row {number:,}, `{header[index][:40]}` does not fit in a workbook, "
                        f"which holds {_SHEET_COLUMNS:,} columns and {_CELL_CHARACTERS:,} "
                        "characters in a cell (most emoji count as two). Write a .csv or .parquet "
                        "file."
                    )
        sheet.autofilter(0, 0, number, len(header) - 1)
        for row_number, note in enumerate(notes, number + 2):
            sheet.write_string(row_number, 0, note)


def _layout(cells: list[Cell]) -> tuple[int, str]:
    """Return the width and the number format that suit a column."""
    if dates := [cell for cell in cells if isinstance(cell, datetime)]:
        has_time = any(date.hour or date.minute for date in dates)
        return (18, "yyyy-mm-dd hh:mm") if has_time else (12, "yyyy-mm-dd")
    longest = max((len(str(cell)) for cell in cells if isinstance(cell, str | int)), default=0)
    is_whole = all(isinstance(cell, int | None) for cell in cells) and any(cells)
    return min(max(longest + 2, _NARROWEST), _WIDEST), "0" if is_whole else "General"


def as_dates(seconds: Iterable[float]) -> list[datetime | None]:
    """Convert seconds since 1970 to times in UTC, and NaN to None."""
    return [None if np.isnan(offset) else _EPOCH + timedelta(seconds=offset) for offset in seconds]


def write_workbook(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """Write the rows of `predict`. A column of text that holds numbers or dates gets their type."""
    batches = iter(batches)
    first = pa.Table.from_batches(list(islice(batches, 1)), schema)
    converters, formats = [], {}
    for index, field in enumerate(schema):
        texts = list(filter(None, first[index].to_pylist())) if field.type == pa.string() else []
        convert, number_format = _converter(field.name, texts)
        converters.append(convert)
        if number_format or pa.types.is_floating(field.type):
            formats[index] = number_format or "0.0##"

    def rows() -> Iterator[Sequence[Cell]]:
        for batch in chain([first], batches):
            pairs = zip(converters, batch.columns, strict=True)
            yield from zip(*(convert(cells.to_pylist()) for convert, cells in pairs), strict=True)

    with Workbook(file) as book:
        book.add_sheet("scores", schema.names, rows(), formats)


def _converter(heading: str, texts: list[str]) -> tuple[Callable[[list[str]], Sequence[Cell]], str]:
    """Return a function that gives a column's cells their type, and a number format if needed.

    `texts` are the column's first cells. A later cell that does not fit their type stays text.
    """
    if texts and all(map(_NUMBER.fullmatch, texts)):
        places = {len(text.partition(".")[2]) for text in texts}
        fixed = places.pop() if len(places) == 1 else 0

        def number(text: str) -> Cell:
            """Keep a text such as the version 1.10, which as a number would read differently."""
            value = float(text) if _NUMBER.fullmatch(text or "") else np.nan
            spellings = f"{value:.{fixed}f}", f"{value:.15g}", f"{value:.1f}"
            return value if text in spellings and not np.isnan(value) else text

        if not any(isinstance(number(text), str) for text in texts):
            return lambda cells: list(map(number, cells)), "0." + "0" * fixed if fixed else ""
    pattern = _ANY_DATE if _DATE_HEADING.search(heading) else _ISO_DATE

    def dates(cells: list[str]) -> Sequence[Cell]:
        known = [text for text in set(cells) if text and pattern.fullmatch(text)]
        with suppress(UserError):  # dates such as 01/02/2024 may be ambiguous
            seconds = parse_dates(pa.array(known, pa.large_string()), style, heading)
            parsed = dict(zip(known, as_dates(seconds), strict=True))
            return [parsed.get(text) or text for text in cells]
        return cells

    with suppress(UserError):
        if texts and all(map(pattern.fullmatch, texts)):
            style = date_style(texts, None)
            return dates, ""
    return lambda cells: cells, ""
