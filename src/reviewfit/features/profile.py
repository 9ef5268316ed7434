"""What a vocabulary says about its corpus."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Ints
from reviewfit.config.specs import VocabSpec
from reviewfit.features.vocabulary import Vocabulary
from reviewfit.record import Record
from reviewfit.text.lexicon import spell
from reviewfit.text.phrases import best_phrases, likelihood_ratio
from reviewfit.text.word_table import is_derived

SHOWN = 40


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
    vocabulary: Vocabulary, spellings: pa.LargeStringArray, spec: VocabSpec
) -> VocabularyProfile:
    df, lengths = vocabulary.document_frequency, vocabulary.lengths
    by_length = [np.flatnonzero(lengths == n + 1) for n in range(spec.order)]
    if spec.subwords or spec.negation or spec.ending:
        by_length[0] = by_length[0][~is_derived(spellings)[vocabulary.terms[by_length[0], 0]]]

    def spelled(indices: Ints) -> list[str]:
        return list(spell(spellings, vocabulary.terms[indices]).to_pylist())

    def most_frequent(indices: Ints) -> list[tuple[str, int]]:
        if indices.size > SHOWN:
            indices = indices[df[indices] >= np.partition(df[indices], -SHOWN)[-SHOWN]]
        best = indices[np.argsort(-df[indices].astype(np.int64), kind="stable")[:SHOWN]]
        return list(zip(spelled(best), df[best].tolist(), strict=True))

    bigrams, collocations = [], []
    if spec.order > 1:
        pairs = by_length[1]
        ratios = likelihood_ratio(vocabulary.terms[pairs, :2], vocabulary.uses[pairs])
        best = best_phrases(ratios, SHOWN)
        bigrams = most_frequent(pairs)
        collocations = list(zip(spelled(pairs[best]), ratios[best].tolist(), strict=True))
    return VocabularyProfile(
        stopwords=spec.stopwords,
        stem=spec.stem,
        order=spec.order,
        distinct=[indices.size for indices in by_length],
        rare_share=float((df[by_length[0]] <= 2).sum() / max(by_length[0].size, 1)),
        words=most_frequent(by_length[0]),
        bigrams=bigrams,
        collocations=collocations,
    )
