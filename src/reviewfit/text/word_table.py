"""Map each dictionary entry to its word, and to the words that are derived from that word.

Derived words are numbered like other words, but never form longer n-grams. There are three kinds:

- `NOT_good` lies between a negation and the end of its clause.
- `LAST_good` is among a review's last words, which often state its verdict.
- `go…`, `…oo…` and `…ood` are subwords: character n-grams, with `…` where the word continues.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints, Strings
from reviewfit.compiled import kernel
from reviewfit.store import ragged, string_bytes, unpack_lists
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import ABSENT, Wording, merge_sorted, prefixed
from reviewfit.text.ngrams import Trie, token_words
from reviewfit.text.tokens import NEW_CLAUSE, NEW_SENTENCE, NUMBER, words_of

# No token contains these, because tokens are in lower case and normalisation replaces `…`.
NEGATION_PREFIX, ENDING_PREFIX, CONTINUES = "NOT_", "LAST_", "…"
_EMPTY = np.zeros(0, np.int32)

_PLAIN, _NEGATES, _CONTRASTS = range(3)
# Saved models depend on these word lists, so they must never change.
# English, German, French, Spanish, Italian, Portuguese, Dutch, Russian, Chinese and Korean.
_NEGATIONS = """not no never none nothing nobody nowhere neither nor without hardly barely cannot
        aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent
        wont wouldnt
    nicht nichts nie niemals niemand kein keine keinem keinen keiner keines ohne kaum weder
    ne n' pas jamais rien aucun aucune sans ni
    nunca jamás nada nadie ningún ninguna ninguno sin tampoco
    non mai niente nessun nessuna nessuno senza né
    não nem nenhum nenhuma sem
    niet niets nooit geen zonder
    не нет ни никогда без
    不 没 沒 无 無 别 別
    안 못"""
_CONTRAST_WORDS = """but however although though whereas
    aber sondern jedoch mais pero sino ma però mas porém maar но однако 但"""

_SHORTEST, _LONGEST = 2, 4  # in characters; the word's start and end each count as one
_WINDOW, _N_WINDOWS = 1000, 20  # tokens in a window, and windows in a sample
# In a window, about 0.4 of the tokens are distinct in English and Chinese reviews, 0.5 in German
# ones and 0.85 in Korean ones.
_HIGH_DISTINCT_SHARE = 0.65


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


class WordTable(NamedTuple):
    """Word numbers, indexed by dictionary entry. The arrays of a disabled feature are empty."""

    word_of: Ints
    roles: Bytes = np.zeros(0, np.uint8)
    negated_of: Ints = _EMPTY
    last_of: Ints = _EMPTY
    ending: Ints = _EMPTY  # one item: how many last words are marked
    subwords: Ints = _EMPTY  # of all entries, concatenated
    first_subwords: Ints = _EMPTY  # each entry's offset in `subwords`

    def renumbered(self, numbers: Ints) -> "WordTable":
        """Return a copy with each word w replaced by numbers[w]. The last item is for ABSENT."""
        names = ("word_of", "negated_of", "last_of", "subwords")
        return self._replace(**{name: numbers[getattr(self, name)] for name in names})

    def uses(self, trie: Trie, batch: pa.RecordBatch, rows: Bools, order: int) -> list[Uses]:
        """Return the uses in the marked rows: of n-grams by length, then of derived words."""
        tokens, offsets = unpack_lists(batch["tokens"])
        levels = trie.ngram_nodes(tokens, token_words(tokens, offsets, rows, self.word_of), order)
        kinds = [Uses(level, offsets, words) for words, level in enumerate(levels, 1)]
        if self.roles.size:
            words = _negated_words(tokens, offsets, rows, self.roles, self.negated_of)
            kinds.append(Uses(words, offsets))
        if self.ending.size:
            words = _last_words(tokens, offsets, rows, self.ending.item(), self.last_of)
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
    words: Strings, dictionaries: Sequence[Strings], word_of: Sequence[Ints], wording: Wording
) -> tuple[Strings, list[WordTable]]:
    """Return the words together with their derived words, and a table for each dictionary.

    `word_of` maps each dictionary's entries to `words`. If `words` are in code-point order, so are
    the returned words.
    """
    if not (wording.negation or wording.ending or wording.subwords):
        return words, list(map(WordTable, word_of))
    negated = prefixed(words if wording.negation else words[:0], NEGATION_PREFIX)
    last = prefixed(words if wording.ending else words[:0], ENDING_PREFIX)
    subwords, subword_numbers, offsets = subwords_of(words if wording.subwords else words[:0])
    all_words, numbers = merge_sorted([words, negated, last, subwords])
    # ABSENT is -1, so a stop word indexes the extra item at the end of each array.
    plain_of, negated_of, last_of, subword_of = (np.append(n, np.int32(ABSENT)) for n in numbers)
    by_word = ragged(subword_of[subword_numbers], offsets)

    def table_of(entries: Strings, word: Ints) -> WordTable:
        table = WordTable(plain_of[word])
        if wording.negation:
            table = table._replace(roles=_token_roles(entries), negated_of=negated_of[word])
        if wording.ending:
            table = table._replace(last_of=last_of[word], ending=np.array([wording.ending]))
        if wording.subwords:
            by_entry, firsts = unpack_lists(by_word.take(pa.array(word, mask=word == ABSENT)))
            table = table._replace(subwords=by_entry, first_subwords=firsts)
        return table

    return all_words, list(map(table_of, dictionaries, word_of))


def is_derived(words: Strings) -> Bools:
    marked = pc.or_(pc.starts_with(words, NEGATION_PREFIX), pc.starts_with(words, ENDING_PREFIX))
    is_subword = pc.or_(pc.starts_with(words, CONTINUES), pc.ends_with(words, CONTINUES))
    return np.asarray(pc.or_(marked, is_subword))


def _token_roles(tokens: Strings) -> Bytes:
    """Return each token's role: a negation, a contrast that ends a clause, or neither."""

    def is_listed(listed: str) -> Bools:
        return np.asarray(pc.is_in(tokens, pa.array(listed.split(), tokens.type)))

    negates = is_listed(_NEGATIONS) | np.asarray(pc.ends_with(tokens, "n't"))
    roles = np.select([negates, is_listed(_CONTRAST_WORDS)], [_NEGATES, _CONTRASTS], _PLAIN)
    return roles.astype(np.uint8)


@kernel
def _negated_words(tokens: Ints, offsets: Ints, rows: Bools, roles: Bytes, negated: Ints) -> Ints:
    """Return the NOT_ word of each negated token in the marked rows, and else ABSENT."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in range(rows.size):
        is_negated = False
        for i in range(offsets[row], offsets[row + 1] if rows[row] else 0):
            entry = tokens[i] & NUMBER
            if tokens[i] & (NEW_SENTENCE | NEW_CLAUSE) or roles[entry] == _CONTRASTS:
                is_negated = False
            if is_negated:
                words[i] = negated[entry]
            is_negated |= roles[entry] == _NEGATES
    return words


@kernel
def _last_words(tokens: Ints, offsets: Ints, rows: Bools, length: int, last_of: Ints) -> Ints:
    """Return the LAST_ word of the last `length` tokens of each marked row, and else ABSENT."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in np.flatnonzero(rows):
        for i in range(max(offsets[row], offsets[row + 1] - length), offsets[row + 1]):
            words[i] = last_of[tokens[i] & NUMBER]
    return words


def subwords_of(words: Strings) -> tuple[Strings, Ints, Ints]:
    """Return the distinct subwords, all words' subword numbers, and each word's offset in those.

    The subword that covers a whole word is left out, because the word is a term already.
    """
    space, empty = pa.scalar(" ", words.type), pa.scalar("", words.type)
    data, bounds = string_bytes(pc.binary_join_element_wise(space, words, space, empty))
    starts, stops, offsets = _subword_spans(data, bounds)
    dictionary = Dictionary()
    numbers, _ = dictionary.numbers(np.pad(data, (0, 8)), starts, stops)
    pieces = dictionary.words
    before, after = (
        pc.if_else(at_end(pieces, " "), empty, pa.scalar(CONTINUES, words.type))
        for at_end in (pc.starts_with, pc.ends_with)
    )
    spelled = pc.binary_join_element_wise(before, pc.utf8_trim(pieces, " "), after, empty)
    return spelled, numbers.astype(np.int32), offsets


def words_rarely_recur(texts: Strings) -> bool:
    """Return True if most word forms are too rare to learn, as in agglutinative languages.

    It measures the share of distinct words in windows of equal length, which does not depend on
    the size of the corpus.
    """
    step = max(len(texts) // _WINDOW, 1)
    sample = pc.utf8_slice_codeunits(texts[::step].drop_null(), 0, _WINDOW).to_pylist()
    words = [word for text in words_of(sample) for word in text]
    firsts = range(0, len(words) - _WINDOW + 1, max(_WINDOW, len(words) // _N_WINDOWS))
    distinct = [len(set(words[first : first + _WINDOW])) for first in firsts]
    return sum(distinct) > _HIGH_DISTINCT_SHARE * _WINDOW * len(distinct)


@kernel
def _subword_spans(data: Bytes, bounds: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the start and stop byte of every subword, and each word's offset in them."""
    capacity = (_LONGEST - _SHORTEST + 1) * data.size
    starts, stops = np.empty(capacity, np.uint32), np.empty(capacity, np.uint32)
    offsets, count = np.zeros(bounds.size, np.int64), 0
    for word in range(bounds.size - 1):
        first, end = bounds[word], bounds[word + 1]
        for start in range(first, end):
            if (data[start] & 0xC0) == 0x80:  # inside a UTF-8 character
                continue
            characters = 0
            for stop in range(start + 1, end + 1):
                if stop == end or (data[stop] & 0xC0) != 0x80:
                    characters += 1
                    if characters >= _SHORTEST and stop - start < end - first:
                        starts[count], stops[count] = start, stop
                        count += 1
                    if characters == _LONGEST:
                        break
        offsets[word + 1] = count
    return starts[:count], stops[:count], offsets
