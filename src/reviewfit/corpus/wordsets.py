"""Reviews as sets of words, read in sequential passes over the stored tokens."""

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
    """A shard's TOKENS batches, which can be iterated repeatedly, and each word's 64-bit key."""

    batches: Iterable[pa.RecordBatch]
    keys: Hashes


class BatchSets(NamedTuple):
    """The distinct words of some reviews of one batch, as numbers in their shard's dictionary."""

    shard: int
    indices: Ints  # the reviews' positions in the requested rows
    words: Ints
    offsets: Ints


def read_word_sets(shards: Sequence[WordLists], rows: Ints) -> Iterator[BatchSets]:
    """Yield the word sets of `rows`, batch by batch. Rows are numbered across all shards."""
    order = np.argsort(rows)
    ascending, first = rows[order], 0
    for number, shard in enumerate(shards):
        seen = np.zeros(shard.keys.size, bool)
        for batch in shard.batches:
            start, stop = np.searchsorted(ascending, [first, first + len(batch)])
            if start < stop:
                batch_rows = ascending[start:stop] - first
                sets = _distinct_words(*unragged(batch["tokens"]), batch_rows, seen)
                yield BatchSets(number, order[start:stop], *sets)
            first += len(batch)


@dataclass(frozen=True)
class WordSets:
    """Word sets in memory, with one numbering for all shards. Each word takes four bytes."""

    words: Ints
    offsets: Ints
    vocabulary_size: int

    @classmethod
    def gather(cls, shards: Sequence[WordLists], rows: Ints, sizes: Ints, needed: Bools) -> Self:
        """Load the sets of the `needed` rows, whose `sizes` are known. The others stay empty."""
        keys = [shard.keys for shard in shards]
        vocabulary, numbers = np.unique(np.concatenate(keys), return_inverse=True)
        renumbered = np.split(numbers.astype(np.uint32), np.cumsum([*map(len, keys)]))
        offsets = np.r_[0, np.cumsum(sizes * needed)]
        words, starts = np.empty(offsets[-1], np.uint32), offsets[:-1][needed]
        for sets in read_word_sets(shards, rows[needed]):
            batch_words = renumbered[sets.shard][sets.words]
            _copy_sets(batch_words, sets.offsets, starts[sets.indices], words)
        return cls(words, offsets, vocabulary.size)

    def are_similar(self, pairs: Ints, similarity: float) -> Bools:
        """Mark the pairs whose Jaccard similarity is at least `similarity`."""
        seen = np.zeros(self.vocabulary_size, bool)
        return _are_similar(self.words, self.offsets, pairs, similarity, seen)


@kernel
def _distinct_words(tokens: Ints, offsets: Ints, rows: Ints, seen: Bools) -> tuple[Ints, Ints]:
    """Return each row's distinct words, and offsets. `seen` is all False before and after."""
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
def _copy_sets(words: Ints, offsets: Ints, starts: Ints, gathered: Ints) -> None:
    for i in range(starts.size):
        for k in range(offsets[i + 1] - offsets[i]):
            gathered[starts[i] + k] = words[offsets[i] + k]


@kernel
def _are_similar(words: Ints, offsets: Ints, pairs: Ints, similarity: float, seen: Bools) -> Bools:
    is_similar = np.empty(len(pairs), np.bool_)
    for i in range(len(pairs)):
        first = words[offsets[pairs[i, 0]] : offsets[pairs[i, 0] + 1]]
        second = words[offsets[pairs[i, 1]] : offsets[pairs[i, 1] + 1]]
        shared = 0
        for word in first:
            seen[word] = True
        for word in second:
            shared += seen[word]
        for word in first:
            seen[word] = False
        is_similar[i] = shared / (first.size + second.size - shared) >= similarity
    return is_similar
