"""Tests on the first values of a column, from which its purpose is detected.

A few English words are enough to tell ratings from counts. Other languages give no evidence.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.errors import option
from reviewfit.io.ratings import FLAGS, MISSING, is_rating, parse_rating
from reviewfit.io.records import strings

_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{4}")  # Thai, Lao, Japanese or Chinese
Trend = Literal["follows", "opposes", "unrelated", "unknown"]

_MAX_ROWS, _MAX_CHARS, _MIN_PER_TONE = 200, 600, 3
_PRAISE = (
    "(good|great|excellent|love[ds]?|wonderful|best|perfect|amazing|fantastic|awesome|superb"
    "|brilliant|delicious|beautiful|friendly|nice|happy|enjoyed|recommend)(ly)?"
)
_BLAME = (
    "(bad|worst|terrible|awful|horrible|poor(ly)?|waste|disappoint[a-z]+|boring|dull|broken?|rude"
    "|dirty|useless|hated?|avoid|refund|unfortunately)"
)
_NOT = "(not|never|no|[a-z]+n['’]t) (very |so |that |really )?"


def non_missing(values: Iterable[str], limit: int = 300) -> list[str]:
    stripped = (value[:300].strip() for value in values)
    return list(islice((value for value in stripped if value.lower() not in MISSING), limit))


def share(values: Iterable[str], test: Callable[[str], object]) -> float:
    """Return the share of the first 100 non-missing values that pass the test."""
    counts = Counter(non_missing(values, 100))
    return sum(count for value, count in counts.items() if test(value)) / max(counts.total(), 1)


def distinct_share(values: Sequence[str]) -> float:
    sample = non_missing(values)
    return len(set(sample)) / max(len(sample), 1)


def is_number(value: str) -> bool:
    """Return True for a number, a date or `4 stars`. `Five stars` could be a review's text."""
    return bool(re.search(r"\d", value)) and (not _WORD.search(value) or is_rating(value))


def is_number_or_flag(value: str) -> bool:
    """Return True for a number or a word such as `yes`. `Good` and `bad` could be reviews."""
    is_label_word = parse_rating(value).worded and not re.search("(?i)good|bad|👍|👎", value)
    return is_label_word or is_number(value) or value.lower() in FLAGS


def is_in_rating_range(value: str) -> bool:
    return -2 <= parse_rating(value).value <= 10


def is_explicit_rating(value: str) -> bool:
    """Return True for a value that can only be a rating: `4 stars` or `positive`, but not `yes`."""
    rating = parse_rating(value)
    return (rating.stars and "/" not in value) or (rating.worded and value.lower() not in FLAGS)


def is_prose(value: str) -> bool:
    """Return True for running text, as opposed to a name, which has capitals and no full stop."""
    words = _WORD.findall(value[:300])
    if len(words) < 3 or value.count(" ") < 2 or "\0" in value or value[0] == "{":
        return _UNSPACED.search(value[:300]) is not None
    if is_rating(value):
        return False
    if len(words) > 25 or re.search(r"\w{4}\.$|[!?]$", value.rstrip()[-5:]):
        return True
    return sum(not word[0].isupper() for word in words) >= max(2, 0.4 * len(words))


def spans_a_scale(values: Iterable[str]) -> bool:
    """Return True if the numbers cover a usual scale: up to 5, up to 10, or from -1 to 1."""
    seen = {parse_rating(value).value for value in non_missing(values) if is_rating(value)}
    return seen - {0} == {-1, 1} or (len(seen) > 2 and min(seen) > 0 and max(seen) in (5, 10))


def is_constant_within(values: Sequence[str], groupings: Iterable[Sequence[str]]) -> bool:
    """Return True if the values vary, but never within a group of one of the grouping columns."""
    for groups in groupings:
        pairs = set(zip(groups, values, strict=False))
        if len(pairs) == len(set(groups)) <= len(values) / 2:
            return len(set(values)) > 1
    return False


def is_derived_from(classes: Sequence[str], ratings: Sequence[str]) -> bool:
    """Return True if the classes are the ratings cut into two or three ranges, in order."""
    rated = (row for row in zip(ratings, classes, strict=False) if all(map(is_rating, row)))
    pairs = {(parse_rating(fine).value, parse_rating(coarse).value) for fine, coarse in rated}
    coarse = [value for _, value in sorted(pairs)]
    is_function = len(dict(pairs)) == len(pairs) and coarse == sorted(coarse)
    return is_function and 1 < len(set(coarse)) < min(len(pairs), 4) and spans_a_scale(ratings)


def mostly_agree(values: Sequence[str], others: Sequence[str]) -> bool:
    """Return True if two columns are equal in most of the rows where the first has a value."""
    equal = [value == other for value, other in zip(values, others, strict=False) if value]
    return sum(equal) > len(equal) * (0.5 if share(values, is_prose) > 0.3 else 0.999)


def trends(columns: Mapping[str, Sequence[str]], names: Collection[str]) -> dict[str, Trend]:
    """Return how each column in `names` relates to the tone of the text in all other columns."""
    others = [values[:_MAX_ROWS] for name, values in columns.items() if name not in names]
    rows = [" | ".join(cell[:_MAX_CHARS] for cell in row) for row in zip(*others, strict=False)]
    if len(rows) < 2 * _MIN_PER_TONE:
        return dict.fromkeys(names, "unknown")
    tones = _tones(pc.ascii_lower(strings(rows)))
    return {name: _trend(columns[name], tones) for name in names}


def reversal_notes(columns: Mapping[str, Sequence[str]], label: str) -> list[str]:
    """Return a note if low labels seem to be good, as in `is_negative` or German school marks."""
    if trends(columns, [label])[label] != "opposes":
        return []
    values = sorted({parse_rating(value).value for value in columns[label] if is_rating(value)})
    if len(values) > 11 or any(parse_rating(value).worded for value in columns[label][:_MAX_ROWS]):
        return []  # a count is not a scale, and words such as `positive` cannot be reversed
    sides = {"positive": values[: len(values) // 2], "negative": values[(len(values) + 1) // 2 :]}
    fix = " ".join(option(side, f"{value:g}") for side in sides for value in sides[side])
    return [f"Texts of praise have a lower `{label}`. If low is good, give `{fix}`."]


def _tones(texts: pa.Array) -> Floats:
    """Return the sign of praise minus blame in each text. A negated word counts as its opposite."""
    praise, blame, not_praise, not_blame = (
        pc.count_substring_regex(texts, rf"\b{words}\b").to_numpy()
        for words in (_PRAISE, _BLAME, _NOT + _PRAISE, _NOT + _BLAME)
    )
    return np.asarray(np.sign(praise - blame - 2 * (not_praise - not_blame)), np.float64)


def _trend(values: Sequence[str], tones: Floats) -> Trend:
    numbers = np.array([parse_rating(value).value for value in values[: len(tones)]])
    usable = (tones != 0) & np.isfinite(numbers)
    numbers, tones = numbers[usable], tones[usable]
    if min((tones > 0).sum(), (tones < 0).sum()) < _MIN_PER_TONE or not np.ptp(numbers):
        return "unknown"
    correlation = np.corrcoef(numbers, tones)[0, 1]
    # Chance exceeds 2.4 standard errors in fewer than 1% of files, in each direction.
    if abs(correlation) >= max(0.3, 2.4 / np.sqrt(len(tones))):
        return "follows" if correlation > 0 else "opposes"
    return "unrelated" if correlation < 0.2 and len(tones) >= 12 else "unknown"
