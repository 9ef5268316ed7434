import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse.csgraph import connected_components

from reviewfit.corpus import duplicates
from reviewfit.corpus.duplicates import find_copies, merge_groupings
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TokenShard, tokenize


class Stream:
    """Batches that can only be passed over, and a count of the passes."""

    def __init__(self, batch):
        self._batch, self.passes = batch, 0

    def __iter__(self):
        self.passes += 1
        return (self._batch.slice(first, 70) for first in range(0, len(self._batch), 70))


def sharded(texts):
    """The texts' keys and two shards, each with a dictionary of its own."""
    shards, keys = [], []
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        dictionary = Dictionary()
        batch = tokenize(pa.array(half, pa.large_string()), dictionary)
        shards.append(TokenShard(Stream(batch), dictionary.words, dictionary.keys))
        keys.append(batch["key"].to_numpy())
    return np.concatenate(keys), shards


def families(texts, similarity=0.7):
    """The sets of texts that are copies."""
    keys, shards = sharded(texts)
    return as_sets(texts, find_copies(keys, np.arange(len(texts)), shards, similarity))


def as_sets(items, numbers):
    return {frozenset(np.array(items)[numbers == number]) for number in set(numbers)}


def edited(random, count):
    """Pairs of texts, the second with from none to half of its words replaced."""
    texts = []
    for _ in range(count):
        words = random.choice(9000, random.integers(12, 90), replace=False)
        changed = np.where(random.random(words.size) < random.random() / 2, words + 9000, words)
        texts += [" ".join(f"w{word}" for word in version) for version in (words, changed[::-1])]
    return [texts[place] for place in random.permutation(len(texts))]


@pytest.mark.parametrize("similarity", [0.5, 0.7, 0.9])
def test_families_are_those_of_exact_jaccard_similarity(similarity):
    texts = edited(np.random.default_rng(0), 200)
    sets = [set(text.split()) for text in texts]
    alike = np.array([[len(a & b) / len(a | b) >= similarity for b in sets] for a in sets])
    true, detected = as_sets(texts, connected_components(alike)[1]), families(texts, similarity)
    pairs = {family for family in true if len(family) > 1}
    assert len(pairs) > 20
    assert {family for family in detected if len(family) > 1} <= pairs  # nothing false
    assert len(pairs & detected) >= 0.98 * len(pairs)
    assert families(texts[::-1], similarity) == detected


def test_pairs_at_a_low_threshold_are_found_in_crowded_buckets():
    """All reviews have the same 18 words, and those of a pair share 26 of their 52."""
    texts = [
        " ".join(f"{owner}w{word}" for owner, size in parts for word in range(size))
        for row in range(2000)
        for parts in [(("all", 18), (f"pair{row // 2}", 8), (f"row{row}", 13))]
    ]
    keys, shards = sharded(texts)
    family = find_copies(keys, np.arange(len(texts)), shards, 0.5)
    assert (family[::2] == family[1::2]).mean() >= 0.98
    assert np.bincount(family).max() == 2


@pytest.mark.parametrize("room", [0, 100])
def test_doubtful_pairs_that_are_not_kept_are_found_again(monkeypatch, room):
    texts = edited(np.random.default_rng(0), 200)
    expected = families(texts)
    monkeypatch.setattr(duplicates, "_MAX_STORED_PAIRS", room)
    assert families(texts) == expected


def test_rows_that_are_left_out_join_no_families():
    texts = [" ".join(f"w{word}" for word in range(first, first + 20)) for first in (0, 3, 6, 99)]
    keys, shards = sharded(texts)
    assert len(set(find_copies(keys, np.arange(4), shards, 0.7))) == 2
    assert len(set(find_copies(keys, np.array([0, 2, 3]), shards, 0.7))) == 3


@pytest.mark.parametrize(
    ("shift", "similarity", "passes"), [(3, None, 0), (50, 0.7, 1), (3, 0.7, 2)]
)
def test_tokens_are_passed_over_only_as_often_as_needed(shift, similarity, passes):
    keys, shards = sharded([" ".join(f"w{n + word}" for word in range(20)) for n in (0, shift)])
    find_copies(keys, np.arange(2), shards, similarity)
    assert [shard.tokens.passes for shard in shards] == [passes, passes]


def test_short_reviews_match_only_exactly():
    nine, ten = "a b c d e f g h i", "k l m n o p q r s t"
    texts = [nine, nine + " a", nine.upper() + "!", ten, ten + " k"]
    assert families(texts) == {
        frozenset(family) for family in (texts[0:3:2], texts[1:2], texts[3:])
    }
    assert len(families(texts, None)) == 4


def test_groupings_merge_through_chains():
    merged = merge_groupings(np.array([0, 0, 1, 1, 2]), np.array([5, 6, 6, 7, 8]))
    assert as_sets(range(5), merged) == {frozenset({0, 1, 2, 3}), frozenset({4})}
