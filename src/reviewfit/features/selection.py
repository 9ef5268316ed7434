"""Which terms become features, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import SelectionSpec
from reviewfit.errors import UserError
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import Vocabulary
from reviewfit.record import Record
from reviewfit.store import column, read_with_header, write_table
from reviewfit.text.lexicon import Wording
from reviewfit.text.phrases import best_phrases, information, likelihood_ratio

_TERMS_AT_ONCE = 1 << 14

# A score takes the 2x2 table (term present) x (label is c) as its margins: the reviews with both,
# with the term, with the label, and all. They are floats, as their products overflow integers.
Score = Callable[[Floats, Floats, float, float], Floats]


def mutual_information(both: Floats, term: Floats, label: float, total: float) -> Floats:
    """In nats."""
    return information(both, term, label, total) / total


def chi_squared(both: Floats, term: Floats, label: float, total: float) -> Floats:
    """Pearson's statistic, without a continuity correction."""
    margins = (term * (total - term)) * (label * (total - label))
    excess = total * (both * total - term * label) ** 2
    return np.asarray(np.divide(excess, margins, out=np.zeros_like(both), where=margins > 0))


def frequency(both: Floats, term: Floats, label: float, total: float) -> Floats:
    return term


SCORES: dict[str, Score] = {"mi": mutual_information, "chi2": chi_squared, "frequency": frequency}


@dataclass(frozen=True)
class Ranking:
    """Indices in the vocabulary."""

    ranked: Ints  # best first
    common: Ints  # over `max_df`: no features, but not rare either


@dataclass(frozen=True)
class RankingHeader(Record):
    n_ranked: int
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class RankedTerms:
    """The ranked terms, then those over `max_df`. Every feature count is a prefix of them."""

    terms: Ints  # (terms, order): word numbers
    reviews: Ints  # the training reviews that hold each
    header: RankingHeader

    def save(self, path: Path) -> None:
        write_table(path, {"term": self.terms, "reviews": self.reviews}, self.header)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, RankingHeader)
        return cls(column(table, "term"), column(table, "reviews"), header)


def select_terms(terms: TrainingTerms, spec: SelectionSpec) -> RankedTerms:
    vocabulary = terms.vocabulary
    wording = replace(terms.wording, ngrams=spec.ngrams, phrases=spec.phrases)
    ranking = rank_terms(vocabulary, wording, spec.selection, spec.min_df, spec.max_df)
    listed = np.concatenate([ranking.ranked, ranking.common])
    return RankedTerms(
        vocabulary.terms.take(listed, axis=0),
        vocabulary.document_frequency[listed],
        RankingHeader(ranking.ranked.size, terms.n_words, wording),
    )


def score_terms(by_class: Ints, class_sizes: Ints, score: Score) -> Floats:
    """Each term's largest score over the label's classes."""
    scores = np.zeros(len(by_class))
    total = float(class_sizes.sum())
    for first in range(0, scores.size, _TERMS_AT_ONCE):
        block = by_class[first : first + _TERMS_AT_ONCE].T.astype(np.float64, order="C")
        term, best = block.sum(axis=0), scores[first : first + _TERMS_AT_ONCE]
        for both, size in zip(block, class_sizes, strict=True):
            np.maximum(best, score(both, term, float(size), total), out=best)
    return scores


def rank_terms(
    vocabulary: Vocabulary, wording: Wording, selection: str, min_df: int | str, max_df: int | str
) -> Ranking:
    """Filter by document frequency, then order by score. Equal scores stay in code-point order."""
    reviews = int(vocabulary.class_sizes.sum())
    df = vocabulary.document_frequency
    rare, common = df < _bound(min_df, reviews), df > _bound(max_df, reviews)
    candidates = _candidates(vocabulary, wording, ~rare & ~common)
    if not candidates.any():
        cause = "`stopwords` removes every word" if wording.stopwords else "they hold no words"
        raise UserError(f"The training reviews give no terms: {cause}.")
    kept = np.flatnonzero(candidates & ~rare & ~common)
    if not kept.size:
        removed = {f"`min_df: {min_df}`": rare, f"`max_df: {max_df}`": common}
        filters = [name for name, terms in removed.items() if terms.any()]
        raise UserError(
            f"No term passes {' and '.join(filters)}: terms are in {df.min():,} to {df.max():,} "
            f"of the {reviews:,} training reviews."
        )
    by_class = vocabulary.by_class.take(kept, axis=0)
    scores = score_terms(by_class, vocabulary.class_sizes, SCORES[selection])
    order = np.argsort(-scores, kind="stable")
    return Ranking(kept[order], np.flatnonzero(candidates & common))


def _bound(limit: int | str, reviews: int) -> float:
    return float(Fraction(limit[:-1]) * reviews / 100 if isinstance(limit, str) else limit)


def _candidates(vocabulary: Vocabulary, wording: Wording, passing: Bools) -> Bools:
    lengths = vocabulary.lengths
    candidates = lengths <= wording.ngrams
    if wording.order > wording.ngrams:
        pairs = np.flatnonzero(lengths == 2)
        ratios = likelihood_ratio(vocabulary.terms[pairs, :2], vocabulary.uses[pairs])
        candidates[pairs[best_phrases(ratios * passing[pairs], wording.phrases)]] = True
    return candidates
