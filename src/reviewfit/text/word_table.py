"""What a dictionary's entries stand for: each a word, and perhaps words that derive from it.

A negated word, a last word and a subword are numbered like any other, and are terms of one word.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.store import ragged, unragged
from reviewfit.text import ending, negation, subwords
from reviewfit.text.lexicon import ABSENT, Wording, prefixed, sorted_distinct
from reviewfit.text.ngrams import Trie


class Uses(NamedTuple):
    """The uses of one kind of term in a batch. Row i has numbers[offsets[i]:offsets[i + 1]]."""

    numbers: Ints  # trie nodes or columns; ABSENT where there is no such term
    offsets: Ints
    words: int = 1  # in each term
    begins: Ints | None = None  # where each token's uses begin, unless it has exactly one

    @property
    def last_tokens(self) -> Ints:
        """The token at which each use ends."""
        if self.begins is None:
            return np.arange(self.numbers.size)
        return np.repeat(np.arange(self.begins.size - 1), np.diff(self.begins))


def _nothing() -> Ints:
    return np.zeros(0, np.int32)


@dataclass(frozen=True)
class WordTable:
    """By the dictionary's entries. The arrays of a key that is off are empty."""

    word_of: Ints
    roles: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))
    negated_of: Ints = field(default_factory=_nothing)
    last_of: Ints = field(default_factory=_nothing)
    ending: Ints = field(default_factory=_nothing)  # one item: the tokens in a review's ending
    subwords: Ints = field(default_factory=_nothing)  # entry after entry
    first_subwords: Ints = field(default_factory=_nothing)

    def renumbered(self, numbers: Ints) -> Self:
        """With each word's number looked up in `numbers`, whose last item is for ABSENT."""
        return replace(
            self,
            word_of=numbers[self.word_of],
            negated_of=numbers[self.negated_of],
            last_of=numbers[self.last_of],
            subwords=numbers[self.subwords],
        )

    def uses(self, trie: Trie, batch: pa.RecordBatch, rows: Bools, order: int) -> list[Uses]:
        """In the given rows of tokens: the n-grams by their length, then the derived words."""
        tokens, offsets = unragged(batch["tokens"])
        levels = trie.levels(tokens, offsets, rows, self.word_of, order)
        found = [Uses(level, offsets, words) for words, level in enumerate(levels, 1)]
        if self.roles.size:
            words = negation.negated_words(tokens, offsets, rows, self.roles, self.negated_of)
            found.append(Uses(words, offsets))
        if self.ending.size:
            words = ending.last_words(tokens, offsets, rows, self.ending.item(), self.last_of)
            found.append(Uses(words, offsets))
        if self.subwords.size:
            words, begins = subwords.expand(
                tokens, offsets, rows, self.subwords, self.first_subwords
            )
            found.append(Uses(words, begins[offsets], 1, begins))
        return found


def word_tables(
    words: pa.LargeStringArray,
    dictionaries: Sequence[pa.LargeStringArray],
    word_of: Sequence[Ints],
    wording: Wording,
) -> tuple[pa.LargeStringArray, list[WordTable]]:
    """The words with those that derive from them, and a table for each dictionary.

    `word_of` numbers each dictionary's entries by `words`. If those are in code-point order, so
    are the words that are returned.
    """
    tables = list(map(WordTable, word_of))
    if not (wording.negation or wording.ending or wording.subwords):
        return words, tables
    parts = [words]
    if wording.negation:
        parts.append(prefixed(words, negation.PREFIX))
        tables = [
            replace(
                table,
                roles=negation.roles_of(entries),
                negated_of=_shifted(table.word_of, len(words)),
            )
            for table, entries in zip(tables, dictionaries, strict=True)
        ]
    if wording.ending:
        before, length = sum(map(len, parts)), np.array([wording.ending])
        parts.append(prefixed(words, ending.PREFIX))
        tables = [
            replace(table, last_of=_shifted(table.word_of, before), ending=length)
            for table in tables
        ]
    if wording.subwords:
        pieces, numbers, offsets = subwords.subwords_of(words)
        by_word = ragged(numbers + sum(map(len, parts)), offsets)
        parts.append(pieces)
        tables = [_with_subwords(table, by_word) for table in tables]
    everything, places = sorted_distinct(pa.concat_arrays(parts))
    places = np.append(places, np.int32(ABSENT))
    return everything, [table.renumbered(places) for table in tables]


def _shifted(numbers: Ints, by: int) -> Ints:
    return np.where(numbers == ABSENT, ABSENT, numbers + by)


def _with_subwords(table: WordTable, by_word: pa.LargeListArray) -> WordTable:
    by_entry = by_word.take(pa.array(table.word_of, mask=table.word_of == ABSENT))
    numbers, firsts = unragged(by_entry)
    return replace(table, subwords=numbers, first_subwords=firsts)


def is_derived(words: pa.LargeStringArray) -> Bools:
    marked = pc.or_(pc.starts_with(words, negation.PREFIX), pc.starts_with(words, ending.PREFIX))
    return np.asarray(subwords.is_subword(words) | np.asarray(marked))
