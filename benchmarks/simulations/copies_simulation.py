"""Measure the recall of the search for near copies.

usage: python benchmarks/simulations/copies_simulation.py [SIMILARITY ...]

Pairs exactly at the threshold are planted among a million synthetic reviews. Words follow a
Zipf-Mandelbrot law in which the commonest word is 5% of the text. Lengths are log-normal.
"""

import math
import sys
import time

import numpy as np
import pyarrow as pa

from reviewfit.corpus.duplicates import find_copies
from reviewfit.store import ragged
from reviewfit.text.tokens import TokenShard

VOCABULARY, BATCH = 200_000, 10_000
SHARES = np.cumsum((np.arange(VOCABULARY) + 2.7) ** -1.1)


def _reviews(random, count, median):
    """Return the concatenated words of `count` reviews, and each review's offset."""
    offsets = np.r_[0, np.cumsum(random.lognormal(np.log(median), 0.8, count).astype(int))]
    words = np.searchsorted(SHARES, random.random(offsets[-1]) * SHARES[-1])
    return words.astype(np.uint32), offsets


def _pairs(random, count, median, similarity):
    """Return pairs of reviews that share the start of a text, and each take half of the rest.

    The start contains most of the common words. The number of distinct words is rounded down to a
    multiple of 20, so that a similarity such as 0.55 is met exactly.
    """
    lists = []
    while len(lists) < 2 * count:
        words = np.array(list(dict.fromkeys(_reviews(random, 1, 1.5 * median)[0].tolist())))
        if size := words.size // 20 * 20:
            shared = math.ceil(round(similarity * size, 6))
            lists += [np.r_[words[:shared], words[shared + half : size : 2]] for half in (0, 1)]
    return np.concatenate(lists).astype(np.uint32), np.cumsum([0, *map(len, lists)])


def recall(similarities, median, reviews=1_000_000, pairs=20_000):
    """Yield each similarity, the share of the pairs that is found, and the CPU seconds taken."""
    random = np.random.default_rng(0)
    word_keys, keys = (
        random.integers(2**64, size=n, dtype=np.uint64) for n in (VOCABULARY, reviews)
    )
    others = [_reviews(random, BATCH, median) for _ in range((reviews - 2 * pairs) // BATCH)]
    for similarity in similarities:
        planted = _pairs(np.random.default_rng(1), pairs, median, similarity)
        batches = [pa.record_batch({"tokens": ragged(*lists)}) for lists in (planted, *others)]
        shard = TokenShard(batches, words=None, keys=word_keys)
        start = time.process_time()
        family = find_copies(keys, np.arange(reviews), [shard], similarity)
        is_found = family[0 : 2 * pairs : 2] == family[1 : 2 * pairs : 2]
        yield similarity, is_found.mean(), time.process_time() - start


if __name__ == "__main__":
    similarities = [float(word) for word in sys.argv[1:]] or [0.5, 0.6, 0.7, 0.75, 0.8, 0.9]
    for median in (30, 100, 200):
        for similarity, share, seconds in recall(similarities, median):
            print(f"median length {median}, similarity {similarity}: {share:.2%}, {seconds:.0f} s")
