"""Number n-grams with a trie, in which a node is a word, or another node followed by a word."""

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.text.lexicon import ABSENT, UNSEEN
from reviewfit.text.tokens import NEW_SENTENCE, NUMBER

_MAX_LOAD = 0.7
_MULTIPLIER = np.uint32(0x9E3779B1)


class Trie:
    """A trie whose first `n_words` nodes are the words. Longer n-grams are numbered as added."""

    def __init__(self, n_words: int) -> None:
        self.n_words = self.size = n_words
        self._slots: Ints = np.zeros((16, 3), np.int32)  # parent, word, node + 1

    def children(self, parents: Ints, words: Ints, *, add: bool) -> Ints:
        """Return the node of each (parent, word): ABSENT if either is, UNSEEN if it is unknown."""
        if add:
            needed = (self.size - self.n_words + parents.size) / _MAX_LOAD
            if needed > len(self._slots):
                old, self._slots = self._slots, np.zeros((int(1.5 * needed), 3), np.int32)
                _rehash(old, self._slots)
        nodes, self.size = _children(parents, words, self._slots, self.size, add)
        return nodes

    def ngram_nodes(self, tokens: Ints, words: Ints, order: int) -> list[Ints]:
        """Return, for n = 1 to `order`, the node of the n-gram that ends at each token."""
        levels = [words]
        for _ in range(1, order):
            parents = np.where(tokens >= NEW_SENTENCE, np.int32(ABSENT), np.roll(levels[-1], 1))
            levels.append(self.children(parents, words, add=False))
        return levels

    def add_chunk(
        self, tokens: Ints, offsets: Ints, words: Ints, order: int, chunk: int, n_chunks: int
    ) -> tuple[list[Ints], Ints]:
        """Add the chunk's bigrams and trigrams. Return their nodes, and the rows' offsets.

        A hash of its first two words assigns each n-gram to one of `n_chunks` chunks.
        """
        trigrams, bounds = _chunk_trigrams(tokens, offsets, words, chunk, n_chunks)
        levels = [trigrams[0, : bounds[-1]]]
        for following in trigrams[1:order, : bounds[-1]]:
            levels.append(self.children(levels[-1], following, add=True))
        return levels[1:], bounds

    def insert(self, terms: Ints) -> Ints:
        """Add terms (rows of word numbers, padded with ABSENT), and return their nodes."""
        nodes = terms[:, 0].copy()
        for words in terms.T[1:]:
            longer = np.flatnonzero(words != ABSENT)
            nodes[longer] = self.children(nodes[longer], words[longer], add=True)
        return nodes

    def terms(self, order: int) -> Ints:
        """Return every node's word numbers, padded with ABSENT."""
        return _terms(self._slots, self.n_words, self.size, order)


@kernel
def token_words(tokens: Ints, offsets: Ints, rows: Bools, word_of: Ints) -> Ints:
    """Return each token's word number, or ABSENT outside the marked rows."""
    words, last = np.empty(tokens.size, np.int32), np.uint64(tokens.size - 1)
    for row in range(rows.size):
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            prefetch(word_of, tokens[min(i + np.uint64(48), last)] & NUMBER)
            words[i] = word_of[tokens[i] & NUMBER] if rows[row] else ABSENT
    return words


@kernel
def _home_slot(parent: int, word: int, capacity: int) -> int:
    key = (np.uint64(parent) << np.uint64(32) | np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64(((key >> np.uint64(32)) * np.uint64(capacity)) >> np.uint64(32)))


@kernel
def _chunk_trigrams(
    tokens: Ints, offsets: Ints, words: Ints, chunk: int, n_chunks: int
) -> tuple[Ints, Ints]:
    """Return the chunk's bigrams with the word after each (3 x n), and the rows' offsets.

    Every bigram is written, and overwritten if it is not kept. This avoids an unpredictable branch.
    """
    trigrams, bounds = np.empty((3, tokens.size + 1), np.int32), np.zeros(offsets.size, np.int64)
    size = np.uint64(0)
    for row in range(offsets.size - 1):
        first = second = np.int32(ABSENT)  # the bigram that ends at this token
        pending = np.uint64(0)  # 1 if the last bigram was kept, and waits for its third word
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            same_sentence = tokens[i] < NEW_SENTENCE
            first, second = (second if same_sentence else np.int32(ABSENT)), words[i]
            trigrams[2, size - pending] = second if same_sentence else ABSENT
            trigrams[0, size], trigrams[1, size], trigrams[2, size] = first, second, ABSENT
            mixed = np.uint32(np.uint32(first) * _MULTIPLIER + np.uint32(second)) * _MULTIPLIER
            in_chunk = (np.uint64(np.uint32(mixed)) * np.uint64(n_chunks)) >> np.uint64(32) == chunk
            pending = np.uint64(1) if in_chunk & (first >= 0) & (second >= 0) else np.uint64(0)
            size += pending
        bounds[row + 1] = size
    return trigrams, bounds


@inlined
def _find_slot(slots: Ints, parent: int, word: int) -> int:
    """Return the slot that contains this pair, or the empty slot where it belongs."""
    slot = _home_slot(parent, word, len(slots))
    while slots[slot, 2] and (slots[slot, 0] != parent or slots[slot, 1] != word):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _children(parents: Ints, words: Ints, slots: Ints, size: int, add: bool) -> tuple[Ints, int]:
    nodes = np.empty(parents.size, np.int32)
    for i in range(parents.size):
        ahead = min(i + 16, parents.size - 1)
        prefetch(slots, 3 * _home_slot(parents[ahead], words[ahead], len(slots)))
        parent, word = parents[i], words[i]
        if parent == ABSENT or word == ABSENT:
            nodes[i] = ABSENT
        elif parent == UNSEEN or word == UNSEEN:
            nodes[i] = UNSEEN
        else:
            slot = _find_slot(slots, parent, word)
            if add and not slots[slot, 2]:
                size += 1
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = parent, word, size
            nodes[i] = slots[slot, 2] - 1 if slots[slot, 2] else UNSEEN
    return nodes, size


@kernel
def _rehash(old: Ints, slots: Ints) -> None:
    for i in range(len(old)):
        if old[i, 2]:
            slot = _find_slot(slots, old[i, 0], old[i, 1])
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = old[i, 0], old[i, 1], old[i, 2]


@kernel
def _terms(slots: Ints, n_words: int, size: int, order: int) -> Ints:
    terms = np.full((size, order), ABSENT, np.int32)
    for word in range(n_words):
        terms[word, 0] = word
    for length in range(1, order):  # extend the terms of this length, which are complete by now
        for i in range(len(slots)):
            parent, node = slots[i, 0], slots[i, 2] - 1
            if node < 0:
                continue
            if terms[parent, length - 1] != ABSENT and terms[parent, length] == ABSENT:
                for position in range(length):
                    terms[node, position] = terms[parent, position]
                terms[node, length] = slots[i, 1]
    return terms
