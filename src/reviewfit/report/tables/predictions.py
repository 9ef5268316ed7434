"""A dataset's splits and an experiment's predictions, as rows for Parquet files."""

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
_PLACE = {"resample": pa.int64(), "part": pa.string(), "label": pa.float64()}


def save_splits(path: Path, partitions: Sequence[Partition]) -> None:
    """`partitions` has one for each resample."""
    schema = pa.schema({"id": _id_type(partitions), **_PLACE, "group": pa.int64()})
    groups = np.unique(partitions[0].group, return_inverse=True)[1]

    def batches() -> Iterator[pa.RecordBatch]:
        for partition in partitions:
            rows = np.flatnonzero(partition.part != NO_PART)
            yield _batch(schema, partition, rows, group=groups[rows])

    _save(path, schema, batches())


def save_predictions(
    path: Path, partitions: Iterable[Partition], runs: Iterable[tuple[int, Partition, FitResult]]
) -> None:
    """Each run comes after its point's number and its split, which is one of `partitions`."""
    scores = dict.fromkeys(("score", "expected_rating"), pa.float64())
    schema = pa.schema({"id": _id_type(partitions), "point": pa.int64(), **_PLACE, **scores})

    def batches() -> Iterator[pa.RecordBatch]:
        for point, partition, result in runs:
            scored = result.is_scored(partition)
            rows = np.flatnonzero(partition.held_out)[scored]
            rated = result.ratings and result.ratings.expected_rating[scored]
            yield _batch(
                schema,
                partition,
                rows,
                point=np.full(rows.size, point),
                score=result.scores[scored],
                expected_rating=pa.nulls(rows.size) if rated is None else rated,
            )

    _save(path, schema, batches())


def _id_type(partitions: Iterable[Partition]) -> pa.DataType:
    return pa.int64() if all(own.id.type == pa.int64() for own in partitions) else pa.string()


def _batch(schema: pa.Schema, partition: Partition, rows: Ints, **own: object) -> pa.RecordBatch:
    columns = {
        "id": partition.id.take(rows),
        "resample": np.full(rows.size, partition.report.rules.resample),
        "part": pa.array([_PARTS[part] for part in sorted(_PARTS)]).take(partition.part[rows]),
        "label": partition.y[rows],
        **own,
    }
    return pa.record_batch(columns).select(schema.names).cast(schema)


def _save(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        write_parquet(schema, batches, file)
