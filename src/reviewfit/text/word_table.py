"""Map each dictionary entry to its word, and to the words that are derived from that word.

Derived words are negated words, last words and subwords. They are numbered like other words, but
never form longer n-grams.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.store import ragged, unpack_lists
from reviewfit.text import marked_words
from reviewfit.text.lexicon import ABSENT, Wording, prefixed, sorted_distinct
from reviewfit.text.marked_words import ENDING_PREFIX, NEGATION_PREFIX
from reviewfit.text.ngrams import Trie, token_words
from reviewfit.text.subwords import CONTINUES, subwords_of
from reviewfit.text.tokens import NUMBER


class Uses(NamedTuple):
    """The occurrences of one kind of term. Row i has numbers[offsets[i]:offsets[i + 1]]."""

    numbers: Ints  # trie nodes or columns; ABSENT where there is no such term
    offsets: Ints
    words: int = 1  # the number of words in each term
    token_offsets: Ints | None = None  # each token's offset in `numbers`; None if each has one use

    @property
    def last_tokens(self) -> Ints:
        """Return the index of the token at which each use ends."""
        if self.token_offsets is None:
            return np.arange(self.numbers.size)
        return np.repeat(np.arange(self.token_offsets.size - 1), np.diff(self.token_offsets))


def _empty() -> Ints:
    return np.zeros(0, np.int32)


@dataclass(frozen=True)
class WordTable:
    """Word numbers, indexed by dictionary entry. The arrays of a disabled feature are empty."""

    word_of: Ints
    roles: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))
    negated_of: Ints = field(default_factory=_empty)
    last_of: Ints = field(default_factory=_empty)
    ending: Ints = field(default_factory=_empty)  # one item: how many last words are marked
    subwords: Ints = field(default_factory=_empty)  # of all entries, concatenated
    first_subwords: Ints = field(default_factory=_empty)  # each entry's offset in `subwords`

    def renumbered(self, numbers: Ints) -> Self:
        """Return a copy with each word w replaced by numbers[w]. The last item is for ABSENT."""
        return replace(
            self,
            word_of=numbers[self.word_of],
            negated_of=numbers[self.negated_of],
            last_of=numbers[self.last_of],
            subwords=numbers[self.subwords],
        )

    def uses(self, trie: Trie, batch: pa.RecordBatch, rows: Bools, order: int) -> list[Uses]:
        """Return the uses in the marked rows: of n-grams by length, then of derived words."""
        tokens, offsets = unpack_lists(batch["tokens"])
        levels = trie.ngram_nodes(tokens, token_words(tokens, offsets, rows, self.word_of), order)
        kinds = [Uses(level, offsets, words) for words, level in enumerate(levels, 1)]
        if self.roles.size:
            words = marked_words.negated_words(tokens, offsets, rows, self.roles, self.negated_of)
            kinds.append(Uses(words, offsets))
        if self.ending.size:
            words = marked_words.last_words(tokens, offsets, rows, self.ending.item(), self.last_of)
            kinds.append(Uses(words, offsets))
        if self.subwords.size:
            kinds.append(self._subword_uses(tokens, offsets, rows))
        return kinds

    def _subword_uses(self, tokens: Ints, offsets: Ints, rows: Bools) -> Uses:
        """Look up the subwords as byte strings, which Arrow takes with less memory than lists."""
        width = self.subwords.itemsize
        buffers = [None, pa.py_buffer(width * self.first_subwords), pa.py_buffer(self.subwords)]
        by_entry = pa.Array.from_buffers(pa.large_binary(), self.word_of.size, buffers)
        entries = pa.array(tokens & NUMBER, mask=np.repeat(~rows, np.diff(offsets)))
        _, byte_offsets, numbers = by_entry.take(entries).buffers()
        token_offsets = np.frombuffer(byte_offsets, np.int64, tokens.size + 1) // width
        subwords = np.frombuffer(numbers, self.subwords.dtype, token_offsets[-1])
        return Uses(subwords, token_offsets[offsets], 1, token_offsets)


def word_tables(
    words: pa.LargeStringArray,
    dictionaries: Sequence[pa.LargeStringArray],
    word_of: Sequence[Ints],
    wording: Wording,
) -> tuple[pa.LargeStringArray, list[WordTable]]:
    """Return the words together with their derived words, and a table for each dictionary.

    `word_of` maps each dictionary's entries to `words`. If `words` are in code-point order, so are
    the returned words.
    """
    tables = list(map(WordTable, word_of))
    if not (wording.negation or wording.ending or wording.subwords):
        return words, tables
    word_lists = [words]
    if wording.negation:
        word_lists.append(prefixed(words, NEGATION_PREFIX))
        all_roles = map(marked_words.token_roles, dictionaries)
        tables = [
            replace(table, roles=roles, negated_of=_shifted(table.word_of, len(words)))
            for table, roles in zip(tables, all_roles, strict=True)
        ]
    if wording.ending:
        offset, length = sum(map(len, word_lists)), np.array([wording.ending])
        word_lists.append(prefixed(words, ENDING_PREFIX))
        tables = [
            replace(table, last_of=_shifted(table.word_of, offset), ending=length)
            for table in tables
        ]
    if wording.subwords:
        spelled, numbers, offsets = subwords_of(words)
        by_word = ragged(numbers + sum(map(len, word_lists)), offsets)
        word_lists.append(spelled)
        tables = [_with_subwords(table, by_word) for table in tables]
    all_words, new_numbers = sorted_distinct(pa.concat_arrays(word_lists))
    new_numbers = np.append(new_numbers, np.int32(ABSENT))
    return all_words, [table.renumbered(new_numbers) for table in tables]


def _shifted(numbers: Ints, by: int) -> Ints:
    return np.where(numbers == ABSENT, ABSENT, numbers + by)


def _with_subwords(table: WordTable, by_word: pa.LargeListArray) -> WordTable:
    by_entry = by_word.take(pa.array(table.word_of, mask=table.word_of == ABSENT))
    numbers, firsts = unpack_lists(by_entry)
    return replace(table, subwords=numbers, first_subwords=firsts)


def is_derived(words: pa.LargeStringArray) -> Bools:
    marked = pc.or_(pc.starts_with(words, NEGATION_PREFIX), pc.starts_with(words, ENDING_PREFIX))
    is_subword = pc.or_(pc.starts_with(words, CONTINUES), pc.ends_with(words, CONTINUES))
    return np.asarray(pc.or_(marked, is_subword))
