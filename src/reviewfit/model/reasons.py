"""Each review's most negative sentence."""

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.model.base import Model
from reviewfit.text.sentences import sentences_of


def most_negative_sentences(
    model: Model, texts: pa.LargeStringArray, counted: Bools
) -> pa.StringArray:
    """The sentence that scores lowest when it is scored alone, of those with a known term.

    A text without one gets an empty string, and so does one of `term:count` pairs.
    """
    by_text = [
        [] if pairs else sentences_of(text)
        for text, pairs in zip(texts.to_pylist(), counted.tolist(), strict=True)
    ]
    sentences = pa.array([one for own in by_text for one in own], pa.large_string())
    owner, found = (
        np.repeat(np.arange(len(texts)), list(map(len, by_text))),
        model.assess(sentences),
    )
    known = np.flatnonzero(found.known_uses > 0)
    ordered = known[np.lexsort((found.scores[known], owner[known]))]
    rows, firsts = np.unique(owner[ordered], return_index=True)
    lowest = np.full(len(texts), -1)
    lowest[rows] = ordered[firsts]
    return sentences.take(pa.array(lowest, mask=lowest < 0)).fill_null("").cast(pa.string())
