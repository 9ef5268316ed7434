"""Tests on the first values of a column, from which its purpose is detected."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from reviewfit.io.ratings import FLAGS, MISSING, is_rating, parse_rating

_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{4}")  # Thai, Lao, Japanese or Chinese


def non_missing(values: Iterable[str], limit: int = 300) -> list[str]:
    """Return the first `limit` values that are not missing, shortened and stripped."""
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
