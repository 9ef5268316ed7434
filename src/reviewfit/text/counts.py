"""Tokens in, a sparse matrix of counts out."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import kernel, prefetch
from reviewfit.store import ragged, unragged
from reviewfit.text.lexicon import ABSENT, Wording
from reviewfit.text.ngrams import Trie
from reviewfit.text.word_table import Uses, WordTable

_ROW_BITS = 6  # up to this many rows' uses are sorted at once

# Columns ascend within a row, so the first k columns of a row are a slice of it. `counts` has the
# bytes of their counts: one, two or four for each, as the batch's largest needs.
COUNTS = pa.schema(
    {
        "columns": pa.large_list(pa.uint32()),
        "counts": pa.large_list(pa.uint8()),
        "length": pa.int64(),
    }
)


def packed(columns: Ints, counts: Ints, offsets: Ints, lengths: pa.Array) -> pa.RecordBatch:
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    as_bytes = ragged(narrow.view(np.uint8), offsets * narrow.itemsize)
    return pa.record_batch([ragged(columns, offsets), as_bytes, lengths], schema=COUNTS)


def unpacked(batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints]:
    """The columns, the counts, and each row's offset in them."""
    (columns, offsets), (as_bytes, _) = unragged(batch["columns"]), unragged(batch["counts"])
    return (
        columns,
        as_bytes.view(f"u{as_bytes.size // columns.size if columns.size else 1}"),
        offsets,
    )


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

    def columns(self, batch: pa.RecordBatch, table: WordTable, rows: Bools) -> list[Uses]:
        """The uses of each kind of term, numbered by their columns."""
        wording = self.wording
        kinds = table.uses(self.trie, batch, rows, wording.order)
        for uses in kinds:
            _translate(uses.numbers, self.column_of)
            if self.binned and uses.words > wording.ngrams:  # a bigram that is no phrase isn't rare
                uses.numbers[uses.numbers == 0] = ABSENT
        return kinds

    def count(self, batch: pa.RecordBatch, table: WordTable, rows: Bools) -> pa.RecordBatch:
        """A row of counts for each row of tokens; those not in `rows` stay empty."""
        kinds = self.columns(batch, table, rows)
        before = np.sum([uses.offsets for uses in kinds], axis=0)  # the uses in earlier rows
        columns = np.empty(before[-1] + 1, np.uint32)
        counts = np.empty(columns.size, np.uint32)
        ends = np.zeros(before.size, np.int64)
        shift = max((self.n_features - 1).bit_length(), 32 - _ROW_BITS)
        for first, last in pairwise([*range(0, rows.size, 1 << 32 - shift), rows.size]):
            cells, size = np.empty(before[last] - before[first], np.uint32), 0
            for uses in kinds:
                size = _add_cells(uses.numbers, uses.offsets[first : last + 1], shift, cells, size)
            cells = cells[:size]
            cells.sort()  # numpy's vectorised sort beats any that numba compiles
            _runs(cells, shift, columns, counts, ends[first : last + 1])
        return packed(columns[: ends[-1]], counts[: ends[-1]], ends, batch["length"])


@kernel
def _translate(nodes: Ints, column_of: Ints) -> None:
    for i in range(nodes.size):
        prefetch(column_of, nodes[min(i + 32, nodes.size - 1)])
        nodes[i] = column_of[nodes[i]]


@kernel
def _add_cells(columns: Ints, offsets: Ints, shift: int, cells: Ints, filled: int) -> int:
    """Append the row and column of each use of a term, packed into one number."""
    size = np.uint64(filled)
    for row in range(offsets.size - 1):
        for column in columns[offsets[row] : offsets[row + 1]]:
            cells[size] = (row << shift) + column
            size += np.uint64(column >= 0)
    return np.int64(size)  # type: ignore[return-value]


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
