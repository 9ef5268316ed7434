"""Classify sentences with a cross-fitted model, which never scores a review it trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import SelectionSpec, SolverSpec
from reviewfit.corpus.pool import group_minimum, mix
from reviewfit.errors import UserError
from reviewfit.features.selection import select_terms
from reviewfit.features.sparse_design import SparseDesign, slice_counts
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import count_vocabulary, ngram_chunks
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.scoring.metrics import Scored
from reviewfit.solvers.objective import Data, Problem
from reviewfit.solvers.solve import solve
from reviewfit.store import column, read_with_header, write_table
from reviewfit.text.counts import TermCounter
from reviewfit.text.lexicon import Wording
from reviewfit.text.word_table import WordTable
from reviewfit.themes.reviews import RatedReviews

FOLDS = 5
MOST_TRAINED_ON = 50_000
# With rarer terms or a larger penalty, the intercept of a small corpus outweighs any one sentence.
_MIN_DF, _LAMBDA = 5, 5e-6
_SOLVING = SolverSpec(tolerance=1e-3)  # only the sign of a score is used


@dataclass(frozen=True)
class _Header(Record):
    auc: float | None


@dataclass(frozen=True)
class SentenceScores:
    log_odds: Floats  # that each sentence is positive, in the order of `RatedReviews.sentences`
    auc: float | None  # of the same models, on whole reviews

    def save(self, path: Path) -> None:
        write_table(path, {"log_odds": self.log_odds}, _Header(self.auc))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        return cls(column(table, "log_odds"), header.auc)


def score_sentences(
    reviews: RatedReviews, seed: int, progress: Progress = silent
) -> SentenceScores:
    """Return each sentence's log odds, from the model that held out its review's fold.

    Copies share a fold. The folds, terms and idf depend only on the texts, not on the ratings.
    """
    fold = mix(group_minimum(reviews.key, reviews.copies), seed) % np.uint64(FOLDS)
    random_key = mix(reviews.key, seed, 1)
    trains = (random_key <= np.sort(random_key)[:MOST_TRAINED_ON][-1]) & (reviews.length > 0)
    whole_reviews = [
        batch.as_rows(np.flatnonzero(np.diff(batch.review, prepend=-1)))
        for batch in reviews.sentences(trains)
    ]
    table = WordTable(np.arange(len(reviews.words), dtype=np.int32))
    counter = _term_counter(whole_reviews, table, int(reviews.length[trains].sum()))
    counts = [counter.count(batch, table, np.ones(len(batch), bool)) for batch in whole_reviews]
    positive = reviews.y[trains] > sum(reviews.scale) / 2
    plain = _design(unscaled("log", counter.n_features), counts, np.ones(positive.size, bool))
    idf = learn_weighting(ColumnStatistics(plain, positive, ~positive), "log", "idf", "l2")
    # Adding 1 keeps weight on common words of blame, which transfer best to single sentences.
    tfidf = replace(idf, scale=idf.scale + 1)

    models, scores = [], np.empty(positive.size)
    for number in range(FOLDS):
        progress(f"fold {number + 1} of {FOLDS}")
        held_out = fold[trains] == number
        weights, intercept = _fit(_design(tfidf, counts, ~held_out), positive[~held_out])
        scores[held_out] = _design(tfidf, counts, held_out).matvec(weights) + intercept
        models.append((weights, intercept))

    log_odds = []
    for batch in reviews.sentences():
        progress(f"{batch.first:,} sentences")
        rows = batch.as_rows(np.arange(batch.review.size))
        batch_counts = [counter.count(rows, table, np.ones(len(rows), bool))]
        batch_scores = np.empty(len(rows), np.float32)
        for number, (weights, intercept) in enumerate(models):
            held_out = fold[batch.review] == number
            design = _design(tfidf, batch_counts, held_out)
            batch_scores[held_out] = design.matvec(weights) + intercept
        log_odds.append(batch_scores)
    auc = Scored(positive * 1.0, scores, 0.5, True, None).metrics().get("auc")
    return SentenceScores(np.concatenate(log_odds), auc)


def _term_counter(batches: list[pa.RecordBatch], table: WordTable, tokens: int) -> TermCounter:
    """Return a counter of the words and bigrams that occur in several reviews."""
    classes: Ints = np.zeros(sum(map(len, batches)), np.int8)
    words, pairs = table.word_of.size, [(batch, table) for batch in batches]
    distinct = np.ones(classes.size, bool)  # no terms are listed, so copies do not matter
    n_parts = ngram_chunks(tokens)
    parts = partial(count_vocabulary, lambda: pairs, classes, distinct, words, 2, n_parts)
    recurring = SelectionSpec(2, 0, min(_MIN_DF, 1 + classes.size // 100), "100%", "frequency")
    terms = TrainingTerms(parts, np.bincount(classes), words, Wording())
    try:
        ranking = select_terms(terms, recurring)
    except UserError:
        raise UserError("`themes` needs words that recur, and these reviews share none.") from None
    return TermCounter(ranking.terms, words, ranking.header.wording, binned=False)


def _design(weighting: Weighting, counts: Iterable[pa.RecordBatch], rows: Bools) -> SparseDesign:
    return weighting.design(*slice_counts(counts, rows, weighting.scale.size))


def _fit(design: SparseDesign, positive: Bools) -> tuple[Floats, float]:
    """Return the weights and the intercept of a logistic regression."""
    if positive.all() or not positive.any():  # one class alone says nothing about the words
        return np.zeros(design.n_features), 1.0
    problem = Problem(Data(design, positive * 1.0, "logistic"), "ridge", _LAMBDA)
    point = solve(problem, "exact", _SOLVING).point
    return point.weights, float(np.ravel(point.intercept)[0])
