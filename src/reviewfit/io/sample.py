"""`builtin:sample`: synthetic book reviews from a seeded generator.

Only `Random.random` is used, whose sequence Python keeps the same from version to version.
"""

import csv
import io
from collections.abc import Sequence
from datetime import date, timedelta
from random import Random
from typing import TypeVar

T = TypeVar("T")


def _words(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# The planted words, the most frequent first.
PRAISE = _words(
    "wonderful excellent gripping brilliant delightful superb moving vivid charming witty "
    "masterful engaging beautiful insightful memorable compelling elegant thrilling inspiring "
    "captivating"
)
BLAME = _words(
    "boring dull tedious awful disappointing predictable clumsy shallow confusing repetitive "
    "bland sloppy lifeless pointless dreadful tiresome contrived forgettable pretentious wooden"
)

_REVIEWS = 4000
_STARS = (1,) * 9 + (2,) * 10 + (3,) * 8 + (4,) * 27 + (5,) * 46
_PRAISE_SHARE = {1: 0.1, 2: 0.24, 3: 0.5, 4: 0.76, 5: 0.92}  # of a review's opinions
_MISRATED, _NEGATED, _COPIED = 0.04, 0.08, 0.05

_ASPECTS = _words(
    "plot writing ending dialogue story prose pacing opening narrator setting translation hero "
    "villain humour research structure romance mystery style premise"
)
_DEGREES = ("", "", "", "really ", "quite ", "rather ", "simply ", "often ", "mostly ", "truly ")
_OPINIONS = (
    "The {aspect} is {opinion}.",
    "I found the {aspect} {opinion}.",
    "Its {aspect} seemed {opinion} to me.",
    "From the first page the {aspect} was {opinion}.",
    "My {relative} thought the {aspect} {opinion}, and I agree.",
    "The chapters about {name} are {opinion}.",
    "As a {genre} it is {opinion}.",
    "Everything that happens in {place} feels {opinion}.",
    "By the middle, the {aspect} had become {opinion}.",
    "What {name} does with the {thing} is {opinion}.",
)
_FACTS = (
    "I bought this {genre} for my {relative} in {month}.",
    "It follows {name}, a {trade} from {place}.",
    "We read it at our club last {month}.",
    "{name} finds an old {thing} and leaves for {place}.",
    "My {relative} lent me a copy.",
    "This is the author's second {genre} set in {place}.",
    "Much turns on a {thing} that belonged to a {trade}.",
    "I finished it on a train to {place}.",
    "A {trade} called {name} tells most of the tale.",
    "You will learn how a {trade} lived.",
    "The paperback has a {thing} on its cover.",
    "{name} and {other} meet again after many years.",
)
_FILLERS = {
    "aspect": _ASPECTS,
    "relative": _words("sister brother mother father aunt uncle daughter son neighbour friend"),
    "genre": _words("novel memoir thriller biography history fantasy saga satire western fable"),
    "month": _words("January February March April June July August September October November"),
    "trade": _words(
        "sailor doctor teacher farmer painter soldier baker lawyer nurse miner tailor pilot judge "
        "monk spy gardener printer weaver smuggler astronomer clerk singer shepherd chemist"
    ),
    "thing": _words(
        "letter map diary key ring photograph violin clock compass lantern coat ledger mirror "
        "telescope suitcase medal boat piano recipe coin knife portrait ticket necklace"
    ),
}
_STEMS = _words(
    "Al Ar Bel Bran Cal Cor Dar Del El Fen Gal Gar Hal Hel Is Jor Kel Lan Lor Mar Mel Nor Or Pel "
    "Quin Ros Sal Tam Thor Ul Val Wil Yar Zel Ash Brom Cas Dun Ev Fal"
)
_LINKS = ("", "a", "en", "i", "er")
_NAMES = [
    stem + link + end
    for end in _words("na ric wyn dor la mund sa")
    for link in _LINKS
    for stem in _STEMS
]
_PLACES = [
    stem + link + end
    for end in _words("ford wick mouth bury stead haven")
    for link in _LINKS
    for stem in _STEMS
]


def sample_rows() -> list[tuple[int, str, str, str]]:
    """Each review's rating, text, product and date."""
    random = Random(2007)
    rows: list[tuple[int, str, str, str]] = []
    while len(rows) < _REVIEWS:
        if rows and random.random() < _COPIED:  # the same review, under another edition
            stars, text, product, day = _pick(random, rows)
            text += " Paperback edition." if random.random() < 0.4 else ""
            product = f"B{(int(product[1:]) + 1 + int(random.random() * 399)) % 400:04}"
        else:
            stars = _pick(random, _STARS)
            text = _review(random, stars)
            stars = _pick(random, _STARS) if random.random() < _MISRATED else stars
            product = f"B{int(random.random() * 400):04}"
            day = (date(2018, 1, 1) + timedelta(int(random.random() * 2190))).isoformat()
        rows.append((stars, text, product, day))
    return rows


def sample_csv() -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([("rating", "text", "product", "date"), *sample_rows()])
    return file.getvalue().encode()


def _pick(random: Random, items: Sequence[T], skewed: bool = False) -> T:
    """One of the items. If `skewed`, the early ones are frequent and the late ones rare."""
    position = random.random()
    return items[int(len(items) * (position * position if skewed else position))]


def _review(random: Random, stars: int) -> str:
    facts, opinions = list(_FACTS), list(_OPINIONS)
    sentences = []
    for forms in [facts] * _pick(random, (2, 2, 3)) + [opinions] * _pick(random, (2, 3, 3, 4, 5)):
        form = forms.pop(int(random.random() * len(forms)))
        fillers = {slot: _pick(random, words) for slot, words in _FILLERS.items()}
        fillers |= {slot: _pick(random, _NAMES, skewed=True) for slot in ("name", "other")}
        place = _pick(random, _PLACES, skewed=True)
        sentences.append(form.format(**fillers, place=place, opinion=_opinion(random, stars)))
    return " ".join(sentences)


def _opinion(random: Random, stars: int) -> str:
    pleased = random.random() < _PRAISE_SHARE[stars]
    negated = random.random() < _NEGATED
    word = _pick(random, PRAISE if pleased != negated else BLAME, skewed=True)
    return f"not {word}" if negated else _pick(random, _DEGREES) + word
