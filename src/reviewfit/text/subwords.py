"""A word's character n-grams. `…` marks where the word continues: `go…`, `…oo…`, `…ood`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bytes, Ints
from reviewfit.compiled import kernel
from reviewfit.store import string_bytes
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import words_of

CONTINUES = "…"  # never occurs in a token, because normalisation replaces it
_SHORTEST, _LONGEST = 2, 4  # in characters; the word's start and end each count as one
_WINDOW, _N_WINDOWS = 1000, 20  # tokens in a window, and windows in a sample
# In a window, about 0.4 of the tokens are distinct in English and Chinese reviews, 0.5 in German
# ones and 0.85 in Korean ones.
_HIGH_DISTINCT_SHARE = 0.65


def subwords_of(words: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints, Ints]:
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


def words_rarely_recur(texts: pa.LargeStringArray) -> bool:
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
