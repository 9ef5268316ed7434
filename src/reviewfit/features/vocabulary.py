"""Every term of the training rows, and how many reviews of each label hold it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import in_order, kernel, prefetch
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.ngrams import Trie
from reviewfit.text.word_table import Uses, WordTable

MOST_CLASSES = 10
_LAST_ROW, _USES, _FIRST_CLASS = range(3)


@dataclass(frozen=True)
class Vocabulary:
    """Terms in code-point order."""

    terms: Ints  # (terms, order): word numbers, padded with ABSENT
    uses: Ints  # (terms,): occurrences
    by_class: Ints  # (terms, classes): reviews that hold the term
    class_sizes: Ints

    @property
    def document_frequency(self) -> Ints:
        return np.asarray(np.einsum("ij->i", self.by_class))  # `sum` is slow on short rows

    @property
    def lengths(self) -> Ints:
        return np.asarray(sum((words != ABSENT).astype(np.int8) for words in self.terms.T))


def label_classes(y: Floats) -> Ints:
    """Each label's class: its value's rank, or its decile where there are over ten values."""
    if np.unique(y).size > MOST_CLASSES:
        edges = np.quantile(y, np.arange(1, MOST_CLASSES) / MOST_CLASSES)
        # Where nine in ten labels are the highest, all would otherwise fall below the first edge.
        y = np.searchsorted(edges, y, "right" if edges[0] == y.max() else "left") * 1.0
    return np.searchsorted(np.unique(y), y)


def build_vocabulary(
    batches: Iterable[tuple[pa.RecordBatch, WordTable]],
    classes: Ints,
    words: int,
    order: int,
    threads: int = 1,
) -> Vocabulary:
    """Tally batches of tokens, each with its dictionary's table. A row of class -1 is left out."""
    class_sizes = np.bincount(classes[classes >= 0])
    trie = Trie(words)
    tally = np.zeros((words, _FIRST_CLASS + class_sizes.size), np.uint32)

    def placed() -> Iterator[tuple[pa.RecordBatch, WordTable, int]]:
        first = 0
        for batch, table in batches:
            yield batch, table, first
            first += len(batch)

    def walk(item: tuple[pa.RecordBatch, WordTable, int]) -> tuple[list[Uses], Ints, int]:
        batch, table, first = item
        own = classes[first : first + len(batch)]
        return table.uses(trie, batch, own >= 0, order, add=True), own, first

    # Only words can be looked up side by side: longer n-grams add to the trie.
    for kinds, own, first in in_order(walk, placed(), threads if order == 1 else 1):
        if trie.size > len(tally):
            tally.resize((trie.size * 5 // 4, tally.shape[1]), refcheck=False)
        for uses in kinds:
            _tally(uses.numbers, uses.offsets, own, first, tally)
    terms = trie.terms(order)
    seen = np.flatnonzero(tally[:, _LAST_ROW])
    if order > 1:
        seen = seen[_by_words(terms.take(seen, axis=0), words)]
    tally = tally.take(seen, axis=0)
    return Vocabulary(
        terms.take(seen, axis=0), tally[:, _USES], tally[:, _FIRST_CLASS:], class_sizes
    )


def _by_words(terms: Ints, words: int) -> Ints:
    key = (terms[:, 0].astype(np.int64) + 1) * (words + 1) + terms[:, 1]
    if terms.shape[1] == 3:
        if (words + 2) ** 3 >= 1 << 63:
            return np.lexsort((terms[:, 2], key))
        key *= words + 1
        key += terms[:, 2]
    return np.argsort(key)


@kernel
def _tally(nodes: Ints, offsets: Ints, classes: Ints, first: int, tally: Ints) -> None:
    for row in range(classes.size):
        mark, own = np.uint32(first + row + 1), np.uint64(_FIRST_CLASS + classes[row])
        if classes[row] >= 0:
            for i in range(offsets[row], offsets[row + 1]):
                prefetch(tally, nodes[min(i + 24, nodes.size - 1)] * tally.shape[1])
                if nodes[i] >= 0:
                    node = np.uint64(nodes[i])
                    tally[node, own] += tally[node, _LAST_ROW] != mark
                    tally[node, _LAST_ROW] = mark
                    tally[node, _USES] += 1
