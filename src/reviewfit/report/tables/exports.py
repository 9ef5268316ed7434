"""Export rows, splits and predictions as CSV, Parquet or Excel. Text never becomes a formula."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Ints
from reviewfit.corpus.partition import Partition
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.io.dates import date_style, parse_dates
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.report.tables.formats import NewlineEnded, csv_cell
from reviewfit.training.fit_report import FitResult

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
_PARTS = {TRAIN: "train", VALIDATION: "validation", TEST: "test"}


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
    import pyarrow.parquet as pq  # imported late, because CSV does not need it

    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


BINARY_WRITERS = {".parquet": write_parquet, ".xlsx": write_workbook}


def save_splits(path: Path, partitions: Sequence[Partition]) -> None:
    """Save each review's part in each resample. `partitions` has one entry for each resample."""
    schema = pa.schema(_common_columns(partitions) | {"group": pa.int64()})
    groups = np.unique(partitions[0].group, return_inverse=True)[1]

    def batches() -> Iterator[pa.RecordBatch]:
        for partition in partitions:
            rows = np.flatnonzero(partition.part != NO_PART)
            yield _batch(schema, partition, rows, group=groups[rows])

    _save(path, schema, batches())


def save_predictions(
    path: Path, partitions: Collection[Partition], runs: Iterable[tuple[int, Partition, FitResult]]
) -> None:
    """Save the held-out scores. Each run is a point's number, one of `partitions`, and a fit."""
    scores = dict.fromkeys(("score", "expected_rating"), pa.float64())
    if names := [name for partition in partitions for name in partition.classes]:
        scores = {"class": pa.string(), **{f"p_{name}": pa.float64() for name in names}}
    schema = pa.schema(_common_columns(partitions) | scores).insert(1, pa.field("point", "int64"))

    def batches() -> Iterator[pa.RecordBatch]:
        for point, partition, result in runs:
            rows, (values, ratings) = result.rows, result.interpret()
            columns = {name: pa.nulls(rows.size) for name in scores}
            columns["point"] = np.full(rows.size, point)
            if partition.classes:
                columns["class"] = np.take(partition.classes, values.argmax(axis=1))
                probabilities = result.report.calibration.probabilities(values).T
                for name, of_class in zip(partition.classes, probabilities, strict=True):
                    columns[f"p_{name}"] = of_class
            else:
                columns["score"] = values
            if ratings:
                columns["expected_rating"] = ratings.expected_rating
            # Out-of-fold scores of the training rows take the place of validation scores.
            columns["part"] = np.where(partition.validating[rows], "validation", "test")
            yield _batch(schema, partition, rows, **columns)

    _save(path, schema, batches())


def _common_columns(partitions: Collection[Partition]) -> dict[str, pa.DataType]:
    ids = pa.int64() if all(split.id.type == pa.int64() for split in partitions) else pa.string()
    label = pa.string() if any(split.classes for split in partitions) else pa.float64()
    return {"id": ids, "resample": pa.int64(), "part": pa.string(), "label": label}


def _batch(schema: pa.Schema, partition: Partition, rows: Ints, **extra: object) -> pa.RecordBatch:
    y = partition.y[rows]
    columns = {
        "id": partition.id.take(rows),
        "resample": np.full(rows.size, partition.report.rules.resample),
        "part": pa.array([_PARTS[part] for part in sorted(_PARTS)]).take(partition.part[rows]),
        "label": np.take(partition.classes, y.astype(int)) if partition.classes else y,
        **extra,
    }
    return pa.record_batch(columns).select(schema.names).cast(schema)


def _save(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        write_parquet(schema, batches, file)
