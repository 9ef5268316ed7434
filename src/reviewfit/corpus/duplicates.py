"""Copies of a review: exact ones by key, near ones by MinHash on their sets of words."""

from collections.abc import Sequence

import numpy as np

from reviewfit.arrays import Bytes, Hashes, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.corpus.minhash import HASHES, INDEX_BITS, bands, sign, sorted_band
from reviewfit.corpus.wordsets import WordLists, WordSets

FEWEST_WORDS = 10  # with fewer distinct words, a review matches only exactly
_DOUBT = 0.16  # an estimate this near the threshold (four standard errors) is checked exactly
_NEIGHBOURS = 4  # in a bucket, a review is compared with this many before it
_PAIRS_KEPT = 1 << 22  # doubtful pairs that may wait for their words, at eight bytes each
_AHEAD = 16  # entries of a band between asking for a signature and reading it


def find_copies(
    keys: Hashes, rows: Ints, shards: Sequence[WordLists], similarity: float | None
) -> Ints:
    """For each of `rows`, the number of its family of copies, whatever the order of the rows.

    Equal keys are exact copies. Unless `similarity` is None, two reviews whose sets of words have
    at least that Jaccard similarity are copies too, and so are copies of copies. The shards are
    passed over in order, at most twice.
    """
    firsts, text_of = np.unique(keys[rows], return_index=True, return_inverse=True)[1:]
    if similarity is None:
        return text_of
    return _near_copies(rows[firsts], shards, similarity)[text_of]


def merge_groupings(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits no group of either."""
    parents = np.arange(first.size)
    for grouping in (first, second):
        _, heads, member_of = np.unique(grouping, return_index=True, return_inverse=True)
        _join(parents, np.stack([np.arange(first.size), heads[member_of]], 1))
    return _roots(parents)


def _near_copies(rows: Ints, shards: Sequence[WordLists], similarity: float) -> Ints:
    """Signatures settle most pairs. The others wait until their reviews' words are gathered.

    Form letters have too many such pairs to keep, so a band whose pairs do not fit is searched
    again. It then yields no new ones, as families only grow.
    """
    signatures, sizes = sign(shards, rows)
    candidates, parents = np.flatnonzero(sizes >= FEWEST_WORDS), np.arange(rows.size)
    scratch = np.empty((_NEIGHBOURS * candidates.size, 2), np.int32)

    def search(places: Ints) -> Ints:
        """A band's doubtful pairs, which the next search overwrites."""
        band = sorted_band(signatures, candidates, places)
        return scratch[: _join_alike(band, signatures, similarity, parents, scratch)]

    in_doubt, room = np.zeros(rows.size, bool), _PAIRS_KEPT
    waiting: list[tuple[Ints, Ints | None]] = []
    for places in bands(similarity):
        pairs = search(places)
        in_doubt[pairs] = True
        room -= len(pairs)
        waiting.append((places, pairs.copy() if room >= 0 else None))
    if in_doubt.any():
        sets = WordSets.gather(shards, rows, sizes, in_doubt)
        for places, kept in waiting:
            pairs = search(places) if kept is None else kept
            _join(parents, pairs[sets.alike(pairs, similarity)])
    return _roots(parents)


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
        _unite(parents, int(np.int64(pairs[i, 0])), int(np.int64(pairs[i, 1])))


@kernel
def _join_alike(
    band: Hashes, signatures: Bytes, similarity: float, parents: Ints, doubtful: Ints
) -> int:
    """Join the neighbours in a bucket that are surely alike. List the doubtful, and count them."""
    size, low = 0, (np.uint64(1) << INDEX_BITS) - np.uint64(1)
    for i in range(band.size):
        ahead = i + _AHEAD
        if ahead < band.size and band[ahead] ^ band[ahead - 1] <= low:
            for entry in (band[ahead - 1], band[ahead]):
                for byte in (0, HASHES // 2, HASHES - 1):  # it may lie in three lines of the cache
                    prefetch(signatures, np.int64(entry & low) * HASHES + byte)
        for j in range(i - 1, max(i - 1 - _NEIGHBOURS, -1), -1):
            if band[i] ^ band[j] > low:  # another bucket
                break
            agreeing = _agreeing(signatures, band[i] & low, band[j] & low)
            one, other = int(np.int64(band[i] & low)), int(np.int64(band[j] & low))
            if agreeing >= (similarity + _DOUBT) * HASHES:
                _unite(parents, one, other)
            elif agreeing >= (similarity - _DOUBT) * HASHES:
                doubtful[size, 0], doubtful[size, 1] = one, other
                size += _root(parents, one) != _root(parents, other)
    return size


@inlined
def _agreeing(signatures: Bytes, one: np.uint64, other: np.uint64) -> np.uint8:
    count = np.uint8(0)  # a byte, so that the compiler compares many at once
    for k in range(HASHES):
        count = np.uint8(count + np.uint8(signatures[one, k] == signatures[other, k]))
    return count
