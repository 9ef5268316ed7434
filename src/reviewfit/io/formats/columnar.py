"""Read Parquet, and Arrow as a file (Feather) or a stream (Hugging Face's `save_to_disk`)."""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.io.input_file import BLOCK_BYTES, MB, InputFile, catch_damage
from reviewfit.io.records import Records, cast_to_strings
from reviewfit.io.rows import Preview, ReadPlan

_PREVIEW_ROWS, _PROBED_ROWS, _MAX_ROWS = 1000, 16, 16384


def recognises(file: InputFile, source: Source) -> bool:
    return re.match(rb"(?s)PAR1(\x15|.{,4096}\0)|ARROW1\0\0|\xff{4}...\0", file.raw) is not None


def preview(file: InputFile, source: Source) -> Preview:
    columns: dict[str, list[str]] = {}
    with closing(_tables(file, None)) as tables:
        first = next(tables)[:_PREVIEW_ROWS]
    for name, column in _flat_columns(first).items():
        columns[name] = [""] * len(column)
        # A column that cannot be converted is no error here, because it may never be read.
        with suppress(pa.ArrowException, ValueError, KeyError, OverflowError):
            columns[name] = cast_to_strings(column).fill_null("").to_pylist()
    classes = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(first.schema.metadata[b"huggingface"])["info"]["features"]
        classes = {n: list(map(str, f["names"])) for n, f in features.items() if "names" in f}
    format = "parquet" if file.raw.startswith(b"PAR1") else "arrow"
    return Preview(columns, format=format, classes=classes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    start = 1
    with file.load_once(InputFile.seekable), catch_damage(file.name):
        for table in _tables(file, plan.names):
            columns = _flat_columns(table)
            for name in plan.names:
                columns[name].validate(full=True)
            lines = np.arange(start, start := start + len(table))
            yield Records({name: cast_to_strings(columns[name]) for name in plan.names}, lines)


def _tables(file: InputFile, names: list[str] | None) -> Generator[pa.Table, None, None]:
    """Yield tables of about one block each, and last an empty one that gives the schema."""
    from pyarrow import parquet

    (content := file.load_once(InputFile.seekable)).seek(0)
    with catch_damage(file.name):
        if file.raw.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(content)
            schema, stored = reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        elif file.raw.startswith(b"\xff"):
            schema = (stored := pa.ipc.open_stream(content)).schema
        else:
            reader = parquet.ParquetFile(content, buffer_size=MB, pre_buffer=False)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            rows = _block_rows(reader.metadata.num_rows, sum(g.total_byte_size for g in groups))
            # A repeated text is stored once, so rows can be larger than the metadata suggests.
            for first in islice(reader.iter_batches(_PROBED_ROWS, None, names, False), 1):
                rows = min(rows, _block_rows(len(first), first.nbytes))
            schema, stored = reader.schema_arrow, reader.iter_batches(rows, None, names, False)
        for batch in stored:
            batch.validate()
            table = pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)
            step = _block_rows(len(table), table.get_total_buffer_size() // 2)
            yield from (table[row : row + step] for row in range(0, len(table), step))
        yield schema.empty_table()


def _block_rows(rows: int, size: int) -> int:
    return int(np.clip(BLOCK_BYTES * rows // max(size, 1), 1, _MAX_ROWS))


def _flat_columns(table: pa.Table) -> dict[str, pa.Array]:
    """Return the columns by name. A struct's fields become columns such as `review.text`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return {n: c.combine_chunks() for n, c in zip(table.column_names, table.columns, strict=True)}
