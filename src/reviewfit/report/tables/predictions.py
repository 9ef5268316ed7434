"""Exporting a dataset's splits and an experiment's predictions as Parquet files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Ints
from reviewfit.corpus.partition import Partition
from reviewfit.files import atomic
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.report.tables.exports import write_parquet
from reviewfit.training.fit_report import FitResult

_PARTS = {TRAIN: "train", VALIDATION: "validation", TEST: "test"}
_COMMON_COLUMNS = {"resample": pa.int64(), "part": pa.string(), "label": pa.float64()}


def save_splits(path: Path, partitions: Sequence[Partition]) -> None:
    """Save each review's part in each resample. `partitions` has one entry for each resample."""
    schema = pa.schema({"id": _id_type(partitions), **_COMMON_COLUMNS, "group": pa.int64()})
    groups = np.unique(partitions[0].group, return_inverse=True)[1]

    def batches() -> Iterator[pa.RecordBatch]:
        for partition in partitions:
            rows = np.flatnonzero(partition.part != NO_PART)
            yield _batch(schema, partition, rows, group=groups[rows])

    _save(path, schema, batches())


def save_predictions(
    path: Path, partitions: Iterable[Partition], runs: Iterable[tuple[int, Partition, FitResult]]
) -> None:
    """Save the held-out scores. Each run is a point's number, one of `partitions`, and a fit."""
    scores = dict.fromkeys(("score", "expected_rating"), pa.float64())
    schema = pa.schema(
        {"id": _id_type(partitions), "point": pa.int64(), **_COMMON_COLUMNS, **scores}
    )

    def batches() -> Iterator[pa.RecordBatch]:
        for point, partition, result in runs:
            scored = result.is_scored(partition)
            rows = np.flatnonzero(partition.held_out)[scored]
            ratings = result.ratings
            expected = ratings.expected_rating[scored] if ratings else pa.nulls(rows.size)
            columns = {"point": np.full(rows.size, point), "score": result.scores[scored]}
            yield _batch(schema, partition, rows, **columns, expected_rating=expected)

    _save(path, schema, batches())


def _id_type(partitions: Iterable[Partition]) -> pa.DataType:
    return pa.int64() if all(split.id.type == pa.int64() for split in partitions) else pa.string()


def _batch(schema: pa.Schema, partition: Partition, rows: Ints, **extra: object) -> pa.RecordBatch:
    columns = {
        "id": partition.id.take(rows),
        "resample": np.full(rows.size, partition.report.rules.resample),
        "part": pa.array([_PARTS[part] for part in sorted(_PARTS)]).take(partition.part[rows]),
        "label": partition.y[rows],
        **extra,
    }
    return pa.record_batch(columns).select(schema.names).cast(schema)


def _save(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        write_parquet(schema, batches, file)
