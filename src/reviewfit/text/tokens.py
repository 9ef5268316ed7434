"""Turn texts into numbered tokens. `tokenizer` selects a version of the rules; each is frozen."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Hashes, Ints, Strings
from reviewfit.compiled import kernel
from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.progress import Progress
from reviewfit.store import Batches, ragged, string_bytes, unpack_lists
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.markup import end_with_filler, folded
from reviewfit.text.scan import CLAUSE, SENTENCE, find_tokens, needs_folding

_NUMBER_BITS = 30
NUMBER = np.uint32((1 << _NUMBER_BITS) - 1)  # a token's low bits: its number in the dictionary
NEW_SENTENCE = np.uint32(SENTENCE << _NUMBER_BITS)  # set on the first token of each sentence
NEW_CLAUSE = np.uint32(CLAUSE << _NUMBER_BITS)  # set after a comma or a similar pause

TOKENS = pa.schema(
    {
        "tokens": pa.large_list(pa.uint32()),
        "length": pa.int64(),  # the divisor of `tf: length`
        "key": pa.uint64(),  # equal for texts with the same words in the same order
    }
)
_SLICE_BYTES = 1 << 19  # text is scanned in slices that stay in the processor's cache


@dataclass(frozen=True)
class TokenShard:
    """A shard's TOKENS rows, and the dictionary that numbers their words."""

    tokens: Batches
    words: Strings
    keys: Hashes

    @classmethod
    def of(cls, tokens: Batches, dictionary: Batches) -> Self:
        """Return a shard from its tokens, and the one batch that `Dictionary.entries` gave."""
        (entries,) = dictionary
        return cls(tokens, entries["word"], entries["key"].to_numpy())


def tokenize(
    texts: Strings,
    dictionary: Dictionary,
    counted: Bools | None = None,
    tokenizer: int = NEWEST_TOKENIZER,
) -> pa.RecordBatch:
    """Return a TOKENS row for each text. `counted` marks texts like `term:count term:count`."""
    counted = np.zeros(len(texts), bool) if counted is None else counted
    blocks = string_bytes(texts)[1][:-1] // _SLICE_BYTES
    cuts = np.flatnonzero((np.diff(blocks) > 0) | (counted[1:] != counted[:-1])) + 1
    slices = [
        _tokenize_counted(texts[first:last], dictionary)
        if counted[first:last].any()
        else _tokenize_prose(texts[first:last], dictionary, tokenizer)
        for first, last in pairwise([0, *cuts, len(texts)])
    ]
    return pa.concat_batches(slices)


def tokenize_rows(
    batches: Iterable[pa.RecordBatch], dictionary: Dictionary, tokenizer: int, progress: Progress
) -> Iterator[pa.RecordBatch]:
    """Yield TOKENS for batches with the columns `text` and `counted`, extending `dictionary`."""
    done = 0
    for rows in batches:
        counted = rows["counted"].to_numpy(zero_copy_only=False)
        yield tokenize(rows["text"], dictionary, counted, tokenizer)
        done += len(rows)
        progress(f"{done:,} rows, {dictionary.size:,} distinct words")


def words_of(texts: Sequence[str], tokenizer: int = NEWEST_TOKENIZER) -> list[list[str]]:
    """Return each text's tokens as strings."""
    dictionary = Dictionary()
    batch = tokenize(pa.array(texts, pa.large_string()), dictionary, tokenizer=tokenizer)
    tokens, offsets = unpack_lists(batch["tokens"])
    words = dictionary.words.take(tokens & NUMBER).to_pylist()
    return [words[first:last] for first, last in pairwise(offsets)]


def character_spans(text: str, tokenizer: int = NEWEST_TOKENIZER) -> list[tuple[int, int]]:
    """Return the start and stop of each token of `text`, as positions in `folded(text)`."""
    text = folded(text, tokenizer)
    spans = find_tokens(pa.array([text], pa.large_string()), tokenizer)
    characters = np.concatenate([[0], np.cumsum((spans.data & 0xC0) != 0x80)])
    starts, stops = characters[[spans.starts, spans.stops]].tolist()
    return [(start, end_with_filler(text, stop)) for start, stop in zip(starts, stops, strict=True)]


def _tokenize_prose(texts: Strings, dictionary: Dictionary, tokenizer: int) -> pa.RecordBatch:
    to_fold = needs_folding(*string_bytes(texts))
    if to_fold.any():
        replacements = [folded(text, tokenizer) for text in texts.filter(to_fold).to_pylist()]
        texts = pc.replace_with_mask(texts, to_fold, pa.array(replacements, pa.large_string()))
    spans = find_tokens(texts, tokenizer)
    tokens, keys = dictionary.numbers(spans.data, spans.starts, spans.stops)
    tokens |= np.left_shift(spans.flags, _NUMBER_BITS, dtype=np.uint32)
    lengths, text_keys = np.diff(spans.offsets), _text_keys(keys, spans.offsets)
    return pa.record_batch([ragged(tokens, spans.offsets), lengths, text_keys], schema=TOKENS)


def _tokenize_counted(texts: Strings, dictionary: Dictionary) -> pa.RecordBatch:
    """Repeat each term `count` times. Terms with `_` are bigrams, and do not add to the length."""
    pairs = (re.findall("[^ \t]+", text) for text in texts.to_pylist())
    rows = [[pair.rpartition(":") for pair in row] for row in pairs]
    terms = pa.array([term for row in rows for term, _, _ in row], pa.large_string())
    counts = np.array([int(count) for row in rows for _, _, count in row], np.int64)
    numbers, keys = dictionary.numbers_of(terms)
    offsets = np.cumsum([0, *(sum(int(count) for _, _, count in row) for row in rows)])
    lengths = [sum(int(count) for term, _, count in row if "_" not in term) for row in rows]
    text_keys = _text_keys(np.repeat(keys, counts), offsets)
    tokens = np.repeat(numbers | NEW_SENTENCE, counts)
    return pa.record_batch([ragged(tokens, offsets), lengths, text_keys], schema=TOKENS)


@kernel
def _text_keys(word_keys: Hashes, offsets: Ints) -> Hashes:
    """Return a hash of each text's sequence of words."""
    keys = np.zeros(offsets.size - 1, np.uint64)
    for row in range(keys.size):
        key = np.uint64(offsets[row + 1] - offsets[row])
        for word_key in word_keys[offsets[row] : offsets[row + 1]]:
            key = (key ^ word_key) * np.uint64(0xD6E8FEB86659FD93)
            key ^= key >> np.uint64(32)
        keys[row] = key
    return keys
