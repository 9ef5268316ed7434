"""Copies of a review: exact ones by key, near ones by MinHash on their sets of words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Bytes, Floats, Hashes, Ints
from reviewfit.compiled import kernel
from reviewfit.store import unragged

FEWEST_WORDS = 10  # with fewer distinct words, a review matches only exactly
_HASHES = 128
_DOUBT = 0.16  # an estimate this near the threshold (four standard errors) is checked exactly
_NEIGHBOURS = 4  # in a bucket, a review is compared with this many before it
_PAIRS_AT_ONCE = 1 << 16
_ROW_BITS = np.uint64(30)


@dataclass(frozen=True)
class WordLists:
    """A run of reviews: their words as numbers (under `mask`), and each word's 64-bit key."""

    tokens: pa.LargeListArray
    keys: Hashes
    mask: np.uint32


def find_copies(
    keys: Hashes, rows: Ints, words: Sequence[WordLists], similarity: float | None
) -> Ints:
    """For each of `rows`, the number of its family of copies, whatever the order of the rows.

    Equal keys are exact copies. Unless `similarity` is None, two reviews whose sets of words have
    at least that Jaccard similarity are copies too, and so are copies of copies.
    """
    _, firsts, text_of = np.unique(keys[rows], return_index=True, return_inverse=True)
    if similarity is None:
        return text_of
    texts = rows[firsts]
    signatures, long_enough = _signatures(texts, words)
    parents, doubtful = np.arange(texts.size), np.zeros(0, np.uint64)
    candidates = np.flatnonzero(long_enough).astype(np.uint64)
    width = _band_width(similarity)
    for first in range(0, _HASHES - width + 1, width):
        band = _band(signatures, candidates, first, width)
        band.sort()
        found = _join_alike(band, signatures, similarity, parents)
        doubtful = _distinct(np.concatenate([doubtful, found]))
    pairs = np.stack([doubtful >> np.uint64(32), doubtful & np.uint64(2**32 - 1)], 1).astype(
        np.int64
    )
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        some, roots = pairs[first : first + _PAIRS_AT_ONCE], _roots(parents)
        some = some[roots[some[:, 0]] != roots[some[:, 1]]]
        _join(parents, some[_jaccard(texts[some], words) >= similarity])
    return _roots(parents)[text_of]


def merge_groupings(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits no group of either."""
    parents = np.arange(first.size)
    for grouping in (first, second):
        _, heads, member_of = np.unique(grouping, return_index=True, return_inverse=True)
        _join(parents, np.stack([np.arange(first.size), heads[member_of]], 1))
    return _roots(parents)


def _distinct(values: Hashes) -> Hashes:
    values.sort()
    return values[np.r_[True, values[1:] != values[:-1]]] if values.size else values


def _band_width(similarity: float) -> int:
    """The most hashes in a band that still bring 98% of pairs at the threshold into one bucket."""
    return max(r for r in range(1, 17) if (1 - similarity**r) ** (_HASHES // r) <= 0.02)


def _by_run(rows: Ints, words: Sequence[WordLists]) -> list[tuple[WordLists, Ints, Ints]]:
    """Each run that holds some of the rows, with their indices in `rows` and in the run."""
    order = np.argsort(rows)
    firsts = np.cumsum([0, *(len(run.tokens) for run in words)])
    indices = np.split(order, np.searchsorted(rows[order], firsts[1:-1]))
    runs = zip(words, indices, firsts, strict=False)
    return [(run, own, rows[own] - first) for run, own, first in runs if own.size]


def _signatures(rows: Ints, words: Sequence[WordLists]) -> tuple[Bytes, Bools]:
    signatures, long_enough = np.zeros((rows.size, _HASHES), np.uint8), np.zeros(rows.size, bool)
    factors = np.random.default_rng(0).integers(1 << 32, size=_HASHES, dtype=np.uint32) | 1
    for run, indices, own in _by_run(rows, words):
        lists = *unragged(run.tokens), run.keys, run.mask
        _minhash(*lists, own, indices, factors, signatures, long_enough)
    return signatures, long_enough


def _jaccard(pairs: Ints, words: Sequence[WordLists]) -> Floats:
    rows, indices = np.unique(pairs, return_inverse=True)
    keys, sizes = [np.zeros(0, np.uint64)], [np.zeros(1, np.int64)]
    for run, _, own in _by_run(rows, words):
        tokens, offsets = unragged(run.tokens.take(own))
        keys.append(run.keys[tokens & run.mask])
        sizes.append(np.diff(offsets))
    offsets = np.cumsum(np.concatenate(sizes))
    return _overlaps(np.concatenate(keys), offsets, indices.reshape(pairs.shape))


@kernel
def _scramble(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@kernel
def _minhash(
    tokens: Ints,
    offsets: Ints,
    keys: Hashes,
    mask: np.uint32,
    rows: Ints,
    indices: Ints,
    factors: Ints,
    signatures: Bytes,
    long_enough: Bools,
) -> None:
    """One byte of each of 128 least hashes of a review's words."""
    least, seen = np.empty(_HASHES, np.uint32), np.empty(FEWEST_WORDS, np.uint32)
    for i in range(rows.size):
        least[:] = 0xFFFFFFFF
        distinct = 0
        for token in tokens[offsets[rows[i]] : offsets[rows[i] + 1]]:
            word = token & mask
            if distinct < FEWEST_WORDS and word not in seen[:distinct]:
                seen[distinct] = word
                distinct += 1
            hashed = np.uint32(_scramble(keys[word]) | np.uint64(1))
            for k in range(_HASHES):
                least[k] = min(least[k], np.uint32(hashed * factors[k]))
        for k in range(_HASHES):
            signatures[indices[i], k] = np.uint8(least[k] >> 1)
        long_enough[indices[i]] = distinct == FEWEST_WORDS


@kernel
def _band(signatures: Bytes, candidates: Hashes, first: int, width: int) -> Hashes:
    """For each candidate: a hash of some of its signature, then its number, packed to be sorted."""
    band = np.empty(candidates.size, np.uint64)
    for i in range(candidates.size):
        key = np.uint64(0)
        for byte in signatures[candidates[i], first : first + width]:
            key = key * np.uint64(257) + np.uint64(byte)
        band[i] = _scramble(key) << _ROW_BITS | candidates[i]
    return band


@kernel
def _root(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _roots(parents: Ints) -> Ints:
    return np.array([_root(parents, row) for row in range(parents.size)])


@kernel
def _unite(parents: Ints, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel
def _join(parents: Ints, pairs: Ints) -> None:
    for i in range(len(pairs)):
        _unite(parents, pairs[i, 0], pairs[i, 1])


@kernel
def _join_alike(band: Hashes, signatures: Bytes, similarity: float, parents: Ints) -> Hashes:
    """Join the neighbours in a bucket that are surely alike, and return the doubtful pairs."""
    doubtful, size = np.empty(_NEIGHBOURS * band.size, np.uint64), 0
    low = (np.uint64(1) << _ROW_BITS) - np.uint64(1)
    for i in range(band.size):
        for j in range(i - 1, max(i - 1 - _NEIGHBOURS, -1), -1):
            if band[i] >> _ROW_BITS != band[j] >> _ROW_BITS:
                break
            one, other = int(np.int64(band[i] & low)), int(np.int64(band[j] & low))
            if _root(parents, one) != _root(parents, other):
                agreeing = 0
                for k in range(_HASHES):
                    agreeing += signatures[one, k] == signatures[other, k]
                if agreeing >= (similarity + _DOUBT) * _HASHES:
                    _unite(parents, one, other)
                elif agreeing >= (similarity - _DOUBT) * _HASHES:
                    doubtful[size] = one << 32 | other
                    size += 1
    return doubtful[:size]


@kernel
def _overlaps(keys: Hashes, offsets: Ints, pairs: Ints) -> Floats:
    """The Jaccard similarity of each pair of lists of keys, taken as sets."""
    similarities = np.empty(len(pairs))
    for i in range(len(pairs)):
        sizes = offsets[pairs[i] + 1] - offsets[pairs[i]]
        capacity = 2 << int(np.log2(2 * sizes.sum()))
        table, owners = np.empty(capacity, np.uint64), np.zeros(capacity, np.uint8)
        for side in range(2):
            for key in keys[offsets[pairs[i, side]] : offsets[pairs[i, side] + 1]]:
                slot = np.int64(_scramble(key) >> np.uint64(1)) & (capacity - 1)
                while owners[slot] and table[slot] != key:
                    slot = (slot + 1) & (capacity - 1)
                table[slot] = key
                owners[slot] |= 1 << side
        similarities[i] = np.count_nonzero(owners == 3) / np.count_nonzero(owners)
    return similarities
