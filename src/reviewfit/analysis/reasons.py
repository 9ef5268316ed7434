"""The sentences of reviews, each scored alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.model.base import Model
from reviewfit.text.sentences import sentences_of


@dataclass(frozen=True)
class ScoredSentences:
    """Those with a known term. A text of `term:count` pairs has none."""

    sentences: pa.LargeStringArray
    owner: Ints  # the number of each one's text
    scores: Floats
    texts: int

    @classmethod
    def of(cls, model: Model, texts: pa.LargeStringArray, counted: Bools) -> Self:
        by_text = [
            [] if pairs else sentences_of(text)
            for text, pairs in zip(texts.to_pylist(), counted.tolist(), strict=True)
        ]
        sentences = pa.array([one for own in by_text for one in own], pa.large_string())
        owner = np.repeat(np.arange(len(texts)), list(map(len, by_text)))
        found = model.assess(sentences)
        known = found.known_uses > 0
        return cls(sentences.filter(known), owner[known], found.scores[known], len(texts))

    def most_negative(self) -> pa.StringArray:
        """Of each text, or else an empty string."""
        ordered = np.lexsort((self.scores, self.owner))
        rows, firsts = np.unique(self.owner[ordered], return_index=True)
        lowest = np.full(self.texts, -1)
        lowest[rows] = ordered[firsts]
        chosen = self.sentences.take(pa.array(lowest, mask=lowest < 0))
        return chosen.fill_null("").cast(pa.string())
