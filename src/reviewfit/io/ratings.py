"""Parse ratings, classes and numbers as people write them, such as `4 stars`, `12,5` or `$20`."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import nan

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats
from reviewfit.errors import option
from reviewfit.io.records import distinct
from reviewfit.io.rows import Fault

MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "unrated"}
UNORDERED = (
    "If they are classes without an order, such as topics, give `--task multiclass` (in a config, "
    "`task: multiclass`)"
)
NO_CATEGORY = MISSING - {"none", "unrated"}  # those two can be names of categories
FLAGS = {"true", "false", "yes", "no", "y", "n", "t", "f"}
_POSITIVE = "pos(?:iti[fv][eo]?s?)?|good|true|yes|fresh|recommended|satisfied|thumbs? ?up"
_POSITIVE += "|👍|likely|happy|agree"
_NEGATIVE = "n[eé]g(?:ati[fv][eo]?s?)?|bad|false|no|rotten|not recommended|(?:dis|un)satisfied"
_NEGATIVE += "|thumbs? ?down|👎|unlikely|unhappy|disagree"
_STRONG, _WEAK = "very|extremely|highly|strongly|overwhelmingly", "somewhat|slightly|mostly"
_WORD = re.compile(
    rf"(?:(?P<strong>{_STRONG}) ?|(?P<weak>{_WEAK}) ?)?(?:(?P<positive>{_POSITIVE})"
    rf"|(?P<negative>{_NEGATIVE})|neu(?:tral|tro|tre)?|mixed|neither \w+ n?or \w+)(?: review)?"
)
# YAML parses a bare `yes` as true, so the two spellings must name the same class.
_BOOLEANS = {"yes": "true", "no": "false"}
_DIGITS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "ten": "10"}
_NUMBER = rf"(?:\d{{1,9}}(?:[.,]\d*)?(?:e[-+]?\d{{1,2}})?|\.\d+|{'|'.join(_DIGITS)})"
_UNIT = (
    r"[ -]?(?:stars?|sterne?n?|étoiles?|estrell?as?|stelle|bubbles?|points?|つ星|颗?星|점|[★⭐*])"
)
_ANY_UNIT = rf"(?:{_UNIT}| ?[^\W\d]+)?\.?"  # any word may follow `4 of 5`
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
_STAR_SYMBOLS = re.compile(r"(?P<full>[★⭐*]*)(?P<half>\.5)?(?P<empty>☆*)")
_DECORATION = re.compile(r"[\s$€£¥₹%']")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE](-\d+|\+?\d\d?))?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+")


@dataclass(frozen=True)
class Rating:
    value: float = nan
    fault: Fault = Fault.NONE
    worded: bool = False  # the label is a word such as `positive`
    stars: bool = False  # the spelling shows a scale, as `4 stars` does, so it is not a polarity
    top: float | None = None  # the 5 of `4/5`
    anchored: bool = False  # it has a description, as in `0 - Poor`, so even 0 is a rating


def _normalise(spelling: str) -> str:
    """Remove case, unusual spaces, and the marks that make a spreadsheet keep a number as text."""
    text = unicodedata.normalize("NFKC", re.sub(r" ?½|(?<=\d) 1/2\b", ".5", spelling)).casefold()
    text = text.replace("\ufe0f", "").replace("\u200b", "").replace("−", "-")
    return " ".join(text.replace("_", " ").split()).lstrip("=").strip("'\"")


@lru_cache(maxsize=4096)
def _parse(spelling: str) -> Rating:
    text = _normalise(spelling)
    if text in MISSING or text == "unsup":
        return Rating(fault=Fault.UNRATED)
    if word := _WORD.fullmatch(text):
        # Neutral is 0.5, `positive` is 1, and `very positive` is 1.5.
        degree = 2 if word["strong"] else 0.5 if word["weak"] else 1
        sign = bool(word["positive"]) - bool(word["negative"])
        return Rating(0.5 + sign * degree / 2, worded=True)
    if parts := next((m.groupdict() for form in _RATINGS if (m := form.fullmatch(text))), None):
        numbers, anchor = (parts["value"], parts.get("top") or "0"), parts.get("anchor")
        value, top = (float(_DIGITS.get(n.lstrip("+-"), n).replace(",", ".")) for n in numbers)
        if anchor and _NO_ANSWER.search(anchor):
            return Rating(fault=Fault.UNRATED)
        stars = bool(top or parts.get("unit"))
        return Rating(value, stars=stars, top=top or None, anchored=bool(anchor))
    if symbols := _STAR_SYMBOLS.fullmatch(text.replace(" ", "")):
        return Rating(len(symbols["full"]) + (0.5 if symbols["half"] else 0.0), stars=True)
    return Rating(fault=Fault.UNREADABLE_LABEL)


def parse_rating(spelling: str) -> Rating:
    """Parse `4`, `4,0`, `4/5`, `4.0 out of 5 stars`, `★★★★☆`, or a word such as `positive`."""
    return _parse(spelling) if len(spelling) < 100 else Rating(fault=Fault.UNREADABLE_LABEL)


def is_rating(spelling: str) -> bool:
    return parse_rating(spelling).fault == Fault.NONE


def classify(spelling: str, positive: Sequence[str], negative: Sequence[str]) -> Rating:
    """Return 1 if the label has a positive category, 0 if it has a negative one, or a fault.

    If the user gave values for only one class, every other category belongs to the other class.
    """
    categories = _category_list(spelling)
    is_positive = any(_category_list(value) in categories for value in positive)
    is_negative = any(_category_list(value) in categories for value in negative)
    if is_positive and is_negative:
        return Rating(fault=Fault.BOTH_CLASSES)
    if is_positive or is_negative:
        return Rating(float(is_positive))
    if categories == ",," or _normalise(spelling) in MISSING:
        return Rating(fault=Fault.UNRATED)
    if positive and negative:
        return Rating(fault=Fault.NEITHER_CLASS)
    return Rating(float(not positive))


def _category_list(spelling: str) -> str:
    """Return the categories as `,a,b,`, so that a substring test finds one, even with commas."""
    rating, is_list = parse_rating(spelling), re.fullmatch(r"\d+,[1-9]", spelling)
    if rating.fault == Fault.NONE and not rating.worded and not is_list:
        return f",{rating.value:.15g},"
    items = re.split(r"[,;|\n]", spelling.casefold().strip("[]{} "))
    names = (item.strip().strip("\"'") for item in items)
    return f",{','.join(_BOOLEANS.get(name, name) for name in names)},"


def class_advice(words: Sequence[str], *before: str) -> str:
    """Return advice on assigning unknown label words to classes, with both possible orders."""
    forward, backward = (
        " ".join([*before, option("positive", good), option("negative", bad)])
        for good, bad in ((words[0], words[-1]), (words[-1], words[0]))
    )
    listed = ", ".join(f"`{word}`" for word in words)
    repeat = ", with an option for each word" if words[2:] else ""
    advice = f"sort {listed} into `positive` and `negative`{repeat}: `{forward}` or `{backward}`"
    return f"{advice}. {UNORDERED}" if words[2:] else advice


def has_decimal_comma(values: pa.Array) -> bool:
    """Return True if some number has a comma that cannot be a separator of thousands."""
    spellings = (_DECORATION.sub("", value) for value in distinct(values)[0].to_pylist())
    return any(_DECIMAL_COMMA.fullmatch(s) and not _THOUSANDS.fullmatch(s) for s in spellings)


def parse_numbers(values: pa.Array, decimal_comma: bool) -> tuple[Floats, Bools]:
    """Return the numbers, with NaN for other values, and a mask of the unreadable values.

    A value that is empty or `N/A` is missing, and does not count as unreadable.
    """

    def parse(spelling: str) -> float:
        text = _DECORATION.sub("", spelling).replace("−", "-")
        if decimal_comma and re.fullmatch(r".*,\d+|[-+]?[1-9]\d{,2}(\.\d{3})+", text):
            text = text.replace(".", "").replace(",", ".")
        elif _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        return float(text) if _PLAIN_NUMBER.fullmatch(text) else np.nan

    unique, index = distinct(values)
    spellings = unique.to_pylist()
    numbers = np.array([parse(spelling) for spelling in spellings], float)
    is_missing = np.array([spelling.casefold() in MISSING for spelling in spellings], bool)
    return numbers[index], (np.isnan(numbers) & ~is_missing)[index]
