"""Find copies of reviews: exact ones by their keys, near ones by MinHash on their word sets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Bytes, Hashes, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.store import unpack_lists
from reviewfit.text.tokens import NUMBER, TokenShard

_MIN_WORDS = 10  # a review with fewer distinct words can only be an exact copy
_HASHES = 128  # in a signature
_INDEX_BITS = np.uint64(30)  # a band entry has a review's index in these bits, and its bucket above
_CROWDED_BELOW = 0.7  # a similarity; copies_simulation.py measures the recall on either side of it
_MARGIN = 0.16  # an estimate this near the threshold (four standard errors) is checked exactly
_NEIGHBOURS = 4  # a review is compared with this many reviews before it in its bucket
_MAX_STORED_PAIRS = 1 << 22  # uncertain pairs waiting for the exact check, at eight bytes each
_PREFETCH_DISTANCE = 16  # in band entries


class BatchSets(NamedTuple):
    """The distinct words of some reviews of one batch, as numbers in their shard's dictionary."""

    shard: int
    indices: Ints  # the reviews' positions in the requested rows
    words: Ints
    offsets: Ints


def read_word_sets(shards: Sequence[TokenShard], rows: Ints) -> Iterator[BatchSets]:
    """Yield the word sets of `rows`, batch by batch. Rows are numbered across all shards."""
    order = np.argsort(rows).astype(np.int32)
    ascending, first = rows[order], 0
    for number, shard in enumerate(shards):
        seen = np.zeros(shard.keys.size, bool)
        for batch in shard.tokens:
            bounds = np.array([first, first + len(batch)], rows.dtype)
            start, stop = np.searchsorted(ascending, bounds)
            if start < stop:
                batch_rows = ascending[start:stop] - first
                sets = _distinct_words(*unpack_lists(batch["tokens"]), batch_rows, seen)
                yield BatchSets(number, order[start:stop], *sets)
            first += len(batch)


def _gather_sets(
    shards: Sequence[TokenShard], rows: Ints, sizes: Ints, needed: Bools
) -> tuple[Ints, Ints, int]:
    """Load the sets of the `needed` rows, whose `sizes` are known.

    Return their words, in one numbering for all shards, their bounds and the vocabulary's size.
    """
    keys = [shard.keys for shard in shards]
    vocabulary, numbers = np.unique(np.concatenate(keys), return_inverse=True)
    renumbered = np.split(numbers.astype(np.uint32), np.cumsum([*map(len, keys)]))
    words, starts = np.empty(sizes[needed].sum(), np.uint32), np.zeros(rows.size, np.int64)
    indices, filled = np.flatnonzero(needed), 0
    for sets in read_word_sets(shards, rows[indices]):
        words[filled : filled + sets.words.size] = renumbered[sets.shard][sets.words]
        starts[indices[sets.indices]] = filled + sets.offsets[:-1]
        filled += sets.words.size
    return words, np.column_stack([starts, starts + sizes]), vocabulary.size


@kernel
def _distinct_words(tokens: Ints, offsets: Ints, rows: Ints, seen: Bools) -> tuple[Ints, Ints]:
    """Return each row's distinct words, and offsets. `seen` is all False before and after."""
    words = np.empty(tokens.size, np.uint32)
    bounds, size = np.zeros(rows.size + 1, np.int64), np.uint64(0)
    for i in range(rows.size):
        for token in tokens[offsets[rows[i]] : offsets[rows[i] + 1]]:
            word = token & NUMBER
            words[size] = word  # a repeat is overwritten, which is faster than a branch
            size += np.uint64(not seen[word])
            seen[word] = True
        bounds[i + 1] = size
        for word in words[bounds[i] : bounds[i + 1]]:
            seen[word] = False
    return words[: bounds[-1]], bounds


@kernel
def _are_similar(words: Ints, bounds: Ints, pairs: Ints, similarity: float, seen: Bools) -> Bools:
    """Mark the pairs whose Jaccard similarity is at least `similarity`."""
    is_similar = np.empty(len(pairs), np.bool_)
    for i in range(len(pairs)):
        first = words[bounds[pairs[i, 0], 0] : bounds[pairs[i, 0], 1]]
        second = words[bounds[pairs[i, 1], 0] : bounds[pairs[i, 1], 1]]
        shared = 0
        for word in first:
            seen[word] = True
        for word in second:
            shared += seen[word]
        for word in first:
            seen[word] = False
        is_similar[i] = shared / (first.size + second.size - shared) >= similarity
    return is_similar


def find_copies(
    keys: Hashes, rows: Ints, shards: Sequence[TokenShard], similarity: float | None
) -> Ints:
    """Return the number of each row's family of copies. The order of the rows does not matter.

    Reviews with equal keys are exact copies. Unless `similarity` is None, reviews whose word sets
    have at least that Jaccard similarity are copies too, and so are copies of copies. The shards
    are read sequentially, at most twice.
    """
    firsts, text_of = np.unique(keys[rows], return_index=True, return_inverse=True)[1:]
    firsts, text_of = rows[firsts].astype(np.int32), text_of.astype(np.int32)
    return text_of if similarity is None else _near_copies(firsts, shards, similarity)[text_of]


def merge_groupings(first: Ints, second: Ints) -> Ints:
    """Return the finest grouping that splits no group of either argument."""
    parents = np.arange(first.size, dtype=np.int32)
    for grouping in (first, second):
        _, heads, member_of = np.unique(grouping, return_index=True, return_inverse=True)
        pairs = np.stack([np.arange(first.size), heads[member_of]], 1, dtype=np.int32)
        _union_pairs(parents, pairs)
    return _roots(parents)


def _near_copies(rows: Ints, shards: Sequence[TokenShard], similarity: float) -> Ints:
    """Return each row's family. Signatures decide most pairs, and word sets the uncertain ones.

    Texts made from a template give too many uncertain pairs to store, so a band whose pairs do not
    fit is searched again later. That search yields no new pairs, because families only grow.
    """
    signatures, sizes = _signatures(shards, rows)
    parents = np.arange(rows.size, dtype=np.int32)
    candidates = parents[sizes >= _MIN_WORDS]
    scratch = np.empty((_NEIGHBOURS * candidates.size, 2), np.int32)

    def search(positions: Ints) -> Ints:
        """Join a band's clear copies. Return its uncertain pairs, valid until the next search."""
        band = _band_entries(signatures, candidates, positions)
        band.sort()
        return scratch[: _join_similar(band, signatures, similarity, parents, scratch)]

    is_uncertain, room = np.zeros(rows.size, bool), _MAX_STORED_PAIRS
    pending: list[tuple[Ints, Ints | None]] = []
    for positions in _bands(similarity):
        pairs = search(positions)
        is_uncertain[pairs] = True
        room -= len(pairs)
        pending.append((positions, pairs.copy() if room >= 0 else None))
    if is_uncertain.any():
        words, bounds, vocabulary_size = _gather_sets(shards, rows, sizes, is_uncertain)
        seen = np.zeros(vocabulary_size, bool)
        for positions, stored in pending:
            pairs = search(positions) if stored is None else stored
            _union_pairs(parents, pairs[_are_similar(words, bounds, pairs, similarity, seen)])
    return _roots(parents)


def _signatures(shards: Sequence[TokenShard], rows: Ints) -> tuple[Bytes, Ints]:
    """Return each row's MinHash signature and its number of distinct words."""
    signatures, sizes = np.zeros((rows.size, _HASHES), np.uint8), np.zeros(rows.size, np.int32)
    factors = np.random.default_rng(0).integers(1 << 32, size=_HASHES, dtype=np.uint32) | 1
    for sets in read_word_sets(shards, rows):
        keys = shards[sets.shard].keys
        _minhash(sets.words, sets.offsets, keys, factors, sets.indices, signatures)
        sizes[sets.indices] = np.diff(sets.offsets)
    return signatures, sizes


def _bands(similarity: float) -> Ints:
    """Return, for each band, the signature positions that must agree for a pair to share a bucket.

    The bands are the widest that put 98% of the pairs at the threshold into one bucket. With narrow
    bands, common words crowd the buckets, and two copies in a crowded bucket may not be compared.
    So low thresholds use each position twice, in bands with different positions.
    """
    width = max(r for r in range(1, 17) if (1 - similarity**r) ** (_HASHES // r) <= 0.02)
    positions = np.arange(_HASHES - _HASHES % width)
    runs, strides = positions.reshape(-1, width), positions.reshape(width, -1).T
    return np.concatenate([runs, strides]) if similarity < _CROWDED_BELOW else runs


@kernel
def _scramble(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@kernel
def _minhash(
    words: Ints, offsets: Ints, keys: Hashes, factors: Ints, indices: Ints, signatures: Bytes
) -> None:
    """Store one byte of each of a review's 128 minimum hashes as its signature."""
    hashes, minima = np.empty(words.size, np.uint32), np.empty(_HASHES, np.uint32)
    for i in range(words.size):  # a separate loop, so that cache misses overlap
        hashes[i] = _scramble(keys[words[i]]) | np.uint64(1)
    for i in range(indices.size):
        minima[:] = 0xFFFFFFFF
        for hashed in hashes[offsets[i] : offsets[i + 1]]:
            for k in range(_HASHES):
                minima[k] = min(minima[k], np.uint32(hashed * factors[k]))
        signature = signatures[indices[i]]
        for k in range(_HASHES):
            signature[k] = np.uint8(minima[k] >> 1)


@kernel
def _band_entries(signatures: Bytes, candidates: Ints, positions: Ints) -> Hashes:
    """Return an entry for each candidate: a hash of the band's positions, and then its index."""
    band = np.empty(candidates.size, np.uint64)
    for i in range(candidates.size):
        key, index = np.uint64(0), np.uint64(candidates[i])
        for position in positions:
            key = key * np.uint64(257) + np.uint64(signatures[index, np.uint64(position)])
        band[i] = _scramble(key) << _INDEX_BITS | index
    return band


@kernel
def _root(parents: Ints, row: int) -> int:
    """Return the row that represents this row's family. `parents` is a union-find forest."""
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _roots(parents: Ints) -> Ints:
    for row in range(parents.size):
        parents[row] = _root(parents, row)
    return parents


@kernel
def _union(parents: Ints, first: int, second: int) -> None:
    first, second = _root(parents, first), _root(parents, second)
    parents[max(first, second)] = min(first, second)


@kernel
def _union_pairs(parents: Ints, pairs: Ints) -> None:
    for i in range(len(pairs)):
        _union(parents, int(np.int64(pairs[i, 0])), int(np.int64(pairs[i, 1])))


@kernel
def _join_similar(
    band: Hashes, signatures: Bytes, similarity: float, parents: Ints, uncertain: Ints
) -> int:
    """Join the clearly similar neighbours in each bucket. List and count the uncertain pairs."""
    size, index_mask = 0, (np.uint64(1) << _INDEX_BITS) - np.uint64(1)
    for i in range(band.size):
        ahead = i + _PREFETCH_DISTANCE
        if ahead < band.size and band[ahead] ^ band[ahead - 1] <= index_mask:
            for entry in (band[ahead - 1], band[ahead]):
                for byte in (0, _HASHES // 2, _HASHES - 1):  # it can span three cache lines
                    prefetch(signatures, np.int64(entry & index_mask) * _HASHES + byte)
        for j in range(i - 1, max(i - 1 - _NEIGHBOURS, -1), -1):
            if band[i] ^ band[j] > index_mask:  # another bucket
                break
            matches = _count_matches(signatures, band[i] & index_mask, band[j] & index_mask)
            first, second = int(np.int64(band[i] & index_mask)), int(np.int64(band[j] & index_mask))
            if matches >= (similarity + _MARGIN) * _HASHES:
                _union(parents, first, second)
            elif matches >= (similarity - _MARGIN) * _HASHES:
                uncertain[size, 0], uncertain[size, 1] = first, second
                size += _root(parents, first) != _root(parents, second)
    return size


@inlined
def _count_matches(signatures: Bytes, first: np.uint64, second: np.uint64) -> np.uint8:
    count = np.uint8(0)  # a byte, so that the compiler compares many at once
    for k in range(_HASHES):
        count = np.uint8(count + np.uint8(signatures[first, k] == signatures[second, k]))
    return count
