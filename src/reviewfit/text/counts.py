"""Tokens in, a sparse matrix of counts out."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import kernel, prefetch
from reviewfit.store import ragged, unragged
from reviewfit.text.lexicon import ABSENT, Wording
from reviewfit.text.ngrams import Trie

_ROW_BITS = 6  # up to this many rows' uses are sorted at once


def counts_schema(longest: int) -> pa.Schema:
    """Columns ascend within a row, so the first k columns of a row are a slice of it.

    Counts take two bytes if the `longest` review, with three n-grams a token, cannot overflow them.
    """
    count = pa.uint16() if 3 * longest < 1 << 16 else pa.uint32()
    lists = {"columns": pa.large_list(pa.uint32()), "counts": pa.large_list(count)}
    return pa.schema({**lists, "length": pa.int64()})


class TermCounter:
    """Counts the given terms, in the given order. With `binned`, column 0 counts all others."""

    def __init__(self, terms: Ints, words: int, wording: Wording, binned: bool) -> None:
        self.wording = wording
        self.binned = binned
        self.n_features = len(terms) + binned
        self.trie = Trie(words)
        nodes = self.trie.insert(terms)
        # UNSEEN and ABSENT are -2 and -1, so as indices they reach the two extra entries.
        self.column_of = np.full(self.trie.size + 2, 0 if binned else ABSENT, np.int32)
        self.column_of[nodes] = np.arange(len(terms)) + binned
        self.column_of[ABSENT] = ABSENT

    def columns(self, batch: pa.RecordBatch, word_of: Ints, rows: Bools) -> list[Ints]:
        """For each n, the column of the n-gram that ends at each token, or ABSENT."""
        tokens, offsets = unragged(batch["tokens"])
        levels = self.trie.levels(tokens, offsets, rows, word_of, self.wording.order, add=False)
        for level in levels:
            _translate(level, self.column_of)
        if self.binned:
            for level in levels[self.wording.ngrams :]:  # a bigram that is not a phrase is not rare
                level[level == 0] = ABSENT
        return levels

    def count(
        self, batch: pa.RecordBatch, word_of: Ints, rows: Bools, schema: pa.Schema
    ) -> pa.RecordBatch:
        """A row of counts for each row of tokens; those not in `rows` stay empty."""
        levels = tuple(self.columns(batch, word_of, rows))
        offsets = unragged(batch["tokens"])[1]
        columns = np.empty(len(levels) * offsets[-1] + 1, np.uint32)
        counts = np.empty(columns.size, str(schema.field("counts").type.value_type))
        ends = np.zeros(offsets.size, np.int64)
        shift = max((self.n_features - 1).bit_length(), 32 - _ROW_BITS)
        for first, last in pairwise([*range(0, rows.size, 1 << 32 - shift), rows.size]):
            cells = _cells(levels, offsets[first : last + 1], shift)
            cells.sort()  # numpy's vectorised sort beats any that numba compiles
            _runs(cells, shift, columns, counts, ends[first : last + 1])
        lists = [ragged(values[: ends[-1]], ends) for values in (columns, counts)]
        return pa.record_batch([*lists, batch["length"]], schema=schema)


@kernel
def _translate(nodes: Ints, column_of: Ints) -> None:
    for i in range(nodes.size):
        prefetch(column_of, nodes[min(i + 32, nodes.size - 1)])
        nodes[i] = column_of[nodes[i]]


@kernel
def _cells(levels: tuple[Ints, ...], offsets: Ints, shift: int) -> Ints:
    """Row and column of each use of a term, packed into one number."""
    cells = np.empty(len(levels) * (offsets[-1] - offsets[0]), np.uint32)
    size = np.uint64(0)
    for level in levels:
        for row in range(offsets.size - 1):
            for column in level[offsets[row] : offsets[row + 1]]:
                cells[size] = (row << shift) + column
                size += np.uint64(column >= 0)
    return cells[:size]


@kernel
def _runs(cells: Ints, shift: int, columns: Ints, counts: Ints, ends: Ints) -> None:
    """Append each run of equal cells as one entry. No branch depends on where a run ends."""
    one, bits = np.uint64(1), np.uint64(shift)
    size, run, previous = np.uint64(ends[0]), np.uint64(0), ~np.uint64(0)
    for i in range(cells.size):
        cell = np.uint64(cells[i])
        fresh = np.uint64(cell != previous)
        size += fresh
        run = (run & (fresh - one)) + one
        columns[size - one], counts[size - one] = cell & ((one << bits) - one), run
        ends[(cell >> bits) + one] = size
        previous = cell
    for row in range(1, ends.size):  # an empty row ends where the one before it does
        ends[row] = max(ends[row], ends[row - 1])
