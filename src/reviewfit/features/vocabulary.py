"""Every term of the training rows, and how many reviews of each label hold it.

Most distinct n-grams occur once and never become features. So a vocabulary is counted, stored and
read in parts, and only the terms that are chosen from them are ever held together.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import in_order, kernel, prefetch
from reviewfit.store import unragged
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.ngrams import Part, Trie
from reviewfit.text.word_table import Uses, WordTable

MOST_CLASSES = 10
_USES_OF_ONE_PART = 4e6
_LAST_ROW, _USES, _FAMILIES, _FIRST_CLASS = range(4)


@dataclass(frozen=True)
class Vocabulary:
    """Terms in code-point order: a part of a vocabulary, or some terms of several."""

    terms: Ints  # (terms, order): word numbers, padded with ABSENT
    uses: Ints  # (terms,): occurrences
    families: Ints  # (terms,): reviews that hold the term, of one from each family of copies
    by_class: Ints  # (terms, classes): reviews that hold the term
    class_sizes: Ints

    @property
    def document_frequency(self) -> Ints:
        return np.asarray(np.einsum("ij->i", self.by_class))  # `sum` is slow on short rows

    @property
    def lengths(self) -> Ints:
        return np.asarray(sum((words != ABSENT).astype(np.int8) for words in self.terms.T))

    def take(self, indices: Ints) -> "Vocabulary":
        by_term = self.terms, self.uses, self.families, self.by_class
        arrays = (values.take(indices, axis=0) for values in by_term)
        return Vocabulary(*arrays, self.class_sizes)  # type: ignore[call-arg]


def merged(parts: Iterable[Vocabulary]) -> Vocabulary:
    """Of one part at least."""
    some = list(parts)
    whole = Vocabulary(
        np.concatenate([part.terms for part in some]),
        np.concatenate([part.uses for part in some]),
        np.concatenate([part.families for part in some]),
        np.concatenate([part.by_class for part in some]),
        some[0].class_sizes,
    )
    return whole.take(_by_words(whole.terms)) if some[1:] else whole


def label_classes(y: Floats) -> Ints:
    """Each label's class: its value's rank, or its decile where there are over ten values."""
    if np.unique(y).size > MOST_CLASSES:
        edges = np.quantile(y, np.arange(1, MOST_CLASSES) / MOST_CLASSES)
        # Where nine in ten labels are the highest, all would otherwise fall below the first edge.
        y = np.searchsorted(edges, y, "right" if edges[0] == y.max() else "left") * 1.0
    return np.searchsorted(np.unique(y), y)


def ngram_parts(uses: int) -> int:
    """For so many uses of n-grams. A part costs a pass, so memory and time share the growth."""
    return max(1, math.ceil(math.sqrt(uses / _USES_OF_ONE_PART)))


def count_vocabulary(
    batches: Callable[[], Iterable[tuple[pa.RecordBatch, WordTable]]],
    classes: Ints,
    represents_family: Bools,
    words: int,
    order: int,
    parts: int = 1,
    threads: int = 1,
) -> Iterator[Vocabulary]:
    """The single words, and then the longer n-grams in `parts`, each from one pass.

    A batch of tokens comes with its dictionary's table. A row of class -1 is left out.
    """

    def placed() -> Iterator[tuple[pa.RecordBatch, WordTable, slice]]:
        first = 0
        for batch, table in batches():
            yield batch, table, slice(first, first := first + len(batch))

    def count(part: Part | None) -> Vocabulary:
        trie = Trie(words)

        def walk(item: tuple[pa.RecordBatch, WordTable, slice]) -> tuple[list[Uses], slice]:
            batch, table, rows = item
            used = classes[rows] >= 0
            if part is None:
                return table.uses(trie, batch, used, 1), rows
            tokens, offsets = unragged(batch["tokens"])
            levels, bounds = trie.add_part(tokens, offsets, used, table.word_of, order, part)
            return [Uses(nodes, bounds) for nodes in levels], rows

        # Only words can be looked up side by side: longer n-grams add to the trie.
        walked = in_order(walk, placed(), 1 if part else threads)
        return _tallied(walked, trie, classes, represents_family, order)

    yield count(None)
    if order > 1:
        yield from in_order(count, (Part(number, parts) for number in range(parts)), threads)


def _tallied(
    found: Iterable[tuple[list[Uses], slice]],
    trie: Trie,
    classes: Ints,
    represents_family: Bools,
    order: int,
) -> Vocabulary:
    class_sizes = np.bincount(classes[classes >= 0])
    tally = np.zeros((trie.size, _FIRST_CLASS + class_sizes.size), np.uint32)
    for kinds, rows in found:
        if trie.size > len(tally):
            tally.resize((trie.size * 5 // 4, tally.shape[1]), refcheck=False)
        for uses in kinds:
            _tally(
                uses.numbers,
                uses.offsets,
                classes[rows],
                represents_family[rows],
                rows.start,
                tally,
            )
    terms, seen = trie.terms(order), np.flatnonzero(tally[:, _LAST_ROW])
    seen = seen[_by_words(terms.take(seen, axis=0))]
    tally = tally.take(seen, axis=0)
    return Vocabulary(
        terms.take(seen, axis=0),
        tally[:, _USES],
        tally[:, _FAMILIES],
        tally[:, _FIRST_CLASS:],
        class_sizes,
    )


def _by_words(terms: Ints) -> Ints:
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
    for row in range(classes.size):
        mark, own = np.uint32(first + row + 1), np.uint64(_FIRST_CLASS + classes[row])
        if classes[row] >= 0:
            for i in range(offsets[row], offsets[row + 1]):
                prefetch(tally, nodes[min(i + 24, nodes.size - 1)] * tally.shape[1])
                if nodes[i] >= 0:
                    node = np.uint64(nodes[i])
                    is_first_use = tally[node, _LAST_ROW] != mark
                    tally[node, own] += is_first_use
                    tally[node, _FAMILIES] += is_first_use & represents_family[row]
                    tally[node, _LAST_ROW] = mark
                    tally[node, _USES] += 1
