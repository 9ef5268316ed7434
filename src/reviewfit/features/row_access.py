"""A design matrix's rows, to be read one at a time in any order, wherever they are stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.compiled import array_at, inlined, kernel, prefetch
from reviewfit.features.design import Design

# A row's place: the addresses of its columns and counts, its size, and the bytes of one count.
COLUMNS, COUNTS, SIZE, COUNT_BYTES = range(4)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_CACHE_LINE = 64


@dataclass(frozen=True)
class RowPlaces:
    """The rows in an order that follows from their content, and so not from that of the file."""

    design: Design  # it keeps the counts at their addresses
    rows: Ints  # their numbers in the design
    places: Ints
    squares: Floats  # of their norms

    @classmethod
    def of(cls, design: Design, y: Floats) -> Self:
        """The design must have no `shift`."""
        places = np.empty((design.n_samples, 4), np.int64)
        keys, squares = y.astype(np.float64).view(np.uint64), np.empty(design.n_samples)
        scales = design.column_scale**2
        for block in design.blocks:
            own, starts = places[block.rows], block.starts.astype(np.int64)
            own[:, COLUMNS] = block.columns.ctypes.data + starts * block.columns.itemsize
            own[:, COUNTS] = block.counts.ctypes.data + starts * block.counts.itemsize
            own[:, SIZE], own[:, COUNT_BYTES] = block.stops - block.starts, block.counts.itemsize
            _survey(*block.entries, design.tf**2, scales, keys[block.rows], squares[block.rows])
        squares *= design.row_scale**2
        # Under `tf: length`, rows of the same counts may still differ by words that are no terms.
        rows = np.lexsort((design.row_scale, keys))
        return cls(design, rows, places[rows], squares[rows])


@inlined
def prefetch_row(places: Ints, row: int) -> None:
    size = places[row, SIZE]
    for start, width in (
        (places[row, COLUMNS], 4),
        (places[row, COUNTS], places[row, COUNT_BYTES]),
    ):
        data = array_at(start, size * width, np.uint8)
        for at in range(0, size * width, _CACHE_LINE):
            prefetch(data, at)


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
