"""Find two-word collocations by Dunning's likelihood ratio."""

from collections.abc import Callable, Iterator

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import Vocabulary, concatenate

_PAIRS_AT_ONCE = 1 << 14  # few enough to stay in the processor's cache


def find_collocations(
    terms: TrainingTerms, count: int, is_allowed: Callable[[Vocabulary], Bools]
) -> tuple[Vocabulary, Floats]:
    """Return the `count` best allowed bigrams in code-point order, and their likelihood ratios."""

    def bigram_chunks() -> Iterator[Vocabulary]:
        return (chunk.filter(chunk.lengths == 2) for chunk in terms.chunks())

    margins = np.zeros((2, terms.n_words))
    for chunk in bigram_chunks():
        margins += bigram_margins(chunk.terms[:, :2], chunk.uses, terms.n_words)

    def ratios(bigrams: Vocabulary) -> Floats:
        return likelihood_ratio(bigrams.terms[:, :2], bigrams.uses, margins)

    def select_best(bigrams: Vocabulary) -> Vocabulary:
        allowed = bigrams.filter(is_allowed(bigrams))
        return allowed.take(np.sort(top_indices(ratios(allowed), count)))

    best = select_best(concatenate([select_best(chunk) for chunk in bigram_chunks()]))
    return best, ratios(best)


def bigram_margins(pairs: Ints, uses: Ints, n_words: int) -> Floats:
    """Return how often each word comes first (row 0) and second (row 1) in these bigrams."""
    return np.array([np.bincount(words, uses, n_words) for words in pairs.T], np.float64)


def likelihood_ratio(pairs: Ints, uses: Ints, margins: Floats) -> Floats:
    """Return G² of each bigram (a, b), or 0 if it is no more frequent than expected by chance.

    Its table is (first word is a) x (second word is b). `margins` must cover all bigrams.
    """
    ratios, total = np.empty(uses.size), float(margins[0].sum())
    for start in range(0, uses.size, _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        both = uses[block].astype(np.float64)
        first, second = margins[0][pairs[block, 0]], margins[1][pairs[block, 1]]
        above_chance = both * total > first * second
        ratios[block] = 2 * information(both, first, second, total) * above_chance
    return ratios


def information(both: Floats, first: Floats, second: Floats | float, total: float) -> Floats:
    """Return Σ O ln(O/E) of 2x2 tables, each given by one cell, its two margins and the total.

    The cells are added in pairs, so that mirrored tables get exactly the same result.
    """

    def cell(count: Floats, row: Floats, column: Floats | float) -> Floats:
        ratio = np.divide(count * total, row * column, out=np.ones_like(count), where=count > 0)
        return np.asarray(count * np.log(ratio))

    rest = total - first
    present = cell(both, first, second) + cell(first - both, first, total - second)
    absent = cell(second - both, rest, second) + cell(rest - second + both, rest, total - second)
    return np.asarray(present + absent)


def top_indices(values: Floats, count: int) -> Ints:
    """Return the indices of the `count` highest positive values. Ties keep their order."""
    cutoff = np.partition(values, -count)[-count] if values.size > count else 0.0
    candidates = np.flatnonzero((values >= cutoff) & (values > 0))
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
