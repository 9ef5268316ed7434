"""Two-word collocations, by Dunning's likelihood ratio."""

import numpy as np

from reviewfit.arrays import Floats, Ints


def likelihood_ratio(pairs: Ints, uses: Ints) -> Floats:
    """G² of each bigram's table (first word is a) x (second word is b), over all uses of bigrams.

    It is 0 for a pair that is seen no more often than chance.
    """
    both = uses.astype(np.float64)
    total = both.sum()
    first, second = (np.bincount(words, both)[words] for words in pairs.T)

    def cell(seen: Floats, row: Floats, column: Floats) -> Floats:
        ratio = np.divide(seen * total, row * column, out=np.ones_like(seen), where=seen > 0)
        return np.asarray(seen * np.log(ratio))

    same = cell(both, first, second) + cell(
        total - first - second + both, total - first, total - second
    )
    mixed = cell(first - both, first, total - second) + cell(second - both, total - first, second)
    return np.where(both * total > first * second, 2 * (same + mixed), 0.0)


def best_phrases(pairs: Ints, uses: Ints, count: int) -> tuple[Ints, Floats]:
    """The places and ratios of the `count` best pairs. Equal ratios keep the pairs' order."""
    ratios = likelihood_ratio(pairs, uses)
    floor = np.partition(ratios, -count)[-count] if ratios.size > count else 0.0
    contenders = np.flatnonzero((ratios >= floor) & (ratios > 0))
    best = contenders[np.argsort(-ratios[contenders], kind="stable")[:count]]
    return best, ratios[best]
