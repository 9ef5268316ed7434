"""`builtin:sample`: synthetic book reviews from a seeded generator.

Only `Random.random` is used, whose sequence Python keeps the same from version to version.
"""

import csv
import functools
import io
import tomllib
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import TypeVar

T = TypeVar("T")

_TEXT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PRAISE, BLAME, _STEMS = (_TEXT["words"][kind].split() for kind in ("praise", "blame", "stems"))
_FILLERS = {slot: words.split() for slot, words in _TEXT["fillers"].items()}
_DEGREES = ("", "", "", "really ", "quite ", "rather ", "simply ", "often ", "mostly ", "truly ")
_STARTS = [stem + link for link in ("", "a", "en", "i", "er") for stem in _STEMS]
_NAMES = [a + b for b in ("na", "ric", "wyn", "dor", "la", "mund", "sa") for a in _STARTS]
_PLACES = [a + b for b in ("ford", "wick", "mouth", "bury", "stead", "haven") for a in _STARTS]

_REVIEWS = 4000
_STARS = (1,) * 9 + (2,) * 10 + (3,) * 8 + (4,) * 27 + (5,) * 46
_PRAISE_SHARE = {1: 0.1, 2: 0.24, 3: 0.5, 4: 0.76, 5: 0.92}  # of a review's opinions
_MISRATED, _NEGATED, _COPIED = 0.04, 0.08, 0.05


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


@functools.cache
def sample_csv() -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([("rating", "text", "product", "date"), *sample_rows()])
    return file.getvalue().encode()


def _pick(random: Random, items: Sequence[T], skewed: bool = False) -> T:
    """Return a random item. If `skewed`, early items are more frequent than late ones."""
    position = random.random()
    return items[int(len(items) * (position * position if skewed else position))]


def _review(random: Random, stars: int) -> str:
    facts, opinions = list(_TEXT["facts"]), list(_TEXT["opinions"])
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
