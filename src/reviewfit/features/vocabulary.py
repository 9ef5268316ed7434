"""Count every term of the training rows, and how many reviews of each class contain it.

Most distinct n-grams occur once and never become features. So a vocabulary is counted, stored and
read in chunks, and only the selected terms are ever in memory together.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import kernel, prefetch, threaded_map
from reviewfit.store import unpack_lists
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.ngrams import Trie, token_words
from reviewfit.text.word_table import Uses, WordTable

MOST_CLASSES = 10
_USES_OF_ONE_CHUNK = 4e6
# The columns of the tally, which has a row for each trie node.
_LAST_ROW, _USES, _FAMILIES, _FIRST_CLASS = range(4)


class Vocabulary(NamedTuple):
    """Terms in code-point order, with their counts. The field names are the stored columns."""

    terms: Ints  # (terms, order): word numbers, padded with ABSENT
    by_class: Ints  # (terms, classes): reviews that contain the term
    families: Ints  # (terms,): reviews that contain it, counting one from each family of copies
    uses: Ints  # (terms,): occurrences

    @property
    def document_frequency(self) -> Ints:
        return np.asarray(np.einsum("ij->i", self.by_class))  # `sum` is slow on short rows

    @property
    def lengths(self) -> Ints:
        return np.asarray(sum((words != ABSENT).astype(np.int8) for words in self.terms.T))

    def take(self, indices: Ints) -> "Vocabulary":
        return Vocabulary(*(values.take(indices, axis=0) for values in self))

    def filter(self, mask: Bools) -> "Vocabulary":
        return self.take(np.flatnonzero(mask))


def concatenate(chunks: Sequence[Vocabulary]) -> Vocabulary:
    """Return the terms of one or more chunks, in code-point order."""
    whole = Vocabulary(*map(np.concatenate, zip(*chunks, strict=True)))
    return whole.take(_argsort_terms(whole.terms)) if len(chunks) > 1 else whole


def label_classes(y: Floats) -> Ints:
    """Return each label's class: its value's rank, or its decile if there are over ten values."""
    if np.unique(y).size > MOST_CLASSES:
        edges = np.quantile(y, np.arange(1, MOST_CLASSES) / MOST_CLASSES)
        # If nine in ten labels have the highest value, "left" would put all labels in one class.
        y = np.searchsorted(edges, y, "right" if edges[0] == y.max() else "left") * 1.0
    return np.searchsorted(np.unique(y), y)


def ngram_chunks(uses: int) -> int:
    """Return the number of chunks for this many n-gram uses, balancing memory against passes."""
    return max(1, math.ceil(math.sqrt(uses / _USES_OF_ONE_CHUNK)))


def count_vocabulary(
    batches: Callable[[], Iterable[tuple[pa.RecordBatch, WordTable]]],
    classes: Ints,
    represents_family: Bools,
    n_words: int,
    order: int,
    n_chunks: int = 1,
    threads: int = 1,
) -> Iterator[Vocabulary]:
    """Yield the single words, and then the longer n-grams in chunks. Each takes one pass.

    `batches` yields tokens with their dictionary's table. Rows of class -1 are left out.
    """
    n_columns = _FIRST_CLASS + int(classes.max(initial=-1)) + 1

    def batches_with_rows() -> Iterator[tuple[pa.RecordBatch, WordTable, slice]]:
        first = 0
        for batch, table in batches():
            yield batch, table, slice(first, first + len(batch))
            first += len(batch)

    def count(chunk: int | None) -> Vocabulary:
        trie = Trie(n_words)

        def find_uses(item: tuple[pa.RecordBatch, WordTable, slice]) -> tuple[list[Uses], slice]:
            batch, table, rows = item
            used = classes[rows] >= 0
            if chunk is None:
                return table.uses(trie, batch, used, 1), rows
            tokens, offsets = unpack_lists(batch["tokens"])
            words = token_words(tokens, offsets, used, table.word_of)
            levels, bounds = trie.add_chunk(tokens, offsets, words, order, chunk, n_chunks)
            return [Uses(nodes, bounds) for nodes in levels], rows

        tally = np.zeros((trie.size, n_columns), np.uint32)
        # Only single words can be looked up in parallel, because longer n-grams modify the trie.
        lookup_threads = threads if chunk is None else 1
        for kinds, rows in threaded_map(find_uses, batches_with_rows(), lookup_threads):
            if trie.size > len(tally):
                tally.resize((trie.size * 5 // 4, n_columns), refcheck=False)
            row_classes, representatives = classes[rows], represents_family[rows]
            for uses in kinds:
                _tally(uses.numbers, uses.offsets, row_classes, representatives, rows.start, tally)

        terms, seen = trie.terms(order), np.flatnonzero(tally[:, _LAST_ROW])
        seen = seen[_argsort_terms(terms.take(seen, axis=0))]
        terms, tally = terms.take(seen, axis=0), tally.take(seen, axis=0)
        return Vocabulary(terms, tally[:, _FIRST_CLASS:], tally[:, _FAMILIES], tally[:, _USES])

    yield count(None)
    if order > 1:
        yield from threaded_map(count, range(n_chunks), threads)


def _argsort_terms(terms: Ints) -> Ints:
    """Return the order of the terms by word numbers, using one sort key if the words fit in it."""
    base, key = int(terms.max(initial=0)) + 2, terms[:, 0].astype(np.int64)
    for words in terms.T[1:]:
        if int(key.max(initial=0)) * base >= 1 << 62:
            return np.lexsort((words, key))
        key = key * base + words + 1
    return np.argsort(key)


@kernel
def _tally(
    nodes: Ints, offsets: Ints, classes: Ints, represents_family: Bools, first: int, tally: Ints
) -> None:
    """Add the uses of `nodes` to the tally. `first` is the number of the first row of the batch."""
    for row in range(classes.size):
        row_id = np.uint32(first + row + 1)  # 0 marks a node that was never seen
        class_column = np.uint64(_FIRST_CLASS + classes[row])
        if classes[row] >= 0:
            for i in range(offsets[row], offsets[row + 1]):
                prefetch(tally, nodes[min(i + 24, nodes.size - 1)] * tally.shape[1])
                if nodes[i] >= 0:
                    node = np.uint64(nodes[i])
                    is_first_use = tally[node, _LAST_ROW] != row_id
                    tally[node, class_column] += is_first_use
                    tally[node, _FAMILIES] += is_first_use & represents_family[row]
                    tally[node, _LAST_ROW] = row_id
                    tally[node, _USES] += 1
