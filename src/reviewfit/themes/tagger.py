"""The tagger, which judges each clause and finds its themes. A study saves it for `predict`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.theme_lists import ThemeLists, is_praise
from reviewfit.encoder.embedding import open_encoder
from reviewfit.store import StoredColumns
from reviewfit.themes.anchors import embedded, sentiment_axes
from reviewfit.themes.clauses import CONS, PROS, Clauses, find_entries
from reviewfit.themes.findings import TaggerHeader

COMPLAINT, NEUTRAL, PRAISE = -1, 0, 1
SENTIMENTS = pa.array(["complaint", "neutral", "praise"])
_CONTEXT = 0.4  # the weight of the mean negativity of the review's other clauses
_COLUMN = 0.4  # added to the negativity of a clause from the cons, and subtracted for the pros
_NEUTRALITY = 0.25  # how much a clause's neutrality raises the thresholds below
_LEAST_COMPLAINT, _LEAST_PRAISE = -0.05, 0.35


class Tags(NamedTuple):
    """Each array has a row for each clause."""

    score: Floats  # above 0 for a complaint, and higher for a clearer one
    sentiment: Ints
    themes: Bools  # a column for each theme
    entries: Bools  # a column for each entry of the lists, true if the clause holds it


@dataclass(frozen=True)
class Tagger(StoredColumns):
    """Linear scores of a clause: its negativity in each fold, its neutrality, and then its themes.

    A tagger without scores for its themes finds them only by their entries.
    """

    header: TaggerHeader
    weights: Floats  # features by scores
    terms: Hashes  # this and the next have an entry for each feature, and serve only for words
    scale: Floats

    def scores(self, clauses: Clauses, vectors: Floats | None) -> Floats:
        """Return a row of scores for each clause. A tagger of words needs no embeddings."""
        words = self.header.reads_words
        features = clauses.term_matrix(self.terms, self.scale) if words else vectors
        assert features is not None
        return np.asarray(features @ self.weights + self.header.intercepts)

    def negativity_of(self, phrases: list[str]) -> Floats:
        """Return the negativity of each phrase alone, by the encoder if there is one."""
        if self.header.encoder:
            encoder = open_encoder(self.header.encoder, None)
            weights, intercepts = sentiment_axes(encoder)
            return np.asarray(embedded(encoder, phrases) @ weights[:, 0] + intercepts[0])
        number = np.arange(len(phrases))
        texts = pa.array(phrases, pa.large_string())
        scores = self.scores(Clauses(texts, number, 0 * number, self.header.tokenizer), None)
        return np.asarray(scores[:, : self.header.folds].mean(axis=1))

    def tag(self, clauses: Clauses, vectors: Floats | None) -> Tags:
        scores, folds = self.scores(clauses, vectors), self.header.folds
        negativity = scores[np.arange(len(clauses)), clauses.folds(folds) if folds > 1 else 0]
        others = np.bincount(clauses.review, negativity)[clauses.review] - negativity
        others /= np.maximum(np.bincount(clauses.review)[clauses.review] - 1, 1)
        # Cons say nothing about the pros beside them, so a column takes the context's place.
        negativity = negativity + _CONTEXT * np.where(clauses.column, 0, np.clip(others, -1, 1))
        by_meaning = scores[:, folds + 1 :] > 0
        return tags_of(clauses, self.header.lists, negativity, scores[:, folds], by_meaning)


def tags_of(
    clauses: Clauses,
    lists: ThemeLists,
    negativity: Floats,
    neutrality: Floats | float = 1.0,
    by_meaning: Bools | None = None,
) -> Tags:
    """Return the tags of clauses that have these scores. A clause of the pros is no complaint."""
    negativity = negativity + _COLUMN * clauses.column
    complaint = negativity - _NEUTRALITY * neutrality - _LEAST_COMPLAINT
    complaint = np.where(clauses.column == PROS, np.minimum(complaint, 0), complaint)
    praises = (-negativity - _NEUTRALITY * neutrality > _LEAST_PRAISE) & (clauses.column != CONS)
    sentiment = np.select([complaint > 0, praises], [COMPLAINT, PRAISE], NEUTRAL)
    entries, themes = find_entries(clauses, lists)
    if by_meaning is not None and by_meaning.size:
        themes |= by_meaning
    themes &= ~np.outer(sentiment == COMPLAINT, np.array(list(map(is_praise, lists)), bool))
    return Tags(complaint, sentiment, themes, entries)
