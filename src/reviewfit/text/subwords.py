"""A word's character n-grams. `…` stands where the word goes on: `go…`, `…oo…`, `…ood`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.compiled import kernel
from reviewfit.store import string_bytes
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import NUMBER, words_of

GOES_ON = "…"  # normalisation leaves none in a token
_SHORTEST, _LONGEST = 2, 4  # characters, of which each end of the word is one
_WINDOW, _WINDOWS = 1000, 20  # tokens
# In a window, about 0.4 of the tokens are distinct in English and Chinese reviews, 0.5 in German
# ones and 0.85 in Korean ones.
_RARELY_RECURRING = 0.65


def subwords_of(words: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints, Ints]:
    """The distinct subwords; their numbers, word after word; and where each word's begin.

    A short word with both its ends is left out, as it is a term already.
    """
    space, nothing = pa.scalar(" ", words.type), pa.scalar("", words.type)
    data, bounds = string_bytes(pc.binary_join_element_wise(space, words, space, nothing))
    starts, stops, offsets = _spans(data, bounds)
    dictionary = Dictionary()
    numbers, _ = dictionary.numbers(np.pad(data, (0, 8)), starts, stops)
    pieces = dictionary.words
    before, after = (
        pc.if_else(at_end(pieces, " "), nothing, pa.scalar(GOES_ON, words.type))
        for at_end in (pc.starts_with, pc.ends_with)
    )
    spelled = pc.binary_join_element_wise(before, pc.utf8_trim(pieces, " "), after, nothing)
    return spelled, numbers.astype(np.int32), offsets


def is_subword(terms: pa.LargeStringArray) -> Bools:
    return np.asarray(pc.or_(pc.starts_with(terms, GOES_ON), pc.ends_with(terms, GOES_ON)))


def words_rarely_recur(texts: pa.LargeStringArray) -> bool:
    """As where endings are joined to a word, so that most of its forms are too rare to learn.

    It goes by the share of distinct words in runs of equal length, which the corpus's size does
    not move.
    """
    step = max(len(texts) // _WINDOW, 1)
    spread = pc.utf8_slice_codeunits(texts[::step].drop_null(), 0, _WINDOW).to_pylist()
    words = [word for text in words_of(spread) for word in text]
    firsts = range(0, len(words) - _WINDOW + 1, max(_WINDOW, len(words) // _WINDOWS))
    distinct = [len(set(words[first : first + _WINDOW])) for first in firsts]
    return sum(distinct) > _RARELY_RECURRING * _WINDOW * len(distinct)


@kernel
def _spans(data: Bytes, bounds: Ints) -> tuple[Ints, Ints, Ints]:
    most = (_LONGEST - _SHORTEST + 1) * data.size
    starts, stops = np.empty(most, np.uint32), np.empty(most, np.uint32)
    offsets, count = np.zeros(bounds.size, np.int64), 0
    for word in range(bounds.size - 1):
        first, end = bounds[word], bounds[word + 1]
        for start in range(first, end):
            characters = 0
            for stop in range(start + 1, end + 1 if (data[start] & 0xC0) != 0x80 else 0):
                if stop == end or (data[stop] & 0xC0) != 0x80:
                    characters += 1
                    if characters >= _SHORTEST and stop - start < end - first:
                        starts[count], stops[count] = start, stop
                        count += 1
                    if characters == _LONGEST:
                        break
        offsets[word + 1] = count
    return starts[:count], stops[:count], offsets


@kernel
def expand(
    tokens: Ints, offsets: Ints, rows: Bools, subwords: Ints, firsts: Ints
) -> tuple[Ints, Ints]:
    """The subwords of the given rows' tokens, end to end, and where each token's begin.

    Those of a dictionary's entry are subwords[firsts[entry]:firsts[entry + 1]].
    """
    begins = np.zeros(tokens.size + 1, np.int64)
    for row in range(rows.size):
        for i in range(offsets[row], offsets[row + 1]):
            entry = tokens[i] & NUMBER
            begins[i + 1] = begins[i] + rows[row] * (firsts[entry + 1] - firsts[entry])
    found = np.empty(begins[-1], np.int32)
    for i in range(tokens.size):
        first = firsts[tokens[i] & NUMBER]
        for j in range(begins[i + 1] - begins[i]):
            found[begins[i] + j] = subwords[first + j]
    return found, begins
