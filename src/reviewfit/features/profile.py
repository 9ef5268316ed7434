"""What a vocabulary says about its corpus."""

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Ints
from reviewfit.features.vocabulary import Vocabulary
from reviewfit.files import Json
from reviewfit.text.lexicon import spell
from reviewfit.text.phrases import best_phrases, likelihood_ratio

SHOWN = 40


def describe(vocabulary: Vocabulary, spellings: pa.LargeStringArray) -> Json:
    """Distinct and most frequent n-grams for each n, the rare words' share, and collocations."""
    df, lengths = vocabulary.document_frequency, vocabulary.lengths
    by_length = [np.flatnonzero(lengths == n + 1) for n in range(vocabulary.terms.shape[1])]

    def listed(indices: Ints, values: list[float]) -> list[tuple[str, float]]:
        terms = spell(spellings, vocabulary.terms[indices]).to_pylist()
        return list(zip(terms, values, strict=True))

    def most_frequent(indices: Ints) -> list[tuple[str, float]]:
        if indices.size > SHOWN:
            indices = indices[df[indices] >= np.partition(df[indices], -SHOWN)[-SHOWN]]
        best = indices[np.argsort(-df[indices].astype(np.int64), kind="stable")[:SHOWN]]
        return listed(best, df[best].tolist())

    description: Json = {
        "distinct": [indices.size for indices in by_length],
        "rare_share": float((df[by_length[0]] <= 2).sum() / max(by_length[0].size, 1)),
        "words": most_frequent(by_length[0]),
    }
    if len(by_length) > 1:
        pairs = by_length[1]
        ratios = likelihood_ratio(vocabulary.terms[pairs, :2], vocabulary.uses[pairs])
        best = best_phrases(ratios, SHOWN)
        description["bigrams"] = most_frequent(pairs)
        description["collocations"] = listed(pairs[best], ratios[best].tolist())
    return description
