"""Choose a few complaints of each theme to quote."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reviewfit.analysis.examples import display_text
from reviewfit.arrays import Floats
from reviewfit.corpus.pool import mix
from reviewfit.themes.matching import Matches
from reviewfit.themes.reviews import RatedReviews, Sentences

PASSAGES = 3
_CANDIDATES = 40  # the most that a theme keeps from each batch, and in the end
_CLEAR_COMPLAINT = -2.0  # the log odds of a clear complaint are at most this
_QUOTABLE_TOKENS = 6, 40
_CONTEXT = 40  # the most tokens that are shown on each side of the match
_CLOSING = re.compile(r"""[.!?。)"”]{0,4}""")


@dataclass(frozen=True)
class Quote:
    before: str
    words: str
    after: str
    label: float

    @property
    def text(self) -> str:
        return self.before + self.words + self.after


class QuoteCandidate(NamedTuple):
    """A complaint that could be quoted. Its spans are (start, stop) in the review's tokens."""

    rank: float  # the lowest is quoted first
    review: int
    sentence: tuple[int, int]
    words: tuple[int, int]


def add_candidates(
    by_theme: list[list[QuoteCandidate]],
    reviews: RatedReviews,
    batch: Sentences,
    complaints: Matches,
    log_odds: Floats,
) -> None:
    """Add a batch's best complaints: from low ratings, of a quotable length, clear and single."""
    sentence = complaints.sentence
    review = batch.review[sentence]
    start, stop = batch.offsets[sentence], batch.offsets[sentence + 1]
    rating_side = np.sign(reviews.y[review] - sum(reviews.scale) / 2) + 1
    bad_length = np.clip(stop - start, *_QUOTABLE_TOKENS) != stop - start
    mild, several = log_odds[sentence] > _CLEAR_COMPLAINT, np.bincount(sentence)[sentence] > 1
    tie_break = mix(reviews.key[review], 3) / 2.0**64
    rank = 8 * rating_side + 4 * bad_length + 2 * mild + several + tie_break
    review_start = batch.offsets[np.searchsorted(batch.review, review)]
    edges = np.c_[start, stop, complaints.start, complaints.stop] - review_start[:, None]
    for theme, candidates in enumerate(by_theme):
        ranked = np.flatnonzero(complaints.theme == theme)
        ranked = ranked[np.argsort(rank[ranked], kind="stable")]
        first_of_family = np.unique(reviews.copies[review[ranked]], return_index=True)[1]
        for match in ranked[np.sort(first_of_family)[:_CANDIDATES]]:
            spans = map(tuple, edges[match].reshape(2, 2).tolist())
            candidates.append(QuoteCandidate(float(rank[match]), int(review[match]), *spans))


def select_quotes(
    reviews: RatedReviews, by_theme: list[list[QuoteCandidate]], tokenizer: int
) -> list[list[Quote]]:
    """Return each theme's quotes. No two of them are equal, or come from copies of one review."""
    shortlists = [sorted(candidates)[:_CANDIDATES] for candidates in by_theme]
    numbers = sorted({candidate.review for shortlist in shortlists for candidate in shortlist})
    texts = reviews.texts.take("text", reviews.rows[numbers]).to_pylist()
    text_of, quotes = dict(zip(numbers, texts, strict=True)), []
    for shortlist in shortlists:
        by_family: dict[int, Quote] = {}
        for candidate in shortlist:
            if len(by_family) == PASSAGES:
                break
            review = candidate.review
            quote = _quote(text_of[review], candidate, float(reviews.y[review]), tokenizer)
            if all(quote.text != other.text for other in by_family.values()):
                by_family.setdefault(int(reviews.copies[review]), quote)
        quotes.append(list(by_family.values()))
    return quotes


def _quote(text: str, candidate: QuoteCandidate, label: float, tokenizer: int) -> Quote:
    shown, spans = display_text(text, tokenizer)
    (sentence_start, sentence_stop), (match_start, match_stop) = candidate.sentence, candidate.words
    first = max(sentence_start, match_start - _CONTEXT)
    last = min(sentence_stop, match_stop + _CONTEXT)
    start, stop, end = spans[match_start][0], spans[match_stop - 1][1], spans[last - 1][1]
    closing = _CLOSING.match(shown, end)
    return Quote(
        before="… " * (first > sentence_start) + shown[spans[first][0] : start],
        words=shown[start:stop],
        after=shown[stop:end] + (closing[0] if closing and last == sentence_stop else " …"),
        label=label,
    )
