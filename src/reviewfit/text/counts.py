"""Count the terms of tokenised reviews into a sparse matrix."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import kernel, prefetch
from reviewfit.store import ragged, unpack_lists
from reviewfit.text.lexicon import ABSENT, Wording
from reviewfit.text.ngrams import Trie
from reviewfit.text.word_table import Uses, WordTable

_ONE = np.uint64(1)  # a plain 1 would make unsigned arithmetic signed
_ROW_BITS = 6  # up to 2**6 rows are sorted at once

# Columns ascend within a row, so the first k features are a prefix of each row. `counts` is stored
# as raw bytes: one, two or four per count, depending on the largest count in the batch.
COUNTS = pa.schema(
    {
        "columns": pa.large_list(pa.uint32()),
        "counts": pa.large_list(pa.uint8()),
        "length": pa.int64(),
    }
)


def packed(columns: Ints, counts: Ints, offsets: Ints, lengths: pa.Array) -> pa.RecordBatch:
    """Return a COUNTS batch, with the counts in the narrowest type that fits them."""
    narrow = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    as_bytes = ragged(narrow.view(np.uint8), offsets * narrow.itemsize)
    return pa.record_batch([ragged(columns, offsets), as_bytes, lengths], schema=COUNTS)


def unpacked(batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints]:
    """Return the columns, counts and row offsets of a COUNTS batch."""
    columns, offsets = unpack_lists(batch["columns"])
    as_bytes, _ = unpack_lists(batch["counts"])
    width = as_bytes.size // columns.size if columns.size else 1
    return columns, as_bytes.view(f"u{width}"), offsets


class TermCounter:
    """A counter with one column per term. With `binned`, column 0 counts all other terms."""

    def __init__(self, terms: Ints, n_words: int, wording: Wording, binned: bool) -> None:
        self.wording = wording
        self.binned = binned
        self.n_features = len(terms) + binned
        self.trie = Trie(n_words)
        nodes = self.trie.insert(terms)
        # UNSEEN and ABSENT are -2 and -1, so they index the two extra entries at the end.
        self.column_of = np.full(self.trie.size + 2, 0 if binned else ABSENT, np.int32)
        self.column_of[nodes] = np.arange(len(terms)) + binned
        self.column_of[ABSENT] = ABSENT

    def columns(self, batch: pa.RecordBatch, table: WordTable, rows: Bools) -> list[Uses]:
        """Return the uses of each kind of term in `rows`, as column numbers."""
        kinds = table.uses(self.trie, batch, rows, self.wording.order)
        for uses in kinds:
            _nodes_to_columns(uses.numbers, self.column_of)
            if self.binned and uses.words > self.wording.ngrams:
                uses.numbers[uses.numbers == 0] = ABSENT  # only phrases count, not other bigrams
        return kinds

    def count(self, batch: pa.RecordBatch, table: WordTable, rows: Bools) -> pa.RecordBatch:
        """Return a COUNTS row for each row of tokens. Rows not marked in `rows` are empty."""
        kinds = self.columns(batch, table, rows)
        offsets = np.sum([uses.offsets for uses in kinds], axis=0)
        columns = np.empty(offsets[-1] + 1, np.uint32)
        counts = np.empty(columns.size, np.uint32)
        ends = np.zeros(offsets.size, np.int64)
        shift = max((self.n_features - 1).bit_length(), 32 - _ROW_BITS)
        for first, last in pairwise([*range(0, rows.size, 1 << 32 - shift), rows.size]):
            cells, size = np.empty(offsets[last] - offsets[first], np.uint32), 0
            for uses in kinds:
                size = _add_cells(uses.numbers, uses.offsets[first : last + 1], shift, cells, size)
            cells = cells[:size]
            cells.sort()  # numpy's vectorised sort beats any that numba compiles
            _count_runs(cells, shift, columns, counts, ends[first : last + 1])
        return packed(columns[: ends[-1]], counts[: ends[-1]], ends, batch["length"])


@kernel
def _nodes_to_columns(nodes: Ints, column_of: Ints) -> None:
    for i in range(nodes.size):
        prefetch(column_of, nodes[min(i + 32, nodes.size - 1)])
        nodes[i] = column_of[nodes[i]]


@kernel
def _add_cells(columns: Ints, offsets: Ints, shift: int, cells: Ints, filled: int) -> int:
    """Append `(row << shift) + column` to `cells` for each use, and return the new size."""
    size = np.uint64(filled)
    for row in range(offsets.size - 1):
        for column in columns[offsets[row] : offsets[row + 1]]:
            cells[size] = (row << shift) + column
            size += np.uint64(column >= 0)
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _count_runs(cells: Ints, shift: int, columns: Ints, counts: Ints, ends: Ints) -> None:
    """Append a column and a count for each run of equal cells, without branching on the data."""
    bits = np.uint64(shift)
    size, run_length, previous = np.uint64(ends[0]), np.uint64(0), ~np.uint64(0)
    for i in range(cells.size):
        cell = np.uint64(cells[i])
        is_new = np.uint64(cell != previous)
        size += is_new
        run_length = (run_length & (is_new - _ONE)) + _ONE  # restarts at 1 for a new cell
        columns[size - _ONE], counts[size - _ONE] = cell & ((_ONE << bits) - _ONE), run_length
        ends[(cell >> bits) + _ONE] = size
        previous = cell
    for row in range(1, ends.size):  # an empty row ends where the one before it does
        ends[row] = max(ends[row], ends[row - 1])
