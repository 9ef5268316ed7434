"""What one label says, however it is spelled."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite, nan

from reviewfit.io.rows import Fault

MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unrated"}
_WORDS = {
    **dict.fromkeys(("positive", "pos", "positiv", "good", "true", "yes", "fresh"), 1.0),
    **dict.fromkeys(("negative", "neg", "negativ", "bad", "false", "no", "rotten"), 0.0),
    **dict.fromkeys(("neutral", "neu", "mixed"), 0.5),
    "recommended": 1.0,
    "not recommended": 0.0,
}
# YAML gives a bare `yes` as true, so a class named either way matches both.
_BOOLEANS = {"yes": "true", "no": "false"}
_SPELLED = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_NUMBER = r"\d{1,9}(?:[.,]\d*)?(?:e[-+]?\d{1,2})?"
_RATING = re.compile(
    rf"(?:rated |rating:? )?(?P<value>[-+]?{_NUMBER}|\.\d+|{'|'.join(_SPELLED)})"
    r"(?P<unit>[ -]?(?:stars?|sterne?n?|étoiles?|estrellas?|stelle|[★⭐*]))?"
    rf"(?: ?(?:/|out of|of|von|sur|de|su) ?(?P<top>{_NUMBER}))?"
    r"(?: ?(?:stars?|sterne?n?|étoiles?|estrellas?|stelle|[★⭐]))?"
)
_DRAWN = re.compile(r"(?P<full>[★⭐*]*)(?P<half>1⁄2)?(?P<empty>☆*)")


@dataclass(frozen=True)
class Rating:
    value: float = nan
    fault: Fault = Fault.NONE
    worded: bool = False
    stars: bool = False  # the spelling says that this is no polarity
    top: float | None = None  # the 5 of `4/5`


def _plain(spelling: str) -> str:
    """Without case, odd spaces, and the marks with which a spreadsheet keeps a number as text."""
    plain = unicodedata.normalize("NFKC", spelling).casefold()
    plain = plain.replace("\ufe0f", "").replace("\u200b", "").replace("−", "-")
    return " ".join(plain.split()).lstrip("=").strip("'\"")


@lru_cache(maxsize=4096)
def _parse(plain: str) -> Rating:
    if plain in MISSING:
        return Rating(fault=Fault.UNRATED)
    if plain in _WORDS:
        return Rating(_WORDS[plain], worded=True)
    if found := _RATING.fullmatch(plain):
        value = float(_SPELLED.get(found["value"], found["value"]).replace(",", "."))
        top = float(found["top"].replace(",", ".")) if found["top"] else None
        if isfinite(value):
            return Rating(value, stars=bool(top or found["unit"]), top=top)
    if found := _DRAWN.fullmatch(plain.replace(" ", "")):
        return Rating(len(found["full"]) + (0.5 if found["half"] else 0.0), stars=True)
    return Rating(fault=Fault.UNREADABLE_LABEL)


def parse_rating(spelling: str) -> Rating:
    """`4`, `4,0`, `4/5`, `4.0 out of 5 stars`, `★★★★☆`, or a word such as `positive`."""
    return _parse(_plain(spelling)) if len(spelling) < 100 else Rating(fault=Fault.UNREADABLE_LABEL)


def is_rating(spelling: str) -> bool:
    return parse_rating(spelling).fault == Fault.NONE


def classify(spelling: str, positive: Sequence[str], negative: Sequence[str]) -> Rating:
    """The class of a category or a list of them. A class without values is all the others."""
    held = _categories(spelling)
    is_positive, is_negative = (
        any(_categories(value) in held for value in values) for values in (positive, negative)
    )
    if is_positive and is_negative:
        return Rating(fault=Fault.BOTH_CLASSES)
    if is_positive or is_negative:
        return Rating(float(is_positive))
    if held == ",," or _plain(spelling) in MISSING:
        return Rating(fault=Fault.UNRATED)
    if positive and negative:
        return Rating(fault=Fault.NEITHER_CLASS)
    return Rating(float(not positive))


def _categories(spelling: str) -> str:
    """`,a,b,`, so that holding a category, even one with commas in its name, is a substring."""
    rating = parse_rating(spelling)
    if (
        rating.fault == Fault.NONE
        and not rating.worded
        and not re.fullmatch(r"\d+,[1-9]", spelling)
    ):
        return f",{rating.value:.15g},"
    items = re.split(r"[,;|\n]", spelling.casefold().strip("[]{} "))
    names = (item.strip().strip("\"'") for item in items)
    return f",{','.join(_BOOLEANS.get(name, name) for name in names)},"
