"""Summary statistics of a corpus's vocabulary, for the report."""

from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from reviewfit.arrays import Bools, Strings
from reviewfit.config.specs import VocabSpec
from reviewfit.features.selection import find_collocations
from reviewfit.features.vocabulary import TrainingTerms, Vocabulary, concatenate
from reviewfit.record import Record
from reviewfit.text.lexicon import spell
from reviewfit.text.word_table import is_derived

_TERMS_SHOWN = 40
_MIN_FAMILIES = 3
Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class VocabularyProfile(Record):
    """The summary of a vocabulary. Its fields are keys in profiles/*.json."""

    stopwords: str
    stem: str
    order: int
    distinct: list[int]  # the number of distinct n-grams, for each n
    rare_share: float  # the share of words that occur in only one or two reviews
    words: list[tuple[str, int]]  # the most frequent, with their document frequencies
    bigrams: list[tuple[str, int]]
    collocations: list[tuple[str, float]]  # with their likelihood ratios


def describe(terms: TrainingTerms, spellings: Strings, spec: VocabSpec) -> VocabularyProfile:
    chunks = iter(terms.chunks())
    words = next(chunks)
    if spec.subwords or spec.negation or spec.ending:
        words = words.filter(~is_derived(spellings)[words.terms[:, 0]])
    distinct, bigrams = np.zeros(spec.order + 1, int), []
    for chunk in chain([words], chunks):
        distinct += np.bincount(chunk.lengths, minlength=spec.order + 1)
        bigrams.append(_most_frequent(chunk.filter(chunk.lengths == 2)))

    def spelled(shown: Vocabulary, values: list[Number]) -> list[tuple[str, Number]]:
        return list(zip(spell(spellings, shown.terms).to_pylist(), values, strict=True))

    top_words, top_bigrams = _most_frequent(words), _most_frequent(concatenate(bigrams))
    collocations = []
    if spec.order > 1:
        phrases, ratios = find_collocations(terms, _TERMS_SHOWN, _is_in_enough_families)
        collocations = spelled(phrases, ratios.tolist())
    return VocabularyProfile(
        stopwords=spec.stopwords,
        stem=spec.stem,
        order=spec.order,
        distinct=distinct[1:].tolist(),
        rare_share=float((words.document_frequency <= 2).sum() / max(words.uses.size, 1)),
        words=spelled(top_words, top_words.document_frequency.tolist()),
        bigrams=spelled(top_bigrams, top_bigrams.document_frequency.tolist()),
        collocations=collocations,
    )


def _most_frequent(terms: Vocabulary) -> Vocabulary:
    reviews = terms.document_frequency * _is_in_enough_families(terms)
    return terms.take(terms.top_indices(reviews * 1.0, _TERMS_SHOWN))


def _is_in_enough_families(terms: Vocabulary) -> Bools:
    """Return False for each term that is frequent only because one or two reviews were copied."""
    return np.asarray(terms.families >= np.minimum(terms.document_frequency, _MIN_FAMILIES))
