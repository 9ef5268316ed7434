"""A design matrix's rows, to be read one at a time in any order, wherever they are stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.compiled import array_at, inlined, kernel, prefetch
from reviewfit.features.sparse_design import SparseDesign

# A row's place: the addresses of its columns and counts, its size, and the bytes of one count.
_COLUMNS, _COUNTS, SIZE, _COUNT_BYTES = range(4)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_CACHE_LINE = 64


@dataclass(frozen=True)
class RowPlaces:
    """The rows in an order that follows from their content, and so not from that of the file."""

    design: SparseDesign  # it keeps the counts at their addresses
    rows: Ints  # their numbers in the design
    places: Ints
    squares: Floats  # of their norms

    @classmethod
    def of(cls, design: SparseDesign, y: Floats) -> Self:
        """The design must have no `shift`."""
        places = np.empty((design.n_samples, 4), np.int64)
        keys, squares = y.astype(np.float64).view(np.uint64), np.empty(design.n_samples)
        scales = design.column_scale**2
        for block in design.blocks:
            own, starts = places[block.rows], block.starts.astype(np.int64)
            own[:, _COLUMNS] = block.columns.ctypes.data + starts * block.columns.itemsize
            own[:, _COUNTS] = block.counts.ctypes.data + starts * block.counts.itemsize
            own[:, SIZE], own[:, _COUNT_BYTES] = block.stops - block.starts, block.counts.itemsize
            _survey(*block.entries, design.tf**2, scales, keys[block.rows], squares[block.rows])
        squares *= design.row_scale**2
        # Under `tf: length`, rows of the same counts may still differ by words that are no terms.
        rows = np.lexsort((design.row_scale, keys))
        return cls(design, rows, places[rows], squares[rows])


@inlined
def prefetch_row(places: Ints, row: int) -> None:
    size = places[row, SIZE]
    for start, width in (
        (places[row, _COLUMNS], 4),
        (places[row, _COUNTS], places[row, _COUNT_BYTES]),
    ):
        data = array_at(start, size * width, np.uint8)
        for at in range(0, size * width, _CACHE_LINE):
            prefetch(data, at)


@inlined
def read_row(places: Ints, row: int, tf: Floats, values: Floats) -> Ints:
    """Returns its columns, and writes their `tf` values to the start of `values`."""
    address, size = places[row, _COUNTS], places[row, SIZE]
    if places[row, _COUNT_BYTES] == 1:
        _look_up(array_at(address, size, np.uint8), tf, values)
    elif places[row, _COUNT_BYTES] == 2:
        _look_up(array_at(address, size, np.uint16), tf, values)
    else:
        _look_up(array_at(address, size, np.uint32), tf, values)
    return array_at(places[row, _COLUMNS], size, np.uint32)


@inlined
def _look_up(counts: Ints, tf: Floats, values: Floats) -> None:
    for at in range(np.uint64(counts.size)):
        values[at] = tf[counts[at]]


@kernel
def _survey(
    columns: Ints,
    counts: Ints,
    starts: Ints,
    stops: Ints,
    tf_squares: Floats,
    scales: Floats,
    keys: Hashes,
    squares: Floats,
) -> None:
    """Mix each row's entries into its key, and sum their squares."""
    for row in range(starts.size):
        key, total = keys[row], 0.0
        for at in range(starts[row], stops[row]):
            entry = (np.uint64(columns[at]) << np.uint64(32) | np.uint64(counts[at])) * _SPREAD
            key += (entry ^ entry >> np.uint64(32)) * _SPREAD
            total += tf_squares[counts[at]] * scales[columns[at]]
        keys[row], squares[row] = key, total
