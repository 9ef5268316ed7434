"""Which sentences are negative, by one fixed model that never judges a review it trained on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import SelectionSpec, SolverSpec
from reviewfit.corpus.reviews import least_in_group, mix
from reviewfit.errors import UserError
from reviewfit.features.selection import select_terms
from reviewfit.features.sparse_design import SparseDesign, slice_counts
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import count_vocabulary, ngram_parts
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
class Verdicts:
    log_odds: Floats  # of each sentence, in the order of `RatedReviews.sentences`
    auc: float | None  # of the same models, on whole reviews

    def save(self, path: Path) -> None:
        write_table(path, {"log_odds": self.log_odds}, _Header(self.auc))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        return cls(column(table, "log_odds"), header.auc)


class _Judge(NamedTuple):
    weights: Floats
    intercept: float

    def scores(self, design: SparseDesign) -> Floats:
        return design.matvec(self.weights) + self.intercept


def judge_sentences(reviews: RatedReviews, seed: int, progress: Progress = silent) -> Verdicts:
    """Copies share a fold. Folds, terms and their idf follow from the texts, not the ratings."""
    fold = mix(least_in_group(reviews.key, reviews.copies), seed) % np.uint64(FOLDS)
    lot = mix(reviews.key, seed, 1)
    trains = (lot <= np.sort(lot)[:MOST_TRAINED_ON][-1]) & (reviews.length > 0)
    whole = [
        some.as_rows(np.flatnonzero(np.diff(some.review, prepend=-1)))
        for some in reviews.sentences(trains)
    ]
    table = WordTable(np.arange(len(reviews.words), dtype=np.int32))
    counter = _counter(whole, table, int(reviews.length[trains].sum()))
    counts = [counter.count(batch, table, np.ones(len(batch), bool)) for batch in whole]
    positive = reviews.positive[trains]
    plain = _design(unscaled("log", counter.n_features), counts, np.ones(positive.size, bool))
    idf = learn_weighting(ColumnStatistics(plain, positive, ~positive), "log", "idf", "l2")
    tfidf = replace(idf, scale=idf.scale + 1)  # common words of blame carry over to sentences best

    judges, scores = [], np.empty(positive.size)
    for number in range(FOLDS):
        progress(f"fold {number + 1} of {FOLDS}")
        held = fold[trains] == number
        judges.append(_fit(_design(tfidf, counts, ~held), positive[~held]))
        scores[held] = judges[-1].scores(_design(tfidf, counts, held))

    log_odds = []
    for some in reviews.sentences():
        progress(f"{some.first:,} sentences")
        rows, own = some.as_rows(np.arange(some.review.size)), np.empty(some.review.size, "f4")
        counted = [counter.count(rows, table, np.ones(len(rows), bool))]
        for number, judge in enumerate(judges):
            held = fold[some.review] == number
            own[held] = judge.scores(_design(tfidf, counted, held))
        log_odds.append(own)
    auc = Scored(positive * 1.0, scores, 0.5, True, None).metrics().get("auc")
    return Verdicts(np.concatenate(log_odds), auc)


def _counter(batches: list[pa.RecordBatch], table: WordTable, tokens: int) -> TermCounter:
    """Of the words and bigrams that recur."""
    classes: Ints = np.zeros(sum(map(len, batches)), np.int8)
    words, tabled = table.word_of.size, [(batch, table) for batch in batches]
    every = np.ones(classes.size, bool)  # no terms are listed, so copies do not matter
    parts = partial(count_vocabulary, lambda: tabled, classes, every, words, 2, ngram_parts(tokens))
    recurring = SelectionSpec(2, 0, min(_MIN_DF, 1 + classes.size // 100), "100%", "frequency")
    terms = TrainingTerms(parts, np.bincount(classes), words, Wording())
    try:
        ranking = select_terms(terms, recurring)
    except UserError:
        raise UserError("`themes` needs words that recur, and these reviews share none.") from None
    return TermCounter(ranking.terms, words, ranking.header.wording, binned=False)


def _design(weighting: Weighting, counts: Iterable[pa.RecordBatch], rows: Bools) -> SparseDesign:
    return weighting.design(*slice_counts(counts, rows, weighting.scale.size))


def _fit(design: SparseDesign, positive: Bools) -> _Judge:
    if positive.all() or not positive.any():  # one side alone teaches no word
        return _Judge(np.zeros(design.n_features), 1.0)
    problem = Problem(Data(design, positive * 1.0, "logistic"), "ridge", _LAMBDA)
    point = solve(problem, "exact", _SOLVING).point
    return _Judge(point.weights, float(np.ravel(point.intercept)[0]))
