"""The design matrix: stored counts, weighted as they are read and never copied."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import in_order, inlined, kernel, prefetch
from reviewfit.text.counts import unpacked

# Blocks are divided among a fixed number of lanes, whose sums are added in order. Results therefore
# do not depend on the number of threads.
_LANES = 8
_BLOCKS_PER_LANE = 4
_1, _2, _3, _4, _AHEAD = map(np.uint64, (1, 2, 3, 4, 512))  # unsigned, to be added to indices


class RowBlock(NamedTuple):
    """Row i has the entries starts[i] to stops[i], and is row `first` + i of the matrix."""

    columns: Ints
    counts: Ints
    starts: Ints
    stops: Ints
    first: int

    @property
    def entries(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self.columns, self.counts, self.starts, self.stops

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + self.starts.size)


def slice_counts(
    batches: Iterable[pa.RecordBatch], rows: Bools, n_features: int
) -> tuple[list[RowBlock], Ints]:
    """The given rows and first `n_features` columns of stored counts, and those rows' lengths."""
    blocks, lengths = [], [np.zeros(0, np.int64)]
    passed = taken = 0
    for batch in batches:
        own = np.flatnonzero(rows[passed : passed + len(batch)])
        passed += len(batch)
        if own.size:
            columns, counts, offsets = unpacked(batch)
            starts = offsets[own].astype(np.uint64)
            stops = _stops(columns, starts, offsets[own + 1].astype(np.uint64), n_features)
            blocks.append(RowBlock(columns, counts, starts, stops, taken))
            lengths.append(batch["length"].to_numpy()[own])
            taken += own.size
    return blocks, np.concatenate(lengths)


@dataclass(frozen=True)
class SparseDesign:
    """X = diag(row_scale) · tf[counts] · diag(column_scale) − row_shift ⊗ column_shift.

    The rank-one term is None unless a shift cannot be folded into the intercept.
    """

    blocks: Sequence[RowBlock]
    tf: Floats  # the value of each count
    row_scale: Floats
    column_scale: Floats
    shift: tuple[Floats, Floats] | None = None  # row_shift, column_shift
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
        """X w."""
        product, scaled = np.empty(self.n_samples), weights * self.column_scale

        def work(block: RowBlock) -> None:
            _dot(*block.entries, self.tf, scaled, product[block.rows])

        list(in_order(work, self.blocks, min(self.threads, len(self.blocks))))
        product *= self.row_scale
        if self.shift:
            product -= self.shift[0] * (self.shift[1] @ weights)
        return product

    def rmatvec(self, values: Floats) -> Floats:
        """Xᵀ r."""
        scaled = values * self.row_scale

        def work(blocks: Sequence[RowBlock]) -> Floats:
            sums = np.zeros(self.n_features)
            for block in blocks:
                _scatter(*block.entries, self.tf, scaled[block.rows], sums)
            return sums

        product = self.sum_over_lanes(work) * self.column_scale
        if self.shift:
            product -= self.shift[1] * (self.shift[0] @ values)
        return product

    def gram_matvec(self, weights: Floats, row_weights: Floats) -> tuple[Floats, Floats]:
        """X w and Xᵀ diag(h) X w, in one pass over the counts."""
        if self.shift:
            scores = self.matvec(weights)
            return scores, self.rmatvec(row_weights * scores)
        scores, scaled = np.empty(self.n_samples), weights * self.column_scale

        def work(blocks: Sequence[RowBlock]) -> Floats:
            pairs = np.zeros((self.n_features, 2))  # each weight and its sum share a cache line
            pairs[:, 0] = scaled
            for block in blocks:
                rows = self.row_scale[block.rows], row_weights[block.rows], scores[block.rows]
                _dot_and_scatter(*block.entries, self.tf, *rows, pairs.ravel())
            return pairs[:, 1]

        return scores, self.sum_over_lanes(work) * self.column_scale

    def column_squares(self, row_weights: Floats) -> Floats:
        """The diagonal of Xᵀ diag(h) X."""
        squares = self._squared().rmatvec(row_weights)
        if self.shift:
            rows, columns = self.shift
            cross = replace(self, shift=None).rmatvec(row_weights * rows)
            squares += columns * (columns * (row_weights @ rows**2) - 2 * cross)
        return squares

    def row_squares(self, shift: Floats) -> Floats:
        """The squared norm of each row of X − 1 ⊗ shift."""
        squares = self._squared().matvec(np.ones(self.n_features))
        if shift.any():
            squares += shift @ shift - 2 * self.matvec(shift)
        return squares

    def presence(self) -> "SparseDesign":
        """The matrix with a 1 for each stored count."""
        ones = np.ones(self.tf.size), np.ones(self.n_samples), np.ones(self.n_features)
        return SparseDesign(self.blocks, *ones, threads=self.threads)

    def gram(self, columns: Ints, row_weights: Floats) -> Floats:
        """Xᵀ diag(h) X for some columns (ascending), dense. Rows with h = 0 cost nothing."""
        indices = np.full(self.n_features, -1, np.int32)
        indices[columns] = np.arange(columns.size)
        lower = np.zeros((columns.size, columns.size))
        scaled = row_weights * self.row_scale**2
        for block in self.blocks:
            _gram(*block.entries, self.tf, scaled[block.rows], indices, lower)
        scale = self.column_scale[columns]
        gram = (lower + np.tril(lower, -1).T) * scale * scale[:, None]
        if self.shift:
            rows, shift = self.shift[0], self.shift[1][columns]
            cross = replace(self, shift=None).rmatvec(row_weights * rows)[columns]
            half = np.outer(shift, shift * (row_weights @ rows**2) / 2 - cross)
            gram += half + half.T
        return np.asarray(gram)

    def _squared(self) -> "SparseDesign":
        squares = self.tf**2, self.row_scale**2, self.column_scale**2
        return SparseDesign(self.blocks, *squares, threads=self.threads)

    def sum_over_lanes(self, work: Callable[[Sequence[RowBlock]], Floats]) -> Floats:
        count = min(_LANES, len(self.blocks) // _BLOCKS_PER_LANE + 1)
        lanes = [self.blocks[first::count] for first in range(count)]
        parts = in_order(work, lanes, min(self.threads, count))
        total = next(parts)
        for part in parts:
            total += part
        return total


@kernel
def _stops(columns: Ints, starts: Ints, ends: Ints, n_features: int) -> Ints:
    for row in range(starts.size):
        while ends[row] > starts[row] and columns[ends[row] - np.uint64(1)] >= n_features:
            ends[row] -= np.uint64(1)
    return ends


@inlined
def _row_dot(
    columns: Ints,
    counts: Ints,
    at: np.uint64,
    stop: np.uint64,
    tf: Floats,
    weights: Floats,
    stride: np.uint64,
) -> float:
    """Four sums, so that an addition need not wait for the one before it."""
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


@inlined
def _row_scatter(
    columns: Ints,
    counts: Ints,
    at: np.uint64,
    stop: np.uint64,
    tf: Floats,
    value: float,
    sums: Floats,
    stride: np.uint64,
) -> None:
    """A row's columns differ, so four sums can be read before any is written."""
    while at + _3 < stop:
        i, j = stride * columns[at], stride * columns[at + _1]
        k, m = stride * columns[at + _2], stride * columns[at + _3]
        a, b = sums[i] + value * tf[counts[at]], sums[j] + value * tf[counts[at + _1]]
        c, d = sums[k] + value * tf[counts[at + _2]], sums[m] + value * tf[counts[at + _3]]
        sums[i], sums[j], sums[k], sums[m] = a, b, c, d
        at += _4
    for rest in range(at, stop):
        sums[stride * columns[rest]] += value * tf[counts[rest]]


@kernel
def _dot(
    columns: Ints, counts: Ints, starts: Ints, stops: Ints, tf: Floats, weights: Floats, out: Floats
) -> None:
    for row in range(starts.size):
        out[row] = _row_dot(columns, counts, starts[row], stops[row], tf, weights, _1)


@kernel
def _scatter(
    columns: Ints, counts: Ints, starts: Ints, stops: Ints, tf: Floats, values: Floats, sums: Floats
) -> None:
    for row in range(starts.size):
        if values[row]:
            _row_scatter(columns, counts, starts[row], stops[row], tf, values[row], sums, _1)


@kernel
def _dot_and_scatter(
    columns: Ints,
    counts: Ints,
    starts: Ints,
    stops: Ints,
    tf: Floats,
    row_scale: Floats,
    row_weights: Floats,
    scores: Floats,
    pairs: Floats,
) -> None:
    sums = pairs[1:]
    for row in range(starts.size):
        start, stop = starts[row], stops[row]
        scores[row] = row_scale[row] * _row_dot(columns, counts, start, stop, tf, pairs, _2)
        value = scores[row] * row_scale[row] * row_weights[row]
        _row_scatter(columns, counts, start, stop, tf, value, sums, _2)


@kernel
def _gram(
    columns: Ints,
    counts: Ints,
    starts: Ints,
    stops: Ints,
    tf: Floats,
    row_weights: Floats,
    indices: Ints,
    lower: Floats,
) -> None:
    own, values = np.empty(len(lower), np.uint32), np.empty(len(lower))
    for row in range(starts.size):
        if row_weights[row]:
            size = 0
            for at in range(starts[row], stops[row]):
                if indices[columns[at]] >= 0:
                    own[size], values[size] = indices[columns[at]], tf[counts[at]]
                    size += 1
            for i in range(size):
                line, value = lower[own[i]], row_weights[row] * values[i]
                for j in range(i + 1):
                    line[own[j]] += value * values[j]
