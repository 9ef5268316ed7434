"""The design matrix of term counts, which are weighted as they are read and never copied."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import inlined, kernel, prefetch, threaded_map
from reviewfit.text.counts import unpacked

# Consecutive blocks form a fixed number of lanes, whose sums are added in order. Results therefore
# do not depend on the number of threads, and each lane reads its part of the files in sequence.
_LANES = 8
_BLOCKS_PER_LANE = 4
_ENTRIES_PER_SUM = 40  # each lane has a sum for every column, which pays only with enough entries
_CACHED_ITEMS = 500_000
_1, _2, _3, _4, _AHEAD = map(np.uint64, (1, 2, 3, 4, 512))  # unsigned, to be added to indices

# What a kernel reads: a block's columns, counts, starts and stops, and the value of each count.
Entries = tuple[Ints, Ints, Ints, Ints, Floats]


class RowBlock(NamedTuple):
    """Consecutive rows of a sparse matrix. Row i has the entries from starts[i] to stops[i]."""

    columns: Ints
    counts: Ints
    starts: Ints
    stops: Ints
    first_row: int  # the index of its first row in the whole matrix

    def entries(self, tf: Floats) -> Entries:
        return self.columns, self.counts, self.starts, self.stops, tf

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + self.starts.size)


def slice_counts(
    batches: Iterable[pa.RecordBatch], rows: Bools, n_features: int
) -> tuple[list[RowBlock], Ints]:
    """Return the counts of `rows` in the first `n_features` columns, and those rows' lengths."""
    blocks, lengths = [], [np.zeros(0, np.int64)]
    n_read = n_selected = 0
    for batch in batches:
        selected = np.flatnonzero(rows[n_read : n_read + len(batch)])
        n_read += len(batch)
        if selected.size:
            columns, counts, offsets = unpacked(batch)
            starts = offsets[selected].astype(np.uint64)
            stops = _stops(columns, starts, offsets[selected + 1].astype(np.uint64), n_features)
            blocks.append(RowBlock(columns, counts, starts, stops, n_selected))
            lengths.append(batch["length"].to_numpy()[selected])
            n_selected += selected.size
    return blocks, np.concatenate(lengths)


@dataclass(frozen=True)
class SparseDesign:
    """A `Design` of counts. features/design.py documents the methods of that protocol.

    X = diag(row_scale) · tf[counts] · diag(column_scale) − row_shift ⊗ column_shift.
    `shift` is None unless the intercept cannot absorb the last term.
    """

    blocks: Sequence[RowBlock]
    tf: Floats  # the value of each count
    row_scale: Floats
    column_scale: Floats
    shift: tuple[Floats, Floats] | None = None  # (row_shift, column_shift)
    threads: int = 1

    @property
    def n_samples(self) -> int:
        return self.row_scale.size

    @property
    def n_features(self) -> int:
        return self.column_scale.size

    @property
    def row_sizes(self) -> Ints:
        return np.concatenate([np.zeros(0, np.uint64), *(b.stops - b.starts for b in self.blocks)])

    def matvec(self, weights: Floats) -> Floats:
        dot = _dot if weights.ndim == 1 else _dot_classes
        product = np.zeros((self.n_samples, *weights.shape[1:]))
        scaled = weights * _per_row(self.column_scale, weights)

        def multiply_block(block: RowBlock) -> None:
            dot(block.entries(self.tf), scaled, product[block.rows])

        # Other passes go forward, so the last blocks are the likeliest to be in the page cache.
        list(threaded_map(multiply_block, self.blocks[::-1], min(self.threads, len(self.blocks))))
        product *= _per_row(self.row_scale, product)
        if self.shift:
            product -= np.multiply.outer(self.shift[0], self.shift[1] @ weights)
        return product

    def rmatvec(self, values: Floats) -> Floats:
        scatter = _scatter if values.ndim == 1 else _scatter_classes
        scaled = values * _per_row(self.row_scale, values)

        def sum_lane(blocks: Sequence[RowBlock]) -> Floats:
            sums = np.zeros((self.n_features, *values.shape[1:]))
            for block in blocks:
                scatter(block.entries(self.tf), scaled[block.rows], sums)
            return sums

        product = self._sum_lanes(sum_lane) * _per_row(self.column_scale, values)
        if self.shift:
            product -= np.multiply.outer(self.shift[1], self.shift[0] @ values)
        return product

    def gram_matvec(self, weights: Floats, row_weights: Floats) -> Floats:
        if self.shift:
            return self.rmatvec(row_weights * self.matvec(weights))

        def sum_lane(blocks: Sequence[RowBlock]) -> Floats:
            pairs = np.zeros((self.n_features, 2))  # each weight and its sum share a cache line
            np.multiply(weights, self.column_scale, out=pairs[:, 0])
            for block in blocks:
                factors = row_weights[block.rows] * self.row_scale[block.rows] ** 2
                _dot_and_scatter(block.entries(self.tf), factors, pairs.ravel())
            return pairs[:, 1]

        return self._sum_lanes(sum_lane) * self.column_scale

    def column_squares(self, row_weights: Floats) -> Floats:
        squares = self._squared().rmatvec(row_weights)
        if self.shift:
            row_shift, column_shift = self.shift
            cross = replace(self, shift=None).rmatvec(row_weights * row_shift)
            squares += column_shift * (column_shift * (row_weights @ row_shift**2) - 2 * cross)
        return squares

    def row_squares(self, shift: Floats) -> Floats:
        """Return the squared norm of each row after subtracting `shift` from it."""
        squares = self._squared().matvec(np.ones(self.n_features))
        if shift.any():
            squares += shift @ shift - 2 * self.matvec(shift)
        return squares

    def row_importance(self, row_weights: Floats) -> Floats:
        return row_weights * self.row_scale**2 * (self.row_sizes + 1.0)

    def document_frequency(self, rows: Bools) -> Floats:
        """Return how many of `rows` contain each term."""
        ones = np.ones(self.tf.size), np.ones(self.n_samples), np.ones(self.n_features)
        return SparseDesign(self.blocks, *ones, threads=self.threads).rmatvec(rows * 1.0)

    def gram(self, columns: Ints, row_weights: Floats) -> Floats:
        indices = np.full(self.n_features, -1, np.int32)
        indices[columns] = np.arange(columns.size)
        lower = np.zeros((columns.size, columns.size))
        scaled = row_weights * self.row_scale**2
        for block in self.blocks:
            _gram(block.entries(self.tf), scaled[block.rows], indices, lower)
        scale = self.column_scale[columns]
        gram = (lower + np.tril(lower, -1).T) * scale * scale[:, None]
        if self.shift:
            row_shift, column_shift = self.shift[0], self.shift[1][columns]
            cross = replace(self, shift=None).rmatvec(row_weights * row_shift)[columns]
            half = np.outer(column_shift, column_shift * (row_weights @ row_shift**2) / 2 - cross)
            gram += half + half.T
        return np.asarray(gram)

    def _squared(self) -> "SparseDesign":
        squares = self.tf**2, self.row_scale**2, self.column_scale**2
        return SparseDesign(self.blocks, *squares, threads=self.threads)

    def _sum_lanes(self, sum_lane: Callable[[Sequence[RowBlock]], Floats]) -> Floats:
        n, n_entries = len(self.blocks), sum(block.columns.size for block in self.blocks)
        affordable = 2 ** (n_entries // (_ENTRIES_PER_SUM * self.n_features + 1) or 1).bit_length()
        n_lanes = min(_LANES, affordable, n // _BLOCKS_PER_LANE + 1)
        lanes = [self.blocks[n * k // n_lanes : n * (k + 1) // n_lanes] for k in range(n_lanes)]
        return reduce(iadd, threaded_map(sum_lane, lanes, min(self.threads, n_lanes)))


def _per_row(factors: Floats, operand: Floats) -> Floats:
    """Reshape `factors` to multiply the entries of a vector, or the rows of a matrix."""
    return factors if operand.ndim == 1 else factors[:, None]


@kernel
def _stops(columns: Ints, starts: Ints, ends: Ints, n_features: int) -> Ints:
    """Move each row's end back to exclude the columns from `n_features` on, and return `ends`."""
    for row in range(starts.size):
        while ends[row] > starts[row] and columns[ends[row] - np.uint64(1)] >= n_features:
            ends[row] -= np.uint64(1)
    return ends


@inlined
def _prefetch_next_row(entries: Entries, row: int, vector: Floats, stride: np.uint64) -> None:
    """Start loading the next row's items of a vector that is too long to stay in the cache."""
    columns, _, starts, stops, _ = entries
    if vector.size > _CACHED_ITEMS and row + 1 < starts.size:
        for at in range(starts[row + 1], stops[row + 1]):
            prefetch(vector, stride * columns[at])


@inlined
def _row_dot(entries: Entries, row: int, weights: Floats, stride: np.uint64) -> float:
    """Return a row's dot product. Four partial sums let the processor overlap the additions."""
    columns, counts, starts, stops, tf = entries
    at, stop = starts[row], stops[row]
    a = b = c = d = 0.0
    while at + _3 < stop:
        prefetch(columns, at + _AHEAD)
        prefetch(counts, at + _AHEAD)
        a += tf[counts[at]] * weights[stride * columns[at]]
        b += tf[counts[at + _1]] * weights[stride * columns[at + _1]]
        c += tf[counts[at + _2]] * weights[stride * columns[at + _2]]
        d += tf[counts[at + _3]] * weights[stride * columns[at + _3]]
        at += _4
    for rest in range(at, stop):
        a += tf[counts[rest]] * weights[stride * columns[rest]]
    return (a + b) + (c + d)


@kernel
def _dot(entries: Entries, weights: Floats, out: Floats) -> None:
    for row in range(out.size):
        _prefetch_next_row(entries, row, weights, _1)
        out[row] = _row_dot(entries, row, weights, _1)


@kernel
def _scatter(entries: Entries, values: Floats, sums: Floats) -> None:
    columns, counts, starts, stops, tf = entries
    for row, value in enumerate(values):
        if value:
            _prefetch_next_row(entries, row, sums, _1)
            for at in range(starts[row], stops[row]):
                prefetch(columns, at + _AHEAD)
                sums[columns[at]] += value * tf[counts[at]]


@kernel
def _dot_classes(entries: Entries, weights: Floats, out: Floats) -> None:
    columns, counts, starts, stops, tf = entries
    for row in range(starts.size):
        for at in range(starts[row], stops[row]):
            column, value = columns[at], tf[counts[at]]
            for k in range(out.shape[1]):
                out[row, k] += value * weights[column, k]


@kernel
def _scatter_classes(entries: Entries, values: Floats, sums: Floats) -> None:
    columns, counts, starts, stops, tf = entries
    for row in range(starts.size):
        for at in range(starts[row], stops[row]):
            column, value = columns[at], tf[counts[at]]
            for k in range(sums.shape[1]):
                sums[column, k] += value * values[row, k]


@kernel
def _dot_and_scatter(entries: Entries, row_weights: Floats, pairs: Floats) -> None:
    """Compute `gram_matvec` for a block. `pairs` interleaves the weights and the output sums."""
    columns, counts, starts, stops, tf = entries
    for row in range(row_weights.size):
        value = row_weights[row] * _row_dot(entries, row, pairs, _2)
        _prefetch_next_row(entries, row, pairs, _2)
        for at in range(starts[row], stops[row]):
            pairs[_2 * columns[at] + _1] += value * tf[counts[at]]


@kernel
def _gram(entries: Entries, row_weights: Floats, indices: Ints, lower: Floats) -> None:
    columns, counts, starts, stops, tf = entries
    positions, values = np.empty(len(lower), np.uint32), np.empty(len(lower))
    for row in range(starts.size):
        if row_weights[row]:
            size = 0
            for at in range(starts[row], stops[row]):
                if indices[columns[at]] >= 0:
                    positions[size], values[size] = indices[columns[at]], tf[counts[at]]
                    size += 1
            for i in range(size):
                position, value = positions[i], row_weights[row] * values[i]
                for j in range(np.uint64(i + 1)):
                    lower[position, positions[j]] += value * values[j]
