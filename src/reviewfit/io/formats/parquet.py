"""Parquet, of which only the chosen columns are read."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.io.input_file import BLOCK_BYTES, InputFile
from reviewfit.io.limits import MB
from reviewfit.io.records import Choose, Preview, Records, arrow_strings

_PREVIEW_ROWS = 1000


def is_parquet(input_file: InputFile) -> bool:
    return input_file.raw.startswith(b"PAR1\x15") or (
        input_file.raw.startswith(b"PAR1") and b"\0" in input_file.raw[:4096]
    )


def read_parquet(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    from pyarrow import parquet

    try:
        with input_file.seekable() as file:
            table = parquet.ParquetFile(file, buffer_size=MB, pre_buffer=False)
            metadata = table.metadata
            size = sum(
                metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups)
            )
            rows = int(np.clip(BLOCK_BYTES * metadata.num_rows // max(size, 1), 1, 16384))
            empty = pa.RecordBatch.from_pylist([], table.schema_arrow)
            first = _columns(next(table.iter_batches(min(rows, _PREVIEW_ROWS)), empty))
            head = {name: arrow_strings(c).fill_null("").to_pylist() for name, c in first.items()}
            names = choose(Preview(head))
            start = 1
            for batch in table.iter_batches(rows, columns=names, use_threads=False):
                batch.validate(full=True)
                columns = _columns(batch)
                lines = np.arange(start, start + len(batch))
                yield Records({name: arrow_strings(columns[name]) for name in names}, lines)
                start += len(batch)
    except pa.ArrowException as error:
        raise UserError(f"{input_file.name} is not a whole Parquet file: {error}") from None


def _columns(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    """The fields of a struct become columns named like `review.text`."""
    table = pa.Table.from_batches([batch])
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return {n: c.combine_chunks() for n, c in zip(table.column_names, table.columns, strict=True)}
