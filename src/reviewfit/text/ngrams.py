"""N-grams as numbers: a trie in which a node is a word, or a node followed by a word."""

from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.text.lexicon import ABSENT, UNSEEN
from reviewfit.text.tokens import NUMBER, OPENS

_LOAD = 0.7
_ODD = np.uint32(0x9E3779B1)


class Part(NamedTuple):
    """One of `among` parts of all n-grams, by a hash of their first two words."""

    number: int
    among: int


class Trie:
    """Nodes 0 to `words` - 1 are the words; longer n-grams are numbered as they are added."""

    def __init__(self, words: int) -> None:
        self.words = self.size = words
        self._slots: Ints = np.zeros((16, 3), np.int32)  # parent, word, node + 1

    def children(self, parents: Ints, words: Ints, *, add: bool) -> Ints:
        """The node of each parent followed by its word: ABSENT if either is, UNSEEN if unknown."""
        if add:
            needed = (self.size - self.words + parents.size) / _LOAD
            if needed > len(self._slots):
                old, self._slots = self._slots, np.zeros((int(1.5 * needed), 3), np.int32)
                _rehash(old, self._slots)
        nodes, self.size = _children(parents, words, self._slots, self.size, add)
        return nodes

    def levels(
        self, tokens: Ints, offsets: Ints, rows: Bools, word_of: Ints, order: int
    ) -> list[Ints]:
        """For n up to `order`, the node of the n-gram that ends at each token of the given rows."""
        words = _words(tokens, offsets, rows, word_of)
        levels = [words]
        for _ in range(1, order):
            parents = np.where(tokens >= OPENS, np.int32(ABSENT), np.roll(levels[-1], 1))
            levels.append(self.children(parents, words, add=False))
        return levels

    def add_part(
        self, tokens: Ints, offsets: Ints, rows: Bools, word_of: Ints, order: int, part: Part
    ) -> tuple[list[Ints], Ints]:
        """Add the part's bigrams and trigrams. Returns their nodes, and each row's offset there."""
        words, bounds = _part_of(tokens, offsets, _words(tokens, offsets, rows, word_of), *part)
        levels = [words[0, : bounds[-1]]]
        for following in words[1:order, : bounds[-1]]:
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
        """Every node's words, padded with ABSENT."""
        return _terms(self._slots, self.words, self.size, order)


@kernel
def _words(tokens: Ints, offsets: Ints, rows: Bools, word_of: Ints) -> Ints:
    words = np.empty(tokens.size, np.int32)
    for row in range(rows.size):
        if rows[row]:
            for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                words[i] = word_of[tokens[i] & NUMBER]
        else:
            words[offsets[row] : offsets[row + 1]] = ABSENT
    return words


@kernel
def _home(parent: int, word: int, capacity: int) -> int:
    key = (np.uint64(parent) << np.uint64(32) | np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return int(np.int64(((key >> np.uint64(32)) * np.uint64(capacity)) >> np.uint64(32)))


@kernel
def _part_of(tokens: Ints, offsets: Ints, words: Ints, part: int, among: int) -> tuple[Ints, Ints]:
    """The three words from each place at which a bigram of the part starts, and the rows' offsets.

    A word is written before it is known to belong, which spares a branch that none could predict.
    """
    found, bounds = np.empty((3, tokens.size + 1), np.int32), np.zeros(offsets.size, np.int64)
    size, one = np.uint64(0), np.uint64(1)
    for row in range(offsets.size - 1):
        first = second = np.int32(ABSENT)  # of the trigram that ends here
        pending = np.uint64(0)  # 1 if the last bigram was kept, and waits for its third word
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            goes_on = tokens[i] < OPENS
            first, second = (second if goes_on else np.int32(ABSENT)), words[i]
            found[2, size - pending] = second if goes_on else ABSENT
            found[0, size], found[1, size], found[2, size] = first, second, ABSENT
            mixed = np.uint32(np.uint32(first) * _ODD + np.uint32(second)) * _ODD
            own = (np.uint64(np.uint32(mixed)) * np.uint64(among)) >> np.uint64(32) == part
            pending = one if own & (first >= 0) & (second >= 0) else np.uint64(0)
            size += pending
        bounds[row + 1] = size
    return found, bounds


@inlined
def _slot(slots: Ints, parent: int, word: int) -> int:
    """The slot that holds this pair, or the empty one where it belongs."""
    slot = _home(parent, word, len(slots))
    while slots[slot, 2] and (slots[slot, 0] != parent or slots[slot, 1] != word):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _children(parents: Ints, words: Ints, slots: Ints, size: int, add: bool) -> tuple[Ints, int]:
    nodes = np.empty(parents.size, np.int32)
    for i in range(parents.size):
        ahead = min(i + 16, parents.size - 1)
        prefetch(slots, 3 * _home(parents[ahead], words[ahead], len(slots)))
        parent, word = parents[i], words[i]
        if parent == ABSENT or word == ABSENT:
            nodes[i] = ABSENT
        elif parent == UNSEEN or word == UNSEEN:
            nodes[i] = UNSEEN
        else:
            slot = _slot(slots, parent, word)
            if add and not slots[slot, 2]:
                size += 1
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = parent, word, size
            nodes[i] = slots[slot, 2] - 1 if slots[slot, 2] else UNSEEN
    return nodes, size


@kernel
def _rehash(old: Ints, slots: Ints) -> None:
    for i in range(len(old)):
        if old[i, 2]:
            slot = _slot(slots, old[i, 0], old[i, 1])
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = old[i, 0], old[i, 1], old[i, 2]


@kernel
def _terms(slots: Ints, words: int, size: int, order: int) -> Ints:
    terms = np.full((size, order), ABSENT, np.int32)
    for word in range(words):
        terms[word, 0] = word
    for length in range(1, order):  # copy parents of this length, which the last round finished
        for i in range(len(slots)):
            parent, node = slots[i, 0], slots[i, 2] - 1
            if (
                node >= 0
                and terms[parent, length - 1] != ABSENT
                and terms[parent, length] == ABSENT
            ):
                for position in range(length):
                    terms[node, position] = terms[parent, position]
                terms[node, length] = slots[i, 1]
    return terms
