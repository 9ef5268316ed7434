"""Record the themes that each review mentions, praises and complains of, and estimate costs."""

from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.scoring.intervals import student
from reviewfit.themes.matching import ThemeMatcher
from reviewfit.themes.proportions import FEWEST_GROUPS, Groupings, effective_number, sum_by
from reviewfit.themes.quotes import Quote, QuoteCandidate, add_candidates, select_quotes
from reviewfit.themes.reviews import RatedReviews
from reviewfit.themes.sentiment import SentenceScores

_PRAISE_QUANTILE = 0.75  # a sentence praises if it is more positive than this share of all
FEWEST_COMPLAINTS = 5
_COLLINEAR = 1e-9  # a column is dropped if the earlier ones leave only this share of its variance


@dataclass(frozen=True)
class Tally:
    lists: ThemeLists
    mentions: Bools  # this and the next two are reviews by themes
    complaints: Bools
    praise: Bools
    sentences: Ints  # this and the next two are numbers of sentences in each review
    negative: Ints
    negative_of_no_theme: Ints
    unmatched: list[tuple[str, str]]  # (theme, entry) for each entry that no review contains
    quotes: list[list[Quote]]  # by theme


def tally_themes(
    reviews: RatedReviews, verdicts: SentenceScores, lists: ThemeLists, tokenizer: int
) -> Tally:
    matcher, size = ThemeMatcher(lists, reviews.words, tokenizer), reviews.rows.size
    mentions, complaints, praise = (np.zeros((size, len(lists)), bool, "F") for _ in range(3))
    sentences, negative, of_no_theme = np.zeros((3, size), np.int64)
    matched = np.zeros(len(matcher.entries), bool)
    candidates: list[list[QuoteCandidate]] = [[] for _ in lists]
    praise_threshold = max(0.0, float(np.quantile(verdicts.log_odds, _PRAISE_QUANTILE)))
    for batch in reviews.sentences():
        log_odds, matches = verdicts.log_odds[batch.span], matcher.find(batch.tokens, batch.offsets)
        matched[matches.entry] = True
        is_negative = log_odds < 0
        complaining = matches.within(is_negative)
        praising = matches.within(log_odds >= praise_threshold)
        for table, subset in (mentions, matches), (complaints, complaining), (praise, praising):
            table[batch.review[subset.sentence], subset.theme] = True
        has_no_theme = np.bincount(matches.sentence, minlength=log_odds.size) == 0
        np.add.at(sentences, batch.review, 1)
        np.add.at(negative, batch.review[is_negative], 1)
        np.add.at(of_no_theme, batch.review[is_negative & has_no_theme], 1)
        add_candidates(candidates, reviews, batch, complaining, log_odds)
    unmatched = [matcher.entries[number] for number in np.flatnonzero(~matched)]
    quotes = select_quotes(reviews, candidates, tokenizer)
    return Tally(
        lists, mentions, complaints, praise, sentences, negative, of_no_theme, unmatched, quotes
    )


def estimate_costs(
    y: Floats, complaints: Bools, controls: Floats, segment: Ints, groupings: Groupings
) -> Floats:
    """Regress `y` on `complaints` by least squares. Return each column's (coefficient, low, high).

    Each segment has an intercept. A column gets NaN if it has too few complaints, or is collinear
    with the columns before it. The interval is the widest that any grouping gives.
    """
    sizes, columns = np.bincount(segment), np.vstack([controls.T, complaints.T, y], dtype=float)
    for column in columns:
        column -= (sum_by(segment, column) / sizes)[segment]
    columns, y = columns[:-1], columns[-1]
    gram = columns @ columns.T
    kept, inverse = _independent_columns(gram), np.zeros_like(gram)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(gram[np.ix_(kept, kept)])
    coefficients, freedom = inverse @ (columns @ y), y.size - sizes.size - len(kept)

    estimates = np.full((len(gram), 3), np.nan)
    if freedom > 0 and y @ y > _COLLINEAR:  # otherwise the segments alone determine the ratings
        residuals = (y - coefficients @ columns) * np.sqrt(y.size / freedom)
        for number in kept:
            influence = inverse[number] @ columns  # each rating's weight in this coefficient
            margins = [_margin(influence, residuals, groups) for groups in groupings.present]
            value, margin = coefficients[number], np.max(margins)
            estimates[number] = value, value - margin, value + margin
    costs = estimates[controls.shape[1] :]
    costs[complaints.sum(axis=0) < FEWEST_COMPLAINTS] = np.nan
    return costs


def _independent_columns(gram: Floats) -> list[int]:
    residual, kept = gram.copy(), []
    for number in range(len(gram)):
        if residual[number, number] > _COLLINEAR * max(gram[number, number], 1):
            residual -= np.outer(residual[number], residual[number]) / residual[number, number]
            kept.append(number)
    return kept


def _margin(influence: Floats, residuals: Floats, groups: Ints) -> float:
    """Return a cluster-robust margin of error, by Student's t for the effective group count."""
    count = effective_number(sum_by(groups, influence**2))
    if count < FEWEST_GROUPS:
        return np.nan
    variance = np.square(sum_by(groups, influence * residuals)).sum() * count / (count - 1)
    return float(student(count - 1) * np.sqrt(variance))
