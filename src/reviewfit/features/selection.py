"""Choose which terms become features, rank them, and count them in each shard."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import Rare
from reviewfit.config.specs import SelectionSpec
from reviewfit.errors import UserError
from reviewfit.features.vocabulary import TrainingTerms, Vocabulary, concatenate
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import Batches, BatchStream, StoredColumns, read_with_header
from reviewfit.text.counts import COUNTS, TermCounter
from reviewfit.text.lexicon import Wording
from reviewfit.text.word_table import WordTable

_TERMS_AT_ONCE = 1 << 14  # few enough to stay in the processor's cache

# A score takes the 2x2 table (term is present) x (label is c) as four numbers of reviews: with
# both, with the term, with the label, and in total. Floats, since their products overflow integers.
Score = Callable[[Floats, Floats, float, float], Floats]


def _information(both: Floats, first: Floats, second: Floats | float, total: float) -> Floats:
    """Return Σ O ln(O/E) of 2x2 tables, each given by one cell, its two margins and the total.

    The cells are added in pairs, so that mirrored tables get exactly the same result.
    """

    def cell(count: Floats, row: Floats, column: Floats | float) -> Floats:
        ratio = np.divide(count * total, row * column, out=np.ones_like(count), where=count > 0)
        return np.asarray(count * np.log(ratio))

    rest = total - first
    present = cell(both, first, second) + cell(first - both, first, total - second)
    absent = cell(second - both, rest, second) + cell(rest - second + both, rest, total - second)
    return np.asarray(present + absent)


def mutual_information(both: Floats, term: Floats, label: float, total: float) -> Floats:
    """Return the mutual information in nats."""
    return _information(both, term, label, total) / total


def chi_squared(both: Floats, term: Floats, label: float, total: float) -> Floats:
    """Return Pearson's statistic, without a continuity correction."""
    margins = (term * (total - term)) * (label * (total - label))
    excess = total * (both * total - term * label) ** 2
    return np.asarray(np.divide(excess, margins, out=np.zeros_like(both), where=margins > 0))


def frequency(both: Floats, term: Floats, label: float, total: float) -> Floats:
    return term


SCORES: dict[str, Score] = {"mi": mutual_information, "chi2": chi_squared, "frequency": frequency}


@dataclass(frozen=True)
class RankingHeader(Record):
    n_ranked: int
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class RankedTerms(StoredColumns):
    """The terms by rank, then those over `max_df`. A model with k features uses the first k."""

    terms: Ints  # (terms, order): word numbers
    reviews: Ints  # the training reviews that contain each term
    families: Ints  # the same, where a family of copies counts once
    header: RankingHeader


@dataclass(frozen=True)
class _CountsHeader(Record):
    n_ranked: int


@dataclass(frozen=True)
class RankedCounts:
    """Every row's counts of the ranked terms."""

    batches: Sequence[pa.RecordBatch]
    n_ranked: int

    @property
    def n_samples(self) -> int:
        return sum(map(len, self.batches))

    def save(self, path: Path) -> None:
        BatchStream(COUNTS, self.batches, _CountsHeader(self.n_ranked)).save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _CountsHeader)
        return cls(table.to_batches(), header.n_ranked)


def select_terms(terms: TrainingTerms, spec: SelectionSpec) -> RankedTerms:
    """Filter terms by document frequency, and rank them by score. Ties keep code-point order."""
    candidates, too_common = _candidates(terms, spec)
    scores = score_terms(candidates.by_class, terms.header.class_sizes, SCORES[spec.selection])
    kept = np.flatnonzero(~too_common)
    ranked = kept[np.argsort(-scores[kept], kind="stable")]
    order = np.concatenate([ranked, np.flatnonzero(too_common)])
    wording = replace(terms.header.wording, ngrams=spec.ngrams, phrases=spec.phrases)
    header = RankingHeader(kept.size, terms.header.n_words, wording)
    reviews, families = candidates.document_frequency, np.maximum(candidates.families, 1)
    words = candidates.terms.take(order, axis=0)
    return RankedTerms(words, reviews[order], families[order], header)


def score_terms(by_class: Ints, class_sizes: Sequence[int], score: Score) -> Floats:
    """Return each term's largest score over the label's classes."""
    scores = np.zeros(len(by_class))
    total = float(sum(class_sizes))
    for first in range(0, scores.size, _TERMS_AT_ONCE):
        block = by_class[first : first + _TERMS_AT_ONCE].T.astype(np.float64, order="C")
        term, best = block.sum(axis=0), scores[first : first + _TERMS_AT_ONCE]
        for both, size in zip(block, class_sizes, strict=True):
            np.maximum(best, score(both, term, float(size), total), out=best)
    return scores


def _candidates(terms: TrainingTerms, spec: SelectionSpec) -> tuple[Vocabulary, Bools]:
    """Return the n-grams and phrases that pass `min_df`, and which of them are over `max_df`."""
    reviews = sum(terms.header.class_sizes)
    min_df, max_df = _as_review_count(spec.min_df, reviews), _as_review_count(spec.max_df, reviews)
    chunks: list[Vocabulary] = []
    extremes: list[int] = []
    for chunk in terms.chunks():
        df = chunk.document_frequency
        chunks.append(chunk.filter((df >= min_df) & (chunk.lengths <= spec.ngrams)))
        extremes += [df.min(), df.max()] if df.size else []
    if not extremes:
        has_stop_list = terms.header.wording.stopwords
        cause = "`stopwords` removes every word" if has_stop_list else "they hold no words"
        raise UserError(f"The training reviews give no terms: {cause}.")

    def is_within_bounds(chunk: Vocabulary) -> Bools:
        return (chunk.document_frequency >= min_df) & (chunk.document_frequency <= max_df)

    if spec.phrases and spec.ngrams == 1:
        chunks.append(find_collocations(terms, spec.phrases, is_within_bounds)[0])
    candidates = concatenate(chunks)
    too_common = ~is_within_bounds(candidates)
    if too_common.all():
        low, high = min(extremes), max(extremes)
        filters = [f"`min_df: {spec.min_df}`"] if low < min_df else []
        filters += [f"`max_df: {spec.max_df}`"] if high > max_df else []
        raise UserError(
            f"No term passes {' and '.join(filters)}: terms are in "
            f"{low:,} to {high:,} of the {reviews:,} training reviews."
        )
    return candidates, too_common


def _as_review_count(limit: int | str, reviews: int) -> float:
    return float(Fraction(limit[:-1]) * reviews / 100 if isinstance(limit, str) else limit)


def find_collocations(
    terms: TrainingTerms, count: int, is_allowed: Callable[[Vocabulary], Bools]
) -> tuple[Vocabulary, Floats]:
    """Return the `count` best allowed bigrams, the best first, and their likelihood ratios."""

    def bigram_chunks() -> Iterator[Vocabulary]:
        return (chunk.filter(chunk.lengths == 2) for chunk in terms.chunks())

    margins = np.zeros((2, terms.header.n_words))
    for chunk in bigram_chunks():
        margins += bigram_margins(chunk.terms[:, :2], chunk.uses, terms.header.n_words)

    def select_best(bigrams: Vocabulary) -> tuple[Vocabulary, Floats]:
        allowed = bigrams.filter(is_allowed(bigrams))
        ratios = likelihood_ratio(allowed.terms[:, :2], allowed.uses, margins)
        best = allowed.top_indices(ratios, count)
        return allowed.take(best), ratios[best]

    return select_best(concatenate([select_best(chunk)[0] for chunk in bigram_chunks()]))


def bigram_margins(pairs: Ints, uses: Ints, n_words: int) -> Floats:
    """Return how often each word comes first (row 0) and second (row 1) in these bigrams."""
    return np.array([np.bincount(words, uses, n_words) for words in pairs.T], np.float64)


def likelihood_ratio(pairs: Ints, uses: Ints, margins: Floats) -> Floats:
    """Return Dunning's G² of each bigram (a, b), or 0 if it is no more frequent than by chance.

    Its table is (first word is a) x (second word is b). `margins` must cover all bigrams.
    """
    ratios, total = np.empty(uses.size), float(margins[0].sum())
    for start in range(0, uses.size, _TERMS_AT_ONCE):
        block = slice(start, start + _TERMS_AT_ONCE)
        both = uses[block].astype(np.float64)
        first, second = margins[0][pairs[block, 0]], margins[1][pairs[block, 1]]
        above_chance = both * total > first * second
        ratios[block] = 2 * _information(both, first, second, total) * above_chance
    return ratios


def count_terms(
    tokens: Batches,
    table: WordTable,
    used: Bools,
    ranking: RankedTerms,
    rare: Rare,
    progress: Progress = silent,
) -> Iterator[pa.RecordBatch]:
    """Yield each review's counts, with the terms' ranks as columns. Unused reviews have none."""
    header = ranking.header
    counter = TermCounter(ranking.terms, header.n_words, header.wording, rare == "bin")
    done = 0
    for batch in tokens:
        yield counter.count(batch, table, used[done : done + len(batch)])
        done += len(batch)
        progress(f"{done:,} of {used.size:,} rows")
