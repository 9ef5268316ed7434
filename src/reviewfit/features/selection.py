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
from reviewfit.features.collocations import collocations
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.features.vocabulary import Vocabulary, merged
from reviewfit.record import Record
from reviewfit.store import column, read_with_header, write_table
from reviewfit.text.lexicon import Wording
from reviewfit.text.phrases import information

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
class RankingHeader(Record):
    n_ranked: int
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class RankedTerms:
    """The ranked terms, then those over `max_df`. Every feature count is a prefix of them."""

    terms: Ints  # (terms, order): word numbers
    reviews: Ints  # the training reviews that hold each
    families: Ints  # the same, where a family of copies counts once
    header: RankingHeader

    def save(self, path: Path) -> None:
        columns = {"term": self.terms, "reviews": self.reviews, "families": self.families}
        write_table(path, columns, self.header)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, RankingHeader)
        return cls(
            column(table, "term"), column(table, "reviews"), column(table, "families"), header
        )


def select_terms(terms: TrainingTerms, spec: SelectionSpec) -> RankedTerms:
    """Filter by document frequency, then order by score. Equal scores stay in code-point order."""
    candidates, common = _candidates(terms, spec)
    scores = score_terms(candidates.by_class, terms.class_sizes, SCORES[spec.selection])
    kept = np.flatnonzero(~common)
    listed = np.concatenate([kept[np.argsort(-scores[kept], kind="stable")], common.nonzero()[0]])
    wording = replace(terms.wording, ngrams=spec.ngrams, phrases=spec.phrases)
    return RankedTerms(
        candidates.terms.take(listed, axis=0),
        candidates.document_frequency[listed],
        np.maximum(candidates.families[listed], 1),
        RankingHeader(kept.size, terms.n_words, wording),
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


def _candidates(terms: TrainingTerms, spec: SelectionSpec) -> tuple[Vocabulary, Bools]:
    """The n-grams and phrases that are not rare, and which of them are over `max_df`."""
    reviews = int(terms.class_sizes.sum())
    least, most = _bound(spec.min_df, reviews), _bound(spec.max_df, reviews)
    found: list[Vocabulary] = []
    extremes: list[int] = []
    for part in terms.parts():
        df = part.document_frequency
        found.append(part.take(np.flatnonzero((df >= least) & (part.lengths <= spec.ngrams))))
        extremes += [df.min(), df.max()] if df.size else []
    if not extremes:
        cause = (
            "`stopwords` removes every word" if terms.wording.stopwords else "they hold no words"
        )
        raise UserError(f"The training reviews give no terms: {cause}.")

    def passes(some: Vocabulary) -> Bools:
        return (some.document_frequency >= least) & (some.document_frequency <= most)

    if spec.phrases and spec.ngrams == 1:
        found.append(collocations(terms, spec.phrases, passes)[0])
    candidates = merged(found)
    if (common := ~passes(candidates)).all():
        low, high = min(extremes), max(extremes)
        removed = {f"`min_df: {spec.min_df}`": low < least, f"`max_df: {spec.max_df}`": high > most}
        raise UserError(
            f"No term passes {' and '.join(filter(removed.__getitem__, removed))}: terms are in "
            f"{low:,} to {high:,} of the {reviews:,} training reviews."
        )
    return candidates, common


def _bound(limit: int | str, reviews: int) -> float:
    return float(Fraction(limit[:-1]) * reviews / 100 if isinstance(limit, str) else limit)
