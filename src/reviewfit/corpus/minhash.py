"""MinHash signatures of sets of words, and the bands that bring like signatures together."""

from collections.abc import Sequence

import numpy as np

from reviewfit.arrays import Bytes, Hashes, Ints
from reviewfit.compiled import kernel
from reviewfit.corpus.wordsets import WordLists, pass_over

HASHES = 128
INDEX_BITS = np.uint64(30)  # of an entry in a sorted band; the bits above them are its bucket
_CROWDED_BELOW = 0.7  # copies_simulation.py measures what is found on either side of it


def sign(shards: Sequence[WordLists], rows: Ints) -> tuple[Bytes, Ints]:
    """In one pass, each row's signature and its number of distinct words."""
    signatures, sizes = np.zeros((rows.size, HASHES), np.uint8), np.zeros(rows.size, np.int32)
    factors = np.random.default_rng(0).integers(1 << 32, size=HASHES, dtype=np.uint32) | 1
    for sets in pass_over(shards, rows):
        keys = shards[sets.shard].keys
        _minhash(sets.words, sets.offsets, keys, factors, sets.indices, signatures)
        sizes[sets.indices] = np.diff(sets.offsets)
    return signatures, sizes


def bands(similarity: float) -> Ints:
    """A row for each band: the places in a signature that must agree for a pair to meet.

    Bands are the widest that bring 98% of the pairs at the threshold into one bucket. Common words
    crowd the buckets of narrow bands, and two copies in a crowd may not be compared. So low
    thresholds use each place again, in a band with other places.
    """
    width = max(r for r in range(1, 17) if (1 - similarity**r) ** (HASHES // r) <= 0.02)
    places = np.arange(HASHES - HASHES % width)
    runs, strides = places.reshape(-1, width), places.reshape(width, -1).T
    return np.concatenate([runs, strides]) if similarity < _CROWDED_BELOW else runs


def sorted_band(signatures: Bytes, candidates: Ints, places: Ints) -> Hashes:
    """The candidates' indices, each under a hash of those places of its signature, in order."""
    band = _band(signatures, candidates, places)
    band.sort()
    return band


@kernel
def _scramble(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@kernel
def _minhash(
    words: Ints, offsets: Ints, keys: Hashes, factors: Ints, indices: Ints, signatures: Bytes
) -> None:
    """One byte of each of 128 least hashes of a review's words."""
    hashes, least = np.empty(words.size, np.uint32), np.empty(HASHES, np.uint32)
    for i in range(words.size):  # in a loop of its own, so that the misses of the cache overlap
        hashes[i] = _scramble(keys[words[i]]) | np.uint64(1)
    for i in range(indices.size):
        least[:] = 0xFFFFFFFF
        for hashed in hashes[offsets[i] : offsets[i + 1]]:
            for k in range(HASHES):
                least[k] = min(least[k], np.uint32(hashed * factors[k]))
        signature = signatures[indices[i]]
        for k in range(HASHES):
            signature[k] = np.uint8(least[k] >> 1)


@kernel
def _band(signatures: Bytes, candidates: Ints, places: Ints) -> Hashes:
    band = np.empty(candidates.size, np.uint64)
    for i in range(candidates.size):
        key, index = np.uint64(0), np.uint64(candidates[i])
        for place in places:
            key = key * np.uint64(257) + np.uint64(signatures[index, np.uint64(place)])
        band[i] = _scramble(key) << INDEX_BITS | index
    return band
