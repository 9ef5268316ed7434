"""What one label says, however it is spelled."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import nan

from reviewfit.errors import option
from reviewfit.io.rows import Fault

MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unrated"}
FLAGS = {"true", "false", "yes", "no", "y", "n", "t", "f"}
# A word's value is 0.5 plus or minus half of its degree.
_POSITIVE = "pos(?:iti[fv][eo]?s?)?|good|true|yes|fresh|recommended|satisfied|thumbs? ?up"
_POSITIVE += "|👍|likely|happy|agree"
_NEGATIVE = "n[eé]g(?:ati[fv][eo]?s?)?|bad|false|no|rotten|not recommended|(?:dis|un)satisfied"
_NEGATIVE += "|thumbs? ?down|👎|unlikely|unhappy|disagree"
_STRONG, _WEAK = "very|extremely|highly|strongly|overwhelmingly", "somewhat|slightly|mostly"
_WORD = re.compile(
    rf"(?:(?P<strong>{_STRONG}) ?|(?P<weak>{_WEAK}) ?)?(?:(?P<positive>{_POSITIVE})"
    rf"|(?P<negative>{_NEGATIVE})|neu(?:tral|tro|tre)?|mixed|neither \w+ n?or \w+)(?: review)?"
)
# YAML gives a bare `yes` as true, so a class named either way matches both.
_BOOLEANS = {"yes": "true", "no": "false"}
_SPELLED = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "ten": "10"}
_NUMBER = rf"(?:\d{{1,9}}(?:[.,]\d*)?(?:e[-+]?\d{{1,2}})?|\.\d+|{'|'.join(_SPELLED)})"
_UNIT = (
    r"[ -]?(?:stars?|sterne?n?|étoiles?|estrell?as?|stelle|bubbles?|points?|つ星|颗?星|점|[★⭐*])"
)
_ANY_UNIT = rf"(?:{_UNIT}| ?[^\W\d]+)?\.?"  # after `4 of 5`, the word no longer matters
_ANCHOR = r"[^\W\d]+(?:[ /'][^\W\d]+){,4}"
_NO_ANSWER = re.compile(r"n/?a\b|not? (app|rat|ans|op|used)|know|unrated|none")
_RATINGS = [
    re.compile(
        rf"(?:rated |rating:? )?(?P<value>[-+]?{_NUMBER})(?P<unit>{_UNIT})?"
        rf"(?: ?(?:/|out of|of|von|sur|de|su|van|av|na|из|,最多) ?(?P<top>{_NUMBER}){_ANY_UNIT})?"
        rf"(?: ?[-–=:(] ?(?P<anchor>{_ANCHOR})\)?)?"  # as in a survey's `1 - Very poor`
    ),
    re.compile(rf"(?P<anchor>{_ANCHOR}) \((?P<value>\d\d?)\)"),
    re.compile(  # in Japanese, Korean and Turkish, the top comes first
        rf"(?:별 )?(?P<top>{_NUMBER}) ?(?P<unit>つ星のうち|점 만점에|개 중|(?:yıldız )?üzerinden) ?"
        rf"(?P<value>{_NUMBER}){_ANY_UNIT}"
    ),
]
_DRAWN = re.compile(r"(?P<full>[★⭐*]*)(?P<half>\.5)?(?P<empty>☆*)")


@dataclass(frozen=True)
class Rating:
    value: float = nan
    fault: Fault = Fault.NONE
    worded: bool = False
    stars: bool = False  # the spelling says that this is no polarity
    top: float | None = None  # the 5 of `4/5`
    anchored: bool = False  # words say what it means, so even a 0 is a rating


def _plain(spelling: str) -> str:
    """Without case, odd spaces, and the marks with which a spreadsheet keeps a number as text."""
    plain = unicodedata.normalize("NFKC", re.sub(r" ?½|(?<=\d) 1/2\b", ".5", spelling)).casefold()
    plain = plain.replace("\ufe0f", "").replace("\u200b", "").replace("−", "-")
    return " ".join(plain.replace("_", " ").split()).lstrip("=").strip("'\"")


@lru_cache(maxsize=4096)
def _parse(spelling: str) -> Rating:
    plain = _plain(spelling)
    if plain in MISSING or plain == "unsup":
        return Rating(fault=Fault.UNRATED)
    if word := _WORD.fullmatch(plain):
        degree = 2 if word["strong"] else 0.5 if word["weak"] else 1
        side = bool(word["positive"]) - bool(word["negative"])
        return Rating(0.5 + side * degree / 2, worded=True)
    if found := next((m.groupdict() for form in _RATINGS if (m := form.fullmatch(plain))), None):
        numbers, anchor = (found["value"], found.get("top") or "0"), found.get("anchor")
        value, top = (float(_SPELLED.get(n.lstrip("+-"), n).replace(",", ".")) for n in numbers)
        if anchor and _NO_ANSWER.search(anchor):
            return Rating(fault=Fault.UNRATED)
        stars = bool(top or found.get("unit"))
        return Rating(value, stars=stars, top=top or None, anchored=bool(anchor))
    if drawn := _DRAWN.fullmatch(plain.replace(" ", "")):
        return Rating(len(drawn["full"]) + (0.5 if drawn["half"] else 0.0), stars=True)
    return Rating(fault=Fault.UNREADABLE_LABEL)


def parse_rating(spelling: str) -> Rating:
    """`4`, `4,0`, `4/5`, `4.0 out of 5 stars`, `★★★★☆`, or a word such as `positive`."""
    return _parse(spelling) if len(spelling) < 100 else Rating(fault=Fault.UNREADABLE_LABEL)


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
    rating, listed = parse_rating(spelling), re.fullmatch(r"\d+,[1-9]", spelling)
    if rating.fault == Fault.NONE and not rating.worded and not listed:
        return f",{rating.value:.15g},"
    items = re.split(r"[,;|\n]", spelling.casefold().strip("[]{} "))
    names = (item.strip().strip("\"'") for item in items)
    return f",{','.join(_BOOLEANS.get(name, name) for name in names)},"


def naming_classes(words: Sequence[str], *before: str) -> str:
    """The cure for labels in words that we do not know. Which one is positive is for the user."""
    one, other = (
        " ".join([*before, option("positive", good), option("negative", bad)])
        for good, bad in ((words[0], words[-1]), (words[-1], words[0]))
    )
    listed = ", ".join(f"`{word}`" for word in words)
    again = ", with an option for each word" if words[2:] else ""
    return f"sort {listed} into `positive` and `negative`{again}: `{one}` or `{other}`"
