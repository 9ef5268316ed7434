"""Reading one shard of a dataset into batches of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.dates import date_style
from reviewfit.io.decoding import LENIENT
from reviewfit.io.detection import detect
from reviewfit.io.fields import rows_of
from reviewfit.io.formats.registry import FORMATS, format_of
from reviewfit.io.input_file import InputFile
from reviewfit.io.inputs import inputs
from reviewfit.io.joining import Joined, load_joined
from reviewfit.io.limits import MB
from reviewfit.io.plan import FileReport, ReadReport
from reviewfit.io.records import PREVIEW_ROWS

_SMALL_BATCH = 8 * MB


class Reading:
    """Iterate once for batches of `SCHEMA`, with a row for every input row; then see `report`.

    The shards of a dataset, one after the other, give the rows of the whole in the same order.
    Only `file` and `line` are relative to the shard: the account resolves them with the report.
    """

    def __init__(self, source: Source, shard: int = 0, shards: int = 1) -> None:
        self.source, self.shard, self.shards = source, shard, shards
        self.report = ReadReport(source.positive or (), source.negative or ())

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _coalesced(self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        joined = load_joined(self.source) if self.source.join else None
        self.report.notes.extend(joined.notes if joined else ())
        for file in inputs(self.source, self.shard, self.shards, self.report.skipped):
            if file.span and not (format_of(file, self.source).cuttable and file.can_be_cut):
                if file.span[0]:
                    continue  # the shard that has its start reads all of it
                file.span = None
            yield from self._rows(file, joined)
        if not self.report.files and self.shards == 1 and self.source.labelled:
            raise UserError(f"{', '.join(self.source.path)} is empty.")

    def _rows(self, file: InputFile, joined: Joined | None) -> Iterator[pa.RecordBatch]:
        """An empty row of a table is no review, but it is a row to score if any row follows it."""
        plan = detect(file, self.source, joined.names if joined else None)
        if joined and "time" in plan.joined:
            dates = joined.columns["time"].drop_null()[:PREVIEW_ROWS].to_pylist()
            plan = replace(plan, dates=date_style(dates, self.source.date_order))
        waiting: list[pa.RecordBatch] = []
        empty = 0
        for records in FORMATS[plan.format].batches(file, plan):
            rows = rows_of(records, plan, joined, self.report)
            blank = np.zeros(len(rows), np.bool_) if records.blank is None else records.blank
            if self.source.labelled:
                empty += int(blank.sum())
                yield rows.filter(~blank) if blank.any() else rows
            elif blank.all():
                waiting.append(rows)
            else:
                end = int(np.flatnonzero(~blank)[-1]) + 1
                yield from (*waiting, rows[:end])
                waiting = [rows[end:]]
        later, lenient = bool(file.span and file.span[0]), file.stray > 0 and file.codec == LENIENT
        self.report.notes.extend([*plan.notes, *plan.dates.notes, *file.notes])
        self.report.files.append(FileReport(plan, later, file.lines, file.stray, lenient, empty))


def _coalesced(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small batches, as small files give, are put together."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        waiting.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= _SMALL_BATCH:
            yield pa.concat_batches(waiting) if waiting[1:] else batch
            waiting, size = [], 0
    if waiting:
        yield pa.concat_batches(waiting)
