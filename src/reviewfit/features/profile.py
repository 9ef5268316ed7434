"""What a vocabulary says about its corpus."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.config.specs import VocabSpec
from reviewfit.features.collocations import collocations
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import Vocabulary, merged
from reviewfit.record import Record
from reviewfit.text.lexicon import spell
from reviewfit.text.phrases import highest
from reviewfit.text.word_table import is_derived

SHOWN = 40
_FEWEST_FAMILIES = 3
Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class VocabularyProfile(Record):
    """profiles/*.json holds it, so its keys stay."""

    stopwords: str
    stem: str
    order: int
    distinct: list[int]  # n-grams, for each n
    rare_share: float  # of the words, those in only one or two reviews
    words: list[tuple[str, int]]  # the most frequent, with their document frequencies
    bigrams: list[tuple[str, int]]
    collocations: list[tuple[str, float]]  # with their likelihood ratios


def describe(
    terms: TrainingTerms, spellings: pa.LargeStringArray, spec: VocabSpec
) -> VocabularyProfile:
    parts = iter(terms.parts())
    words = next(parts)
    if spec.subwords or spec.negation or spec.ending:
        words = words.take(np.flatnonzero(~is_derived(spellings)[words.terms[:, 0]]))
    distinct, bigrams = np.bincount(words.lengths, minlength=spec.order + 1), []
    for part in parts:
        distinct += np.bincount(part.lengths, minlength=spec.order + 1)
        bigrams.append(_most_frequent(part.take(np.flatnonzero(part.lengths == 2))))

    def listed(some: Vocabulary, values: list[Number]) -> list[tuple[str, Number]]:
        """From the highest value down."""
        spelled = zip(spell(spellings, some.terms).to_pylist(), values, strict=True)
        return sorted(spelled, key=lambda pair: -pair[1])

    def most_frequent(some: Vocabulary) -> list[tuple[str, int]]:
        return listed(best := _most_frequent(some), best.document_frequency.tolist())

    def strongest() -> list[tuple[str, float]]:
        pairs, ratios = collocations(terms, SHOWN, _stands_without_copies)
        return listed(pairs, ratios.tolist())

    return VocabularyProfile(
        stopwords=spec.stopwords,
        stem=spec.stem,
        order=spec.order,
        distinct=distinct[1:].tolist(),
        rare_share=float((words.document_frequency <= 2).sum() / max(words.uses.size, 1)),
        words=most_frequent(words),
        bigrams=most_frequent(merged(bigrams)) if bigrams else [],
        collocations=strongest() if bigrams else [],
    )


def _most_frequent(some: Vocabulary) -> Vocabulary:
    reviews = some.document_frequency * _stands_without_copies(some)
    return some.take(np.sort(highest(reviews * 1.0, SHOWN)))


def _stands_without_copies(some: Vocabulary) -> Bools:
    """False for a term that is frequent only because one or two reviews were repeated."""
    return np.asarray(some.families >= np.minimum(some.document_frequency, _FEWEST_FAMILIES))
