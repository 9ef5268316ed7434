"""Arrow files with a record as their header. They are mapped, so opening one reads little."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewfit.arrays import Bytes, Ints
from reviewfit.files import atomic
from reviewfit.record import Record, damaged

HEADER_KEY = b"reviewfit"
Header = TypeVar("Header", bound=Record)


@dataclass(frozen=True)
class NoHeader(Record):
    """The header of a file that needs only its format version."""


def write_batches(
    path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], header: Record | None = None
) -> None:
    schema = schema.with_metadata({HEADER_KEY: (header or NoHeader()).to_json()})
    with (
        atomic(path) as scratch,
        pa.OSFile(str(scratch), "wb") as sink,
        pa.ipc.new_file(sink, schema) as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)


def write_table(path: Path, columns: Mapping[str, object], header: Record | None = None) -> None:
    """Columns are Arrow or numpy arrays. A two-dimensional one becomes lists of a fixed size."""
    table = pa.table({name: _as_arrow(values) for name, values in columns.items()}).combine_chunks()
    write_batches(path, table.schema, table.to_batches(), header)


def read_with_header(path: Path, kind: type[Header]) -> tuple[pa.Table, Header]:
    """The file's table, in the batches that it was written in, and its header."""
    try:
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    except (FileNotFoundError, PermissionError):
        raise
    except (pa.ArrowException, OSError):
        raise damaged(path) from None
    return table, kind.from_json((table.schema.metadata or {}).get(HEADER_KEY, b""), path)


def read_table(path: Path) -> pa.Table:
    return read_with_header(path, NoHeader)[0]


@dataclass(frozen=True)
class Batches:
    """A table to pass over, in memory or in a file. A file's batches leave memory once passed."""

    table: pa.Table
    file: Path | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(read_table(path), path)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for number, batch in enumerate(self.table.to_batches()):
            if self.file is None:
                yield batch
            else:  # from a mapping of its own, which ends with the batch
                yield pa.ipc.open_file(pa.memory_map(str(self.file))).get_batch(number)


def column(table: pa.Table, name: str) -> NDArray[Any]:
    values = table[name]
    if pa.types.is_fixed_size_list(values.type):
        flat = values.chunk(0).flatten().to_numpy() if len(values) else np.zeros(0, np.int32)
        return np.asarray(flat).reshape(-1, values.type.list_size)
    return np.asarray(values.to_numpy())


def take_rows(table: pa.Table, rows: Ints) -> pa.RecordBatch:
    """Some rows, in ascending order. `Table.take` would first copy every batch into one."""
    batches = table.to_batches()
    firsts = np.cumsum([0, *map(len, batches)])
    by_batch = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
    taken = zip(batches, by_batch, firsts, strict=False)
    return pa.concat_batches([batch.take(some - first) for batch, some, first in taken])


def _as_arrow(values: object) -> object:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    return values


def ragged(values: Ints, offsets: Ints) -> pa.LargeListArray:
    """Row i is values[offsets[i]:offsets[i + 1]]. Nothing is copied."""
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), pa.array(values))


def unragged(lists: pa.LargeListArray) -> tuple[NDArray[Any], Ints]:
    """The read-only values and offsets that `ragged` was given."""
    return lists.values.to_numpy(), lists.offsets.to_numpy()


def string_bytes(strings: pa.LargeStringArray) -> tuple[Bytes, Ints]:
    """The UTF-8 bytes of the strings, end to end, and each one's offset in them."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    view = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    view.flags.writeable = False  # numba compiles once for each kind of array
    return view, bounds - bounds[0]
