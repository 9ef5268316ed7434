"""Reviews as sets of words, from passes over their tokens in the order in which they are stored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Hashes, Ints
from reviewfit.compiled import kernel
from reviewfit.store import unragged
from reviewfit.text.tokens import NUMBER


@dataclass(frozen=True)
class WordLists:
    """A shard's batches of TOKENS, which can be passed over again, and each word's 64-bit key."""

    batches: Iterable[pa.RecordBatch]
    keys: Hashes


class BatchSets(NamedTuple):
    """The distinct words of some reviews of one batch, as numbers in their shard's dictionary."""

    shard: int
    indices: Ints  # of the reviews, among the rows that were asked for
    words: Ints
    offsets: Ints


def pass_over(shards: Sequence[WordLists], rows: Ints) -> Iterator[BatchSets]:
    """The sets of words of `rows`, which are counted through all the shards."""
    order = np.argsort(rows)
    ascending, first = rows[order], 0
    for number, shard in enumerate(shards):
        seen = np.zeros(shard.keys.size, bool)
        for batch in shard.batches:
            start, stop = np.searchsorted(ascending, [first, first + len(batch)])
            if start < stop:
                own = ascending[start:stop] - first
                sets = _distinct_words(*unragged(batch["tokens"]), own, seen)
                yield BatchSets(number, order[start:stop], *sets)
            first += len(batch)


@dataclass(frozen=True)
class WordSets:
    """Sets of words in memory, numbered alike in all shards: four bytes for each word of each."""

    words: Ints
    offsets: Ints
    vocabulary_size: int

    @classmethod
    def gather(cls, shards: Sequence[WordLists], rows: Ints, sizes: Ints, wanted: Bools) -> Self:
        """In one pass, a set for each of `rows`: of its known size if it is wanted, else empty."""
        keys = [shard.keys for shard in shards]
        vocabulary, numbers = np.unique(np.concatenate(keys), return_inverse=True)
        renumbered = np.split(numbers.astype(np.uint32), np.cumsum([own.size for own in keys]))
        offsets = np.r_[0, np.cumsum(sizes * wanted)]
        words, starts = np.empty(offsets[-1], np.uint32), offsets[:-1][wanted]
        for sets in pass_over(shards, rows[wanted]):
            _place(renumbered[sets.shard][sets.words], sets.offsets, starts[sets.indices], words)
        return cls(words, offsets, vocabulary.size)

    def alike(self, pairs: Ints, similarity: float) -> Bools:
        """Which pairs have at least that Jaccard similarity."""
        seen = np.zeros(self.vocabulary_size, bool)
        return _alike(self.words, self.offsets, pairs, similarity, seen)


@kernel
def _distinct_words(tokens: Ints, offsets: Ints, rows: Ints, seen: Bools) -> tuple[Ints, Ints]:
    """`seen` has a flag for each word of the dictionary. They are all clear before and after."""
    words = np.empty((offsets[rows + 1] - offsets[rows]).sum(), np.uint32)
    bounds, size = np.zeros(rows.size + 1, np.int64), np.uint64(0)
    for i in range(rows.size):
        for token in tokens[offsets[rows[i]] : offsets[rows[i] + 1]]:
            word = token & NUMBER
            words[size] = word  # a repeat is overwritten, which is faster than a branch
            size += np.uint64(not seen[word])
            seen[word] = True
        bounds[i + 1] = size
        for word in words[bounds[i] : bounds[i + 1]]:
            seen[word] = False
    return words[: bounds[-1]], bounds


@kernel
def _place(words: Ints, offsets: Ints, starts: Ints, gathered: Ints) -> None:
    for i in range(starts.size):
        for k in range(offsets[i + 1] - offsets[i]):
            gathered[starts[i] + k] = words[offsets[i] + k]


@kernel
def _alike(words: Ints, offsets: Ints, pairs: Ints, similarity: float, seen: Bools) -> Bools:
    alike = np.empty(len(pairs), np.bool_)
    for i in range(len(pairs)):
        one = words[offsets[pairs[i, 0]] : offsets[pairs[i, 0] + 1]]
        other = words[offsets[pairs[i, 1]] : offsets[pairs[i, 1] + 1]]
        shared = 0
        for word in one:
            seen[word] = True
        for word in other:
            shared += seen[word]
        for word in one:
            seen[word] = False
        alike[i] = shared / (one.size + other.size - shared) >= similarity
    return alike
