"""Record which themes each review mentions, praises and complains of, in one pass."""

from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.themes.judging import Verdicts
from reviewfit.themes.matching import ThemeMatcher
from reviewfit.themes.quotes import QuoteCandidate, add_candidates
from reviewfit.themes.reviews import RatedReviews

_PRAISE_QUANTILE = 0.75  # a sentence praises if it is more positive than this share of all


@dataclass(frozen=True)
class Tally:
    mentions: Bools  # this and the next two are reviews by themes
    complaints: Bools
    praise: Bools
    sentences: Ints  # this and the next two are numbers of sentences in each review
    negative: Ints
    negative_of_no_theme: Ints
    unmatched: list[tuple[str, str]]  # (theme, entry) for each entry that no review contains
    quote_candidates: list[list[QuoteCandidate]]  # by theme


def tally_themes(
    reviews: RatedReviews, verdicts: Verdicts, lists: ThemeLists, tokenizer: int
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
    return Tally(
        mentions, complaints, praise, sentences, negative, of_no_theme, unmatched, candidates
    )
