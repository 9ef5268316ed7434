"""Arrow files with a versioned JSON header. They are memory-mapped, so opening one reads little."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewfit.arrays import Bytes, Ints
from reviewfit.files import Json, atomic, damaged, parse_versioned, versioned

HEADER_KEY = b"reviewfit"


def write_batches(
    path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], header: Json | None = None
) -> None:
    schema = schema.with_metadata({HEADER_KEY: versioned(header or {})})
    with (
        atomic(path) as scratch,
        pa.OSFile(str(scratch), "wb") as sink,
        pa.ipc.new_file(sink, schema) as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)


def write_table(path: Path, columns: Mapping[str, Any], header: Json | None = None) -> None:
    """Columns are Arrow or numpy arrays. A two-dimensional one becomes lists of a fixed size."""
    table = pa.table({name: _as_arrow(values) for name, values in columns.items()}).combine_chunks()
    write_batches(path, table.schema, table.to_batches(), header)


def read_table(path: Path) -> tuple[pa.Table, Json]:
    """The file's table, in the batches that it was written in, and its header."""
    try:
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    except (FileNotFoundError, PermissionError):
        raise
    except (pa.ArrowException, OSError):
        raise damaged(path) from None
    return table, parse_versioned((table.schema.metadata or {}).get(HEADER_KEY, b""), path)


def stream_batches(path: Path) -> Iterator[pa.RecordBatch]:
    """A batch at a time, each from a mapping of its own, so that those passed leave memory."""
    for number in range(len(read_table(path)[0].to_batches())):
        yield pa.ipc.open_file(pa.memory_map(str(path))).get_batch(number)


def column(table: pa.Table, name: str) -> NDArray[Any]:
    values = table[name]
    if pa.types.is_fixed_size_list(values.type):
        flat = values.chunk(0).flatten().to_numpy() if len(values) else np.zeros(0, np.int32)
        return np.asarray(flat).reshape(-1, values.type.list_size)
    return np.asarray(values.to_numpy())


def _as_arrow(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    return values


def ragged(values: NDArray[Any], offsets: Ints) -> pa.LargeListArray:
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
