"""Read one shard of a dataset into batches of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.config.values import MOST_FOLDS
from reviewfit.errors import UserError
from reviewfit.io.dates import date_style
from reviewfit.io.detection import detect
from reviewfit.io.fields import build_rows, natural_order
from reviewfit.io.formats.registry import FORMATS, detect_format
from reviewfit.io.input_file import LENIENT, MB, InputFile
from reviewfit.io.inputs import open_inputs
from reviewfit.io.records import PREVIEW_ROWS
from reviewfit.io.rows import Fault, FileReport, ReadReport
from reviewfit.io.side_tables import JoinTable, load_join_table

_SMALL_BATCH = 8 * MB


class Reading:
    """A single pass over a shard, which yields batches of `SCHEMA` and then has a full `report`.

    Every input row gives one row. The shards, in order, give the same rows as an unsharded pass,
    except that `file` and `line` are relative to the shard. The account resolves those two.
    """

    def __init__(self, source: Source, shard: int = 0, shards: int = 1) -> None:
        self.source, self.shard, self.shards = source, shard, shards
        self.report = ReadReport(source.positive or (), source.negative or ())

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _coalesce(self._batches())

    def head(self, rows: int) -> list[pa.RecordBatch]:
        """Return the first batches, until they have at least this many rows or the data ends."""
        batches = []
        for batch in self:
            batches.append(batch)
            if (rows := rows - len(batch)) <= 0:
                break
        return batches

    def _batches(self) -> Iterator[pa.RecordBatch]:
        joined = load_join_table(self.source) if self.source.join else None
        self.report.notes.extend(joined.notes if joined else ())
        for file in open_inputs(self.source, self.shard, self.shards, self.report.skipped):
            if file.span and not (detect_format(file, self.source).splittable and file.splittable):
                if file.span[0]:
                    continue  # the shard that contains the file's start reads all of it
                file.span = None
            yield from self._rows(file, joined)
        if not self.report.files and self.shards == 1 and self.source.labelled:
            raise UserError(f"{', '.join(self.source.path)} is empty.")

    def _rows(self, file: InputFile, joined: JoinTable | None) -> Iterator[pa.RecordBatch]:
        """Yield a file's rows. Training drops all empty rows, and scoring only trailing ones."""
        plan = detect(file, self.source, joined.names if joined else {})
        if joined and "time" in plan.joined:
            dates = joined.columns["time"].drop_null()[:PREVIEW_ROWS].to_pylist()
            plan = replace(plan, dates=date_style(dates, self.source.date_order))
        trailing: list[pa.RecordBatch] = []
        empty = 0
        for records in FORMATS[plan.format].batches(file, plan):
            rows = build_rows(records, plan, joined, self.report)
            blank = np.broadcast_to(records.blank, len(rows))
            if self.source.labelled or self.source.unrated:
                empty += int(blank.sum())
                yield rows.filter(~blank) if blank.any() else rows
            elif blank.all():
                trailing.append(rows)
            else:
                end = int(np.flatnonzero(~blank)[-1]) + 1
                yield from (*trailing, rows[:end])
                trailing = [rows[end:]]
        continued = bool(file.span and file.span[0])
        lenient = file.stray > 0 and file.codec == LENIENT
        self.report.notes.extend([*plan.notes, *plan.dates.notes, *file.notes])
        report = FileReport(plan, continued, file.lines, file.stray, lenient, empty)
        self.report.files.append(report)


def _coalesce(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Concatenate small batches, such as those from small files."""
    pending: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        pending.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= _SMALL_BATCH:
            yield pa.concat_batches(pending) if pending[1:] else batch
            pending, size = [], 0
    if pending:
        yield pa.concat_batches(pending)


def folds_in(source: Source) -> list[str]:
    """Return the names of the folds in natural order."""
    names: set[str] = set()
    for batch in Reading(source):
        valid = batch["folds"].filter(pc.equal(batch["fault"], int(Fault.NONE)))
        names.update(pc.unique(valid).to_pylist())
        if len(names) > MOST_FOLDS:
            break
    if not 2 <= len(names) <= MOST_FOLDS:
        count = len(names) if len(names) < 2 else f"over {MOST_FOLDS}"
        raise UserError(
            f"`split.folds` needs a column with 2 to {MOST_FOLDS} values, and `{source.folds}` has "
            f"{count}. To keep the reviews of each value together, use `split.group`."
        )
    return natural_order(names)
