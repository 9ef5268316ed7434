"""How a dataset is read, found outside any job: for `inspect`, and for the start of a run."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter

from reviewfit.config.specs import LabelSpec, Source
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.io.plan import ReadPlan, RowShard
from reviewfit.io.reading import Reading
from reviewfit.io.rows import WITHOUT_TEXT
from reviewfit.progress import printed
from reviewfit.store import Batches


@dataclass(frozen=True)
class FirstLook:
    labels: Labels  # with every malformed row dropped, however many there are
    plan: ReadPlan  # of the first file
    first: pa.RecordBatch | None  # the only rows whose texts are kept


def first_look(source: Source, spec: LabelSpec) -> FirstLook:
    reading, progress = Reading(source), printed("reading")
    batches, first, count = [], None, 0
    for batch in reading:
        first = batch if first is None else first
        batches.append(batch.drop_columns("text"))
        count += len(batch)
        progress(f"{count:,} rows")
    rows = pa.Table.from_batches(batches, WITHOUT_TEXT)
    shard = RowShard.of(Batches.of(rows), reading.report)
    labels = resolve_labels([shard], replace(spec, max_malformed=1))
    return FirstLook(labels, reading.report.files[0].plan, first)


def stored_account(split_report: Path) -> Account:
    """Without loading the compiled code that the rest of the report's module needs."""
    return TypeAdapter(Account).validate_python(json.loads(split_report.read_bytes())["accounting"])
