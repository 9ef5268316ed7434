"""Random access to a design matrix's rows, for dual coordinate descent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.compiled import array_at, inlined, kernel, prefetch
from reviewfit.features.design import RowAccess
from reviewfit.features.sparse_design import Entries

# A row's location: the addresses of its columns and counts, its size, and the bytes in one count.
_COLUMNS, _COUNTS, SIZE, _COUNT_BYTES = range(4)
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_CACHE_LINE = 64


@dataclass(frozen=True)
class RowIndex:
    """The rows of a design, sorted by a hash of their content so that file order has no effect."""

    design: RowAccess  # keeps the memory alive that `locations` points to
    rows: Ints  # each row's index in the design
    locations: Ints
    squared_norms: Floats

    @classmethod
    def of(cls, design: RowAccess, y: Floats) -> Self:
        """Index a design, which must have no `shift`."""
        locations = np.empty((y.size, 4), np.int64)
        hashes, squares = y.astype(np.float64).view(np.uint64), np.empty(y.size)
        tf_squares, scale_squares = design.tf**2, design.column_scale**2
        for block in design.blocks:
            rows, starts = block.rows, block.starts.astype(np.int64)
            locations[rows, _COLUMNS] = block.columns.ctypes.data + starts * block.columns.itemsize
            locations[rows, _COUNTS] = block.counts.ctypes.data + starts * block.counts.itemsize
            locations[rows, SIZE] = block.stops - block.starts
            locations[rows, _COUNT_BYTES] = block.counts.itemsize
            _hash_and_square(block.entries(tf_squares), scale_squares, hashes[rows], squares[rows])
        squares *= design.row_scale**2
        # Under `tf: length`, rows with equal counts can differ in length, so the scale breaks ties.
        order = np.lexsort((design.row_scale, hashes))
        return cls(design, order, locations[order], squares[order])


@inlined
def prefetch_row(locations: Ints, row: int) -> None:
    size = locations[row, SIZE]
    columns = locations[row, _COLUMNS], 4
    counts = locations[row, _COUNTS], locations[row, _COUNT_BYTES]
    for start, width in (columns, counts):
        data = array_at(start, size * width, np.uint8)
        for at in range(0, size * width, _CACHE_LINE):
            prefetch(data, at)


@inlined
def read_row(locations: Ints, row: int, tf: Floats, values: Floats) -> Ints:
    """Return a row's columns, and write their `tf` values to the start of `values`."""
    address, size = locations[row, _COUNTS], locations[row, SIZE]
    if locations[row, _COUNT_BYTES] == 1:
        _look_up(array_at(address, size, np.uint8), tf, values)
    elif locations[row, _COUNT_BYTES] == 2:
        _look_up(array_at(address, size, np.uint16), tf, values)
    else:
        _look_up(array_at(address, size, np.uint32), tf, values)
    return array_at(locations[row, _COLUMNS], size, np.uint32)


@inlined
def _look_up(counts: Ints, tf: Floats, values: Floats) -> None:
    for at in range(np.uint64(counts.size)):
        values[at] = tf[counts[at]]


@kernel
def _hash_and_square(
    entries: Entries, scale_squares: Floats, hashes: Hashes, squares: Floats
) -> None:
    """Mix each row's entries into its hash, and sum their squares."""
    columns, counts, starts, stops, tf_squares = entries
    for row in range(starts.size):
        row_hash, total = hashes[row], 0.0
        for at in range(starts[row], stops[row]):
            entry = (np.uint64(columns[at]) << np.uint64(32) | np.uint64(counts[at])) * _HASH_FACTOR
            row_hash += (entry ^ entry >> np.uint64(32)) * _HASH_FACTOR
            total += tf_squares[counts[at]] * scale_squares[columns[at]]
        hashes[row], squares[row] = row_hash, total
