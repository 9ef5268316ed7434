"""Reading one shard of a dataset into batches of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from posixpath import dirname

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import choose_columns
from reviewfit.io.dates import evident_order
from reviewfit.io.decoding import UTF8, Decoder
from reviewfit.io.fields import Layout, Spellings, rows_of
from reviewfit.io.formats.aclimdb import read_review_files
from reviewfit.io.formats.registry import format_of
from reviewfit.io.input_file import InputFile
from reviewfit.io.inputs import Input, inputs
from reviewfit.io.joining import Joined, load_joined
from reviewfit.io.layouts import REVIEW_FILE
from reviewfit.io.limits import MB
from reviewfit.io.read_report import FileReport, ReadReport
from reviewfit.io.records import Preview, Records
from reviewfit.io.streams import reporting_damage
from reviewfit.paths import SAMPLE

_SMALL_BATCH = 8 * MB


class Reading:
    """Iterate for batches of `SCHEMA`, with a row for every input row; then see `report`.

    The shards of a dataset, one after the other, give the rows of the whole in the same order.
    Only `file` and `line` are relative to the shard: the account resolves them with the report.
    """

    def __init__(self, source: Source, shard: int = 0, shards: int = 1) -> None:
        self.source = source
        self.shard, self.shards = shard, shards
        self._joined: Joined | None = None
        self._seen = Spellings()
        self._layout: Layout | None = None  # of the file being read
        self._files: list[FileReport] = []
        self._skipped: dict[str, str] = {}
        self._notes: list[str] = []
        self._empty_rows = 0

    @property
    def report(self) -> ReadReport:
        return ReadReport(
            files=self._files,
            categorical=self.source.categorical,
            stars=self._seen.stars,
            tops=sorted(self._seen.tops),
            examples=self._seen.examples,
            skipped=self._skipped,
            notes=self._notes,
            empty_rows=self._empty_rows,
            synthetic=SAMPLE in self.source.path,
        )

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _coalesced(self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        source = self.source
        if source.join:
            self._joined = load_joined(source)
            self._notes += self._joined.notes
        found = inputs(source, self.shard, self.shards, self._skipped)
        for folder, items in groupby(found, _review_folder):
            if folder:
                yield from self._read_folder(*folder, items)
            else:
                for item in items:
                    with reporting_damage(item.name):
                        yield from self._read_file(item)
        if not self._files and self.shards == 1 and source.labelled:
            raise UserError(f"{', '.join(source.path)} is empty.")

    def _read_file(self, item: Input) -> Iterator[pa.RecordBatch]:
        input_file = InputFile(item.name, item.stream, self.source, item.path)
        if input_file.complete and not input_file.raw.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
            self._skipped[item.name] = "empty"
            return
        format = format_of(input_file)
        if item.span and format.cuttable and input_file.can_be_cut:
            input_file.span = item.span
        elif not item.starts_here:
            return
        file = FileReport(
            item.name, format.name, format.unit, format.stars, item.part, not item.starts_here
        )
        self._layout = None
        records = format.read(input_file, lambda head: self._choose(head, file, format.counted))
        with reporting_damage(item.name):
            yield from self._rows(records)
        self._complete(input_file.lines, None if format.binary else input_file.decoder)
        self._notes += input_file.notes

    def _read_folder(
        self, name: str, part: int, items: Iterable[Input]
    ) -> Iterator[pa.RecordBatch]:
        file, decoder = FileReport(name, "aclimdb", "review", True, part), Decoder(UTF8)
        self._seen.tops.add(10.0)
        self._layout = None
        records = read_review_files(
            items, self.source, decoder, lambda head: self._choose(head, file, False)
        )
        with reporting_damage(name):
            yield from self._rows(records)
        self._complete(0, decoder)

    def _choose(self, preview: Preview, file: FileReport, counted: bool) -> Sequence[str]:
        """Decide how a file is read, and begin its report."""
        joinable = self._joined.names if self._joined else {}
        columns = choose_columns(preview, self.source, file.name, joinable)
        dates = preview.columns.get(columns.others.get("time", ""), ())
        order = self.source.date_order or evident_order(dates)
        self._layout = Layout(file.name, len(self._files), columns, file.part, counted, order)
        self._files.append(
            replace(
                file,
                format=preview.format or file.format,
                columns=list(preview.columns),
                text=list(columns.text),
                label=columns.label,
            )
        )
        self._notes += columns.notes
        return columns.names

    def _complete(self, lines: int, decoder: Decoder | None) -> None:
        """Add what is known only at a file's end, if it had any records."""
        if self._layout is None:
            return
        file = replace(self._files.pop(), lines=lines)
        if decoder:
            file = replace(
                file, encoding=decoder.codec, stray=decoder.stray, multibyte=decoder.multibyte
            )
        self._files.append(file)

    def _rows(self, all_records: Iterable[Records]) -> Iterator[pa.RecordBatch]:
        """An empty row of a table is no review, but it is a row to score if any row follows it."""
        waiting: list[pa.RecordBatch] = []
        for records in all_records:
            assert self._layout is not None
            rows = rows_of(records, self._layout, self.source, self._joined, self._seen)
            blank = np.zeros(len(rows), np.bool_) if records.blank is None else records.blank
            if self.source.labelled:
                self._empty_rows += int(blank.sum())
                yield rows.filter(~blank) if blank.any() else rows
            elif blank.all():
                waiting.append(rows)
            else:
                end = int(np.flatnonzero(~blank)[-1]) + 1
                yield from (*waiting, rows[:end])
                waiting = [rows[end:]]


def _review_folder(item: Input) -> tuple[str, int] | None:
    return (dirname(item.name), item.part) if REVIEW_FILE.search(item.name) else None


def _coalesced(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small batches, as small files give, are put together."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if not len(batch):
            continue
        if batch.nbytes >= _SMALL_BATCH and waiting:  # too large to be worth copying
            yield pa.concat_batches(waiting)
            waiting, size = [], 0
        waiting.append(batch)
        size += batch.nbytes
        if size >= _SMALL_BATCH:
            yield pa.concat_batches(waiting) if len(waiting) > 1 else batch
            waiting, size = [], 0
    if waiting:
        yield pa.concat_batches(waiting)
