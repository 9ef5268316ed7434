"""Arrow files with a record as their header.

A file that is read many times is uncompressed and memory-mapped. Any other large file is
compressed, and read one batch at a time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import isclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewfit.arrays import Bytes, Ints, Strings
from reviewfit.files import atomic
from reviewfit.record import Record, damaged

HEADER_KEY, _COMPRESSION_KEY = b"reviewfit", b"compression"
_SAMPLED_BATCHES = 12  # a compressed batch must be read whole, however few of its rows are needed
Header = TypeVar("Header", bound=Record)


@dataclass(frozen=True)
class NoHeader(Record):
    """The header of a file that needs only its format version."""


@dataclass(frozen=True)
class BatchStream:
    """Batches that are produced one at a time, and so can be saved or collected only once."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    header: Record = field(default_factory=NoHeader)
    compression: Literal["zstd"] | None = None

    def save(self, path: Path) -> None:
        metadata = {HEADER_KEY: self.header.to_json(), _COMPRESSION_KEY: self.compression or ""}
        schema = self.schema.with_metadata(metadata)
        options = pa.ipc.IpcWriteOptions(compression=self.compression, use_threads=False)
        with (
            atomic(path) as scratch,
            pa.OSFile(str(scratch), "wb") as sink,
            pa.ipc.new_file(sink, schema, options=options) as writer,
        ):
            for batch in self.batches:
                writer.write_batch(batch)

    def collect(self) -> "Batches":
        return Batches(self.schema, list(self.batches))


def batch_of(columns: Mapping[str, NDArray[Any]]) -> pa.RecordBatch:
    return pa.record_batch({name: _as_arrow(values) for name, values in columns.items()})


def write_table(path: Path, columns: Mapping[str, object], header: Record | None = None) -> None:
    """Write Arrow or numpy arrays as columns. A 2-D array becomes lists of a fixed size."""
    table = pa.table({name: _as_arrow(values) for name, values in columns.items()}).combine_chunks()
    BatchStream(table.schema, table.to_batches(), header or NoHeader()).save(path)


@contextmanager
def _open(path: Path, fields: Sequence[int] = ()) -> Iterator[pa.ipc.RecordBatchFileReader]:
    """Open a file to read the columns numbered in `fields`, or all if it is empty."""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(fields))
    try:
        yield pa.ipc.open_file(pa.memory_map(str(path)), options=options)
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except (pa.ArrowException, OSError):
        raise damaged(path) from None


def header_of(schema: pa.Schema, kind: type[Header], path: Path) -> Header:
    return kind.from_json((schema.metadata or {}).get(HEADER_KEY, b""), path)


def read_with_header(path: Path, kind: type[Header]) -> tuple[pa.Table, Header]:
    """Return the file's table, in the batches that it was written in, and its header."""
    with _open(path) as file:
        return file.read_all(), header_of(file.schema, kind, path)


class StoredColumns:
    """The base of a dataclass that is saved as a table, with its one `Record` as the header."""

    @classmethod
    def _header_field(cls) -> tuple[str, type[Record]]:
        classes = ((name, kind) for name, kind in cls.__annotations__.items() if isclass(kind))
        return next((name, kind) for name, kind in classes if issubclass(kind, Record))

    def save(self, path: Path) -> None:
        values = {name: getattr(self, name) for name in type(self).__annotations__}
        header = values.pop(self._header_field()[0])
        write_table(path, {name: v for name, v in values.items() if v is not None}, header)

    @classmethod
    def load(cls, path: Path) -> Self:
        header_name, kind = cls._header_field()
        table, header = read_with_header(path, kind)
        values: dict[str, object] = {header_name: header}
        for name in table.column_names:
            is_arrow = cls.__annotations__[name] is pa.Array
            values[name] = table[name].chunk(0) if is_arrow else column(table, name)
        return cls(**values)


def read_table(path: Path) -> pa.Table:
    return read_with_header(path, NoHeader)[0]


@dataclass(frozen=True)
class _StoredBatch:
    path: Path
    number: int
    is_compressed: bool

    def select(self, fields: Sequence[int]) -> pa.RecordBatch:
        """Read the batch through a new memory map, which is released with the batch."""
        # If Arrow is asked for some columns, it copies them even from an uncompressed file.
        with _open(self.path, fields if self.is_compressed else ()) as file:
            batch = file.get_batch(self.number)
        return batch if self.is_compressed else batch.select(fields)


@dataclass(frozen=True)
class Batches:
    """A table that is read batch by batch, from memory or lazily from files."""

    schema: pa.Schema
    pieces: Sequence[pa.RecordBatch | _StoredBatch]
    excluded: frozenset[str] = frozenset()  # the names of columns that are not read

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(table.schema, table.to_batches())

    @classmethod
    def load(cls, path: Path) -> Self:
        with _open(path) as file:
            header_of(file.schema, NoHeader, path)  # refuses another format version
            is_compressed = bool(file.schema.metadata.get(_COMPRESSION_KEY))
            numbers = range(file.num_record_batches)
            return cls(file.schema, [_StoredBatch(path, n, is_compressed) for n in numbers])

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        return cls(tables[0].schema, [piece for table in tables for piece in table.pieces])

    def only(self, *names: str) -> Self:
        return replace(self, excluded=frozenset(self.schema.names) - set(names))

    @cached_property
    def _fields(self) -> list[int]:
        return [index for index, name in enumerate(self.schema.names) if name not in self.excluded]

    @cached_property
    def _offsets(self) -> Ints:
        """Return each batch's first row, then the row count. Reads only the narrow last column."""
        return np.cumsum([0, *(len(batch) for batch in self.only(self.schema.names[-1]))])

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return (piece.select(self._fields) for piece in self.pieces)

    def table(self) -> pa.Table:
        schema = self.schema.empty_table().select(self._fields).schema
        return pa.Table.from_batches(iter(self), schema)

    def share(self, number: int, count: int) -> Iterator[pa.RecordBatch]:
        """Yield the batches of slice `number`, out of `count` slices with equally many rows."""
        start, stop = (len(self) * edge // count for edge in (number, number + 1))
        for piece, (first, last) in zip(self.pieces, pairwise(self._offsets), strict=True):
            if max(first, start) < min(last, stop):
                yield piece.select(self._fields)[max(start - first, 0) : stop - first]

    def take_batches(self, rows: Ints) -> Iterator[pa.RecordBatch]:
        """Yield the `rows`, which must be in ascending order, batch by batch."""
        by_batch = np.split(rows, np.searchsorted(rows, self._offsets[1:-1]))
        for piece, selected, first in zip(self.pieces, by_batch, self._offsets, strict=False):
            if selected.size:
                yield piece.select(self._fields).take(selected - first)

    def sample(self, name: str, count: int) -> pa.Array:
        """Return about `count` values of a column, evenly spread over a few of the batches."""
        numbers = np.unique(np.linspace(0, len(self.pieces) - 1, _SAMPLED_BATCHES).astype(int))
        rows = np.concatenate([np.arange(*self._offsets[n : n + 2]) for n in numbers])
        return self.take(name, rows[:: 1 + rows.size // count])

    def take(self, name: str, rows: Ints) -> pa.Array:
        """Return one column at the `rows`, which must be in ascending order."""
        taken = [batch[name] for batch in self.only(name).take_batches(rows)]
        return pa.concat_arrays([pa.array([], self.schema.field(name).type), *taken])


def column(table: pa.Table, name: str) -> NDArray[Any]:
    values = table[name]
    if pa.types.is_fixed_size_list(values.type):
        flat = values.chunk(0).flatten().to_numpy() if len(values) else np.zeros(0, np.int32)
        return np.asarray(flat).reshape(-1, values.type.list_size)
    return np.asarray(values.to_numpy())


def _as_arrow(values: object) -> object:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    return values


def ragged(values: Ints, offsets: Ints) -> pa.LargeListArray:
    """Return lists in which row i is values[offsets[i]:offsets[i + 1]], without copying."""
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), pa.array(values))


def unpack_lists(lists: pa.LargeListArray) -> tuple[NDArray[Any], Ints]:
    """Return the read-only values and offsets of lists. This is the inverse of `ragged`."""
    return lists.values.to_numpy(), lists.offsets.to_numpy()


def string_bytes(strings: Strings) -> tuple[Bytes, Ints]:
    """Return the concatenated UTF-8 bytes of the strings, and each string's offset in them."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    view = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    view.flags.writeable = False  # numba compiles once for each kind of array
    return view, bounds - bounds[0]
