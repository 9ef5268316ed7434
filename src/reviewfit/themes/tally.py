"""One pass over the sentences: what each review mentions, praises and complains of."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.corpus.reviews import mix
from reviewfit.themes.judging import Verdicts
from reviewfit.themes.matching import Matches, ThemeMatcher
from reviewfit.themes.reviews import RatedReviews, Sentences

_PRAISING = 0.75  # a sentence praises if it is more positive than this share of all
_CLEAR = -2.0  # a sentence with log odds under this is a clear complaint
_QUOTABLE_TOKENS = 6, 40
CANDIDATES = 40  # for a theme's passages, from each batch


class Place(NamedTuple):
    """A complaint that could be quoted. Tokens count from its review's first."""

    rank: float  # the lowest is quoted first
    review: int
    sentence: tuple[int, int]  # its first token, and the one after its last
    words: tuple[int, int]


@dataclass(frozen=True)
class Tally:
    mentions: Bools  # this and the next two are reviews by themes
    complaints: Bools
    praise: Bools
    sentences: Ints  # this and the next two count them in each review
    negative: Ints
    negative_of_no_theme: Ints
    unmatched: list[tuple[str, str]]  # each entry that no review holds, after its theme
    places: list[list[Place]]  # by theme


def tally_themes(
    reviews: RatedReviews, verdicts: Verdicts, lists: ThemeLists, tokenizer: int
) -> Tally:
    matcher, size = ThemeMatcher(lists, reviews.words, tokenizer), reviews.rows.size
    mentions, complaints, praise = (np.zeros((size, len(lists)), bool, "F") for _ in range(3))
    counts, used = np.zeros((3, size), np.int64), np.zeros(len(matcher.entries), bool)
    places: list[list[Place]] = [[] for _ in lists]
    praising = max(0.0, float(np.quantile(verdicts.log_odds, _PRAISING)))
    for some in reviews.sentences():
        log_odds, found = verdicts.log_odds[some.numbers], matcher.find(some.tokens)
        sentence, negative = np.searchsorted(some.offsets, found.token, "right") - 1, log_odds < 0
        used[found.entry] = True
        every = np.ones_like(negative)
        for marks, own in (mentions, every), (complaints, negative), (praise, log_odds >= praising):
            within = own[sentence]
            marks[some.review[sentence[within]], found.theme[within]] = True
        of_no_theme = negative & (np.bincount(sentence, minlength=negative.size) == 0)
        for count, own in zip(counts, (every, negative, of_no_theme), strict=True):
            np.add.at(count, some.review[own], 1)
        complained = Matches(*(own[negative[sentence]] for own in found))
        _add_places(places, reviews, some, complained, log_odds > _CLEAR)
    unmatched = [entry for entry, seen in zip(matcher.entries, used, strict=True) if not seen]
    return Tally(mentions, complaints, praise, counts[0], counts[1], counts[2], unmatched, places)


def _add_places(
    places: list[list[Place]], reviews: RatedReviews, some: Sentences, found: Matches, mild: Bools
) -> None:
    """By lot, but first the clear ones of low-rated reviews that read well alone."""
    sentence = np.searchsorted(some.offsets, found.token, "right") - 1
    review, start, stop = some.review[sentence], some.offsets[sentence], some.offsets[sentence + 1]
    first = some.offsets[np.searchsorted(some.review, review)]
    awkward = np.clip(stop - start, *_QUOTABLE_TOKENS) != stop - start
    crowded = np.bincount(sentence)[sentence] > 1
    pleased = np.sign(reviews.y[review] - sum(reviews.scale) / 2) + 1
    lot = mix(reviews.key[review], 3) / 2.0**64
    rank = 8 * pleased + 4 * awkward + 2 * mild[sentence] + crowded + lot
    for theme, own in enumerate(places):
        matches = np.flatnonzero(found.theme == theme)
        matches = matches[np.argsort(rank[matches], kind="stable")]
        families = np.unique(reviews.copies[review[matches]], return_index=True)[1]
        for at in matches[np.sort(families)[:CANDIDATES]]:
            ends = np.array(
                [start[at], stop[at], found.token[at], found.token[at] + found.size[at]]
            )
            begin, end, word, after = (ends - first[at]).tolist()
            own.append(Place(float(rank[at]), int(review[at]), (begin, end), (word, after)))
