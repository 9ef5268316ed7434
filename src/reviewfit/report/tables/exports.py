"""Export rows, splits and predictions as CSV, Parquet or Excel. Text never becomes a formula."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Ints
from reviewfit.corpus.partition import Partition
from reviewfit.files import atomic
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.report.tables.formats import NewlineEnded, csv_cell
from reviewfit.report.tables.workbook import write_workbook
from reviewfit.training.fit_report import FitResult

_PARTS = {TRAIN: "train", VALIDATION: "validation", TEST: "test"}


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
