"""A few complaints of each theme, in the reviewers' words."""

import re
from dataclasses import dataclass

import numpy as np

from reviewfit.analysis.passages import shown_text
from reviewfit.themes.reviews import RatedReviews
from reviewfit.themes.tally import CANDIDATES, Place

PASSAGES = 3
_CONTEXT = 40  # tokens on each side, in a sentence that never ends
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


def quotes_of(
    reviews: RatedReviews, places: list[list[Place]], tokenizer: int
) -> list[list[Quote]]:
    """By theme. No two of a theme are alike, or are from copies of one review."""
    wanted = [sorted(own)[:CANDIDATES] for own in places]
    numbers = np.unique(np.array([place.review for own in wanted for place in own], np.int64))
    taken = reviews.texts.take("text", reviews.rows[numbers]).to_pylist()
    texts, found = dict(zip(numbers.tolist(), taken, strict=True)), []
    for own in wanted:
        quotes: dict[int, Quote] = {}
        for place in own:
            if len(quotes) == PASSAGES:
                break
            quote = _quote(texts[place.review], place, float(reviews.y[place.review]), tokenizer)
            if all(quote.text != other.text for other in quotes.values()):
                quotes.setdefault(int(reviews.copies[place.review]), quote)
        found.append(list(quotes.values()))
    return found


def _quote(text: str, place: Place, label: float, tokenizer: int) -> Quote:
    shown, spans = shown_text(text, tokenizer)
    (begin, end), (word, after) = place.sentence, place.words
    first, last = max(begin, word - _CONTEXT), min(end, after + _CONTEXT)
    start, stop, right = spans[word][0], spans[after - 1][1], spans[last - 1][1]
    closing = _CLOSING.match(shown, right)
    return Quote(
        before="… " * (first > begin) + shown[spans[first][0] : start],
        words=shown[start:stop],
        after=shown[stop:right] + (closing[0] if closing and last == end else " …"),
        label=label,
    )
