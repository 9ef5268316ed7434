"""The stored embeddings of a dataset's rows."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from reviewfit.arrays import Floats, Ints
from reviewfit.encoder.embedding import Encoder, refuse_counts
from reviewfit.progress import Progress, silent
from reviewfit.store import Batches, BatchStream, batch_of, column

_ROWS_AT_ONCE = 4096
_BAR = "|{bar:15}| {n:,} of {total:,} reviews, {remaining} left"


def embed_rows(
    encoder: Encoder, reviews: Batches, rows: Ints, threads: int = 1, progress: Progress = silent
) -> BatchStream:
    """Return the embeddings of the `rows`, which must be in ascending order."""

    def texts() -> Iterator[str]:
        started, done = time.monotonic(), 0
        for batch in reviews.only("text", "counted").take_batches(rows):
            refuse_counts(batch["counted"].to_numpy(zero_copy_only=False))
            for text in batch["text"].to_pylist():
                yield text
                done += 1
                seconds = time.monotonic() - started
                progress(tqdm.format_meter(done, rows.size, seconds, bar_format=_BAR))

    def batches() -> Iterator[pa.RecordBatch]:
        vectors = encoder.embed(texts(), threads)
        for first in range(0, rows.size, _ROWS_AT_ONCE):
            numbers = rows[first : first + _ROWS_AT_ONCE].astype(np.int64)
            matrix = np.stack(list(islice(vectors, numbers.size)))
            yield batch_of({"vector": matrix, "row": numbers})

    vector_type = pa.list_(pa.float32(), encoder.info.dimensions)
    return BatchStream(pa.schema({"vector": vector_type, "row": pa.int64()}), batches())


def vectors_of(shards: Sequence[Batches], rows: Ints) -> Floats:
    """Return the stored embeddings of the ascending `rows`, with the shape (rows, dimensions)."""
    stored = Batches.joined(shards)
    stored_rows = column(stored.only("row").table(), "row")
    positions = np.searchsorted(stored_rows, rows)
    assert np.array_equal(stored_rows[positions], rows)
    vectors = stored.take("vector", positions)
    return np.asarray(vectors.flatten()).reshape(rows.size, vectors.type.list_size)
