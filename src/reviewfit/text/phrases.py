"""Two-word collocations, by Dunning's likelihood ratio."""

import numpy as np

from reviewfit.arrays import Floats, Ints

_PAIRS_AT_ONCE = 1 << 14


def information(both: Floats, first: Floats, second: Floats | float, total: float) -> Floats:
    """Σ O ln(O/E) of 2x2 tables, given by one cell, its two margins and the total.

    The cells are added in pairs, so that mirrored tables score exactly the same.
    """

    def cell(seen: Floats, row: Floats, column: Floats | float) -> Floats:
        ratio = np.divide(seen * total, row * column, out=np.ones_like(seen), where=seen > 0)
        return np.asarray(seen * np.log(ratio))

    rest = total - first
    present = cell(both, first, second) + cell(first - both, first, total - second)
    absent = cell(second - both, rest, second) + cell(rest - second + both, rest, total - second)
    return np.asarray(present + absent)


def margins_of(pairs: Ints, uses: Ints, words: int) -> Floats:
    """How often each word is the first of these bigrams, and how often the second."""
    return np.array([np.bincount(own, uses, words) for own in pairs.T], np.float64)


def likelihood_ratio(pairs: Ints, uses: Ints, margins: Floats) -> Floats:
    """G² of each bigram's table (first word is a) x (second word is b), over all uses of bigrams.

    The `margins` are those of all bigrams. It is 0 for a pair seen no more often than chance.
    """
    both, total = uses.astype(np.float64), float(margins[0].sum())
    for start in range(0, both.size, _PAIRS_AT_ONCE):  # in pieces that stay in the cache
        some = slice(start, start + _PAIRS_AT_ONCE)
        first, second = margins[0][pairs[some, 0]], margins[1][pairs[some, 1]]
        likely = both[some] * total > first * second
        both[some] = 2 * information(both[some], first, second, total) * likely
    return both


def highest(values: Floats, count: int) -> Ints:
    """The indices of the `count` highest values above 0. Equal ones keep their order."""
    floor = np.partition(values, -count)[-count] if values.size > count else 0.0
    contenders = np.flatnonzero((values >= floor) & (values > 0))
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]
