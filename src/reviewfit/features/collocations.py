"""The strongest collocations among the bigrams of a vocabulary's parts."""

from collections.abc import Callable, Iterator

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import Vocabulary, merged
from reviewfit.text.phrases import highest, likelihood_ratio, margins_of


def collocations(
    terms: TrainingTerms, count: int, passes: Callable[[Vocabulary], Bools] | None = None
) -> tuple[Vocabulary, Floats]:
    """The `count` best bigrams that `passes` allows, in code-point order, with their ratios."""

    def bigrams() -> Iterator[Vocabulary]:
        return (part.take(np.flatnonzero(part.lengths == 2)) for part in terms.parts())

    margins = np.zeros((2, terms.n_words))
    for part in bigrams():
        margins += margins_of(part.terms[:, :2], part.uses, terms.n_words)

    def ratios(some: Vocabulary) -> Floats:
        return likelihood_ratio(some.terms[:, :2], some.uses, margins)

    def best(some: Vocabulary) -> Vocabulary:
        allowed = some.take(np.flatnonzero(passes(some))) if passes else some
        return allowed.take(np.sort(highest(ratios(allowed), count)))

    found = best(merged(map(best, bigrams())))
    return found, ratios(found)
