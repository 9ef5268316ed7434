"""Parquet, and Arrow as a file (Feather) or a stream (Hugging Face's `save_to_disk`)."""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.input_file import BLOCK_BYTES, InputFile
from reviewfit.io.limits import MB
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Records, arrow_strings

_PREVIEW_ROWS, _PROBED_ROWS, _MOST_ROWS = 1000, 16, 16384


def recognises(file: InputFile, given: Source) -> bool:
    return re.match(rb"(?s)PAR1(\x15|.{,4096}\0)|ARROW1\0\0|\xff{4}...\0", file.raw) is not None


def preview(file: InputFile, given: Source) -> Preview:
    columns: dict[str, list[str]] = {}
    with closing(_tables(file, None)) as tables:
        first = next(tables)[:_PREVIEW_ROWS]
    for name, column in _columns(first).items():
        columns[name] = [""] * len(column)
        with suppress(pa.ArrowException, ValueError, KeyError, OverflowError):  # it may be unused
            columns[name] = arrow_strings(column).fill_null("").to_pylist()
    classes = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = json.loads(first.schema.metadata[b"huggingface"])["info"]["features"]
        classes = {n: list(map(str, own["names"])) for n, own in features.items() if "names" in own}
    format = "parquet" if file.raw.startswith(b"PAR1") else "arrow"
    return Preview(columns, format=format, classes=classes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    start = 1
    with file.loaded(InputFile.seekable), _reporting(file):
        for table in _tables(file, plan.names):
            columns = _columns(table)
            for name in plan.names:
                columns[name].validate(full=True)
            lines = np.arange(start, start := start + len(table))
            yield Records({name: arrow_strings(columns[name]) for name in plan.names}, lines)


def _tables(file: InputFile, names: list[str] | None) -> Generator[pa.Table, None, None]:
    """The rows in pieces of about a block, and at last none: even an empty file has a schema."""
    from pyarrow import parquet

    (content := file.loaded(InputFile.seekable)).seek(0)
    with _reporting(file):
        if file.raw.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(content)
            schema, found = reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        elif file.raw.startswith(b"\xff"):
            schema = (found := pa.ipc.open_stream(content)).schema
        else:
            reader = parquet.ParquetFile(content, buffer_size=MB, pre_buffer=False)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            rows = _block_rows(reader.metadata.num_rows, sum(g.total_byte_size for g in groups))
            # A text that repeats is stored once, so the first rows may show more than those sizes.
            for first in islice(reader.iter_batches(_PROBED_ROWS, None, names, False), 1):
                rows = min(rows, _block_rows(len(first), first.nbytes))
            schema, found = reader.schema_arrow, reader.iter_batches(rows, None, names, False)
        for batch in found:
            batch.validate()
            table = pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)
            step = _block_rows(len(table), table.get_total_buffer_size() // 2)
            yield from (table[row : row + step] for row in range(0, len(table), step))
        yield schema.empty_table()


def _block_rows(rows: int, size: int) -> int:
    return int(np.clip(BLOCK_BYTES * rows // max(size, 1), 1, _MOST_ROWS))


@contextmanager
def _reporting(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        kind = "Arrow" if file.raw.startswith((b"ARROW1", b"\xff")) else "Parquet"
        raise UserError(f"{file.name} is not a whole {kind} file: {error}") from None


def _columns(table: pa.Table) -> dict[str, pa.Array]:
    """The fields of a struct become columns named like `review.text`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return {n: c.combine_chunks() for n, c in zip(table.column_names, table.columns, strict=True)}
