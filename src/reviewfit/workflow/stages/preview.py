"""Reading a dataset outside any job: for `inspect`, a starter config, and checking dates."""

from dataclasses import replace

import pyarrow as pa

from reviewfit.config.keys import Dataset
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import WITHOUT_TEXT, Fault, RowShard
from reviewfit.store import Batches

PREVIEW_ROWS = 20_000


def lenient_labels(reading: Reading, batches: list[pa.RecordBatch], spec: LabelSpec) -> Labels:
    """Return the labels of a finished reading's batches, however many rows are malformed."""
    rows = Batches(WITHOUT_TEXT, [batch.select(WITHOUT_TEXT.names) for batch in batches])
    return resolve_labels([RowShard(rows, reading.report)], replace(spec, max_malformed=1))


def check_dates(dataset: Dataset) -> None:
    """Raise a UserError if the first rows show that a job would stop at the dataset's dates."""
    sources = {dataset.split.time: Source.of(dataset), dataset.date: Source.of_segments(dataset)}
    for column in filter(None, sources):
        reading = Reading(replace(sources[column], mask=False))  # the text is not needed
        batches = reading.head(PREVIEW_ROWS)
        unreadable = sum((b["fault"].to_numpy() == Fault.UNREADABLE_DATE).sum() for b in batches)
        rows = sum(map(len, batches))
        # The rest of a longer file may make up for a smaller share.
        allowed = max(dataset.max_malformed, 0.5 * (rows >= PREVIEW_ROWS))
        if unreadable > allowed * rows:
            examples = reading.report.examples[Fault.UNREADABLE_DATE.reason][:3]
            raise UserError(
                f"Of the first {rows:,} rows, {unreadable:,} have a date in `{column}` that "
                f"cannot be read, such as {', '.join(f'`{date}`' for date in examples)}. A date "
                "needs a clear year, so a relative one cannot be used. Check the column and "
                "`split.date_order`, or raise `max_malformed` to go on without those dates."
            )
