"""Reading one shard of a dataset into batches of rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from posixpath import dirname

import numpy as np
import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.files import Json
from reviewfit.io.columns import choose_columns
from reviewfit.io.dates import evident_order
from reviewfit.io.fields import Layout, Spellings, rows_of
from reviewfit.io.formats.aclimdb import read_review_files
from reviewfit.io.formats.registry import format_of
from reviewfit.io.input_file import InputFile
from reviewfit.io.inputs import Input, inputs
from reviewfit.io.joining import Joined, load_joined
from reviewfit.io.layouts import REVIEW_FILE
from reviewfit.io.limits import MB
from reviewfit.io.records import Preview, Records
from reviewfit.io.rows import SCHEMA
from reviewfit.io.source import Source
from reviewfit.io.streams import reporting_damage
from reviewfit.paths import SAMPLE

__all__ = ["SCHEMA", "Reading"]

_SMALL_BATCH = 8 * MB


class Reading:
    """Iterate for batches of `SCHEMA`, with a row for every input row; then see `facts`.

    The shards of a dataset, one after the other, give the rows of the whole in the same order.
    Only `file` and `line` are relative to the shard: `resolve_labels` resolves them with the facts.
    """

    def __init__(self, source: Source, shard: int = 0, shards: int = 1) -> None:
        self.source = source
        self.shard, self.shards = shard, shards
        self.facts: Json = {}
        self._joined: Joined | None = None
        self._seen = Spellings()
        self._layout: Layout | None = None  # of the file being read

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _coalesced(self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        source = self.source
        self._joined = load_joined(source) if source.join else None
        self._seen = Spellings()
        self.facts = {
            "files": [],
            "skipped": {},
            "notes": list(self._joined.notes) if self._joined else [],
            "empty_rows": 0,
            "categorical": source.categorical,
            "synthetic": SAMPLE in source.path,
        }
        found = inputs(source, self.shard, self.shards, self.facts["skipped"])
        for folder, items in groupby(found, _review_folder):
            if folder:
                yield from self._read_folder(*folder, items)
            else:
                for item in items:
                    with reporting_damage(item.name):
                        yield from self._read_file(item)
        files = self.facts["files"]
        if not files and self.shards == 1 and source.labelled:
            raise UserError(f"{', '.join(source.path)} is empty.")
        for key in ("format", "encoding", "columns", "text", "label"):
            self.facts[key] = files[0][key] if files else None
        self.facts["stars"] = self._seen.stars
        self.facts["tops"] = sorted(self._seen.tops)
        self.facts["examples"] = self._seen.examples

    def _read_file(self, item: Input) -> Iterator[pa.RecordBatch]:
        input_file = InputFile(item.name, item.stream, self.source, item.path)
        if input_file.complete and not input_file.raw.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
            self.facts["skipped"][item.name] = "empty"
            return
        format = format_of(input_file)
        if item.span and format.cuttable and input_file.can_be_cut:
            input_file.span = item.span
        elif not item.starts_here:
            return
        entry: Json = {"name": item.name, "format": format.name, "unit": format.unit}
        entry |= {"stars": format.stars, "continued": not item.starts_here}
        records = format.read(
            input_file, lambda preview: self._choose(preview, entry, item.part, format.counted)
        )
        with reporting_damage(item.name):
            yield from self._rows(records)
        entry["lines"] = input_file.lines
        if not format.binary:
            decoder = input_file.decoder
            entry |= {"encoding": decoder.codec, "stray": decoder.stray}
            entry["multibyte"] = decoder.multibyte
        self.facts["notes"] += input_file.notes

    def _read_folder(
        self, name: str, part: int, items: Iterable[Input]
    ) -> Iterator[pa.RecordBatch]:
        entry: Json = {"name": name, "format": "aclimdb", "unit": "review", "stars": True}
        self._seen.tops.add(10.0)
        records = read_review_files(
            items, self.source, entry, lambda preview: self._choose(preview, entry, part, False)
        )
        with reporting_damage(name):
            yield from self._rows(records)

    def _choose(self, preview: Preview, entry: Json, part: int, counted: bool) -> Sequence[str]:
        """Settles how the file that `entry` describes is read, and enters it in the facts."""
        joinable = self._joined.names if self._joined else {}
        columns = choose_columns(preview, self.source, entry["name"], joinable)
        dates = preview.columns.get(columns.others.get("time", ""), ())
        order = self.source.date_order or evident_order(dates)
        files = self.facts["files"]
        self._layout = Layout(entry["name"], len(files), columns, part, counted, order)
        entry["format"] = preview.format or entry["format"]
        entry |= {"columns": list(preview.columns), "text": list(columns.text)}
        entry |= {"label": columns.label, "part": part}
        entry.setdefault("encoding", None)
        files.append(entry)
        self.facts["notes"] += columns.notes
        return columns.names

    def _rows(self, all_records: Iterable[Records]) -> Iterator[pa.RecordBatch]:
        """An empty row of a table is no review, but it is a row to score if any row follows it."""
        waiting: list[pa.RecordBatch] = []
        for records in all_records:
            assert self._layout is not None
            rows = rows_of(records, self._layout, self.source, self._joined, self._seen)
            blank = np.zeros(len(rows), np.bool_) if records.blank is None else records.blank
            if self.source.labelled:
                self.facts["empty_rows"] += int(blank.sum())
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
