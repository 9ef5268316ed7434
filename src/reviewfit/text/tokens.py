"""Texts in, numbered tokens out. `tokenizer` is the version of the rules, which never change."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Hashes, Ints
from reviewfit.compiled import kernel
from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.progress import Progress, silent
from reviewfit.store import Batches, column, ragged, read_table, string_bytes, unragged
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.emoticons import full_end
from reviewfit.text.markup import folded
from reviewfit.text.scan import CLAUSE, SENTENCE, find_tokens, needs_folding

_NUMBER_BITS = 30
NUMBER = np.uint32((1 << _NUMBER_BITS) - 1)  # a token's low bits: its number in the dictionary
OPENS = np.uint32(SENTENCE << _NUMBER_BITS)  # set on the first token of each sentence
OPENS_CLAUSE = np.uint32(CLAUSE << _NUMBER_BITS)  # and after a comma or its like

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
    words: pa.LargeStringArray
    keys: Hashes

    @classmethod
    def load(cls, tokens: Path, dictionary: Path) -> Self:
        entries = read_table(dictionary)
        return cls(Batches.load(tokens), entries["word"].combine_chunks(), column(entries, "key"))


class _Slice(NamedTuple):
    tokens: Ints
    sizes: Ints
    lengths: Ints
    keys: Hashes


def tokenize(
    texts: pa.LargeStringArray,
    dictionary: Dictionary,
    counted: Bools | None = None,
    tokenizer: int = NEWEST_TOKENIZER,
) -> pa.RecordBatch:
    """A TOKENS row for each text. `counted` marks texts of the form `term:count term:count`."""
    counted = np.zeros(len(texts), bool) if counted is None else counted
    blocks = string_bytes(texts)[1][:-1] // _SLICE_BYTES
    cuts = np.flatnonzero((np.diff(blocks) > 0) | (counted[1:] != counted[:-1])) + 1
    slices = [
        _expand(texts[first:last], dictionary)
        if counted[first:last].any()
        else _cut(texts[first:last], dictionary, tokenizer)
        for first, last in pairwise([0, *cuts, len(texts)])
    ]
    tokens, sizes, lengths, keys = (np.concatenate(parts) for parts in zip(*slices, strict=True))
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return pa.record_batch([ragged(tokens, offsets), lengths, keys], schema=TOKENS)


def tokenize_rows(
    batches: Iterable[pa.RecordBatch],
    dictionary: Dictionary,
    tokenizer: int,
    progress: Progress = silent,
) -> Iterator[pa.RecordBatch]:
    """TOKENS for batches with the columns `text` and `counted`. It adds to `dictionary`."""
    done = 0
    for rows in batches:
        counted = rows["counted"].to_numpy(zero_copy_only=False)
        yield tokenize(rows["text"], dictionary, counted, tokenizer)
        done += len(rows)
        progress(f"{done:,} rows, {dictionary.size:,} distinct words")


def words_of(texts: Sequence[str], tokenizer: int = NEWEST_TOKENIZER) -> list[list[str]]:
    """Each text's tokens, spelled out."""
    dictionary = Dictionary()
    batch = tokenize(pa.array(texts, pa.large_string()), dictionary, tokenizer=tokenizer)
    tokens, offsets = unragged(batch["tokens"])
    words = dictionary.words.take(tokens & NUMBER).to_pylist()
    return [words[first:last] for first, last in pairwise(offsets)]


def character_spans(text: str, tokenizer: int = NEWEST_TOKENIZER) -> list[tuple[int, int]]:
    """Where each token of `text` stands in `folded(text)`."""
    text = folded(text, tokenizer)
    data, offsets = string_bytes(pa.array([text], pa.large_string()))
    spans = find_tokens(data, offsets, tokenizer)
    characters = np.concatenate([[0], np.cumsum((data & 0xC0) != 0x80)])
    starts, stops = characters[[spans.starts, spans.stops]].tolist()
    return [(start, full_end(text, stop)) for start, stop in zip(starts, stops, strict=True)]


def _cut(texts: pa.LargeStringArray, dictionary: Dictionary, tokenizer: int) -> _Slice:
    unusual = needs_folding(*string_bytes(texts), tokenizer)
    if unusual.any():
        replacements = [folded(text, tokenizer) for text in texts.filter(unusual).to_pylist()]
        texts = pc.replace_with_mask(texts, unusual, pa.array(replacements, pa.large_string()))
    spans = find_tokens(*string_bytes(texts), tokenizer)
    tokens, keys = dictionary.numbers(spans.data, spans.starts, spans.stops)
    tokens |= np.left_shift(spans.opens, _NUMBER_BITS, dtype=np.uint32)
    sizes = np.diff(spans.offsets)
    return _Slice(tokens, sizes, sizes, _text_keys(keys, spans.offsets))


def _expand(texts: pa.LargeStringArray, dictionary: Dictionary) -> _Slice:
    """Each term as it is, `count` times. Terms with `_` are bigrams, and add nothing to length."""
    rows = [
        [pair.rpartition(":") for pair in re.findall("[^ \t]+", text)] for text in texts.to_pylist()
    ]
    terms = pa.array([term for row in rows for term, _, _ in row], pa.large_string())
    counts = np.array([int(count) for row in rows for _, _, count in row], np.int64)
    numbers, keys = dictionary.numbers_of(terms)
    sizes = [sum(int(count) for _, _, count in row) for row in rows]
    lengths = [sum(int(count) for term, _, count in row if "_" not in term) for row in rows]
    keys = _text_keys(np.repeat(keys, counts), np.cumsum([0, *sizes]))
    return _Slice(np.repeat(numbers | OPENS, counts), np.array(sizes), np.array(lengths), keys)


@kernel
def _text_keys(word_keys: Hashes, offsets: Ints) -> Hashes:
    keys = np.zeros(offsets.size - 1, np.uint64)
    for row in range(keys.size):
        key = np.uint64(offsets[row + 1] - offsets[row])
        for word_key in word_keys[offsets[row] : offsets[row + 1]]:
            key = (key ^ word_key) * np.uint64(0xD6E8FEB86659FD93)
            key ^= key >> np.uint64(32)
        keys[row] = key
    return keys
