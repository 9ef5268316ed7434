"""What the first values of a column show about it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from reviewfit.io.ratings import FLAGS, MISSING, is_rating, parse_rating

_VALUES, _TESTED = 300, 100
_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{4}")


def present(values: Iterable[str], most: int = _VALUES) -> list[str]:
    stripped = (value[:300].strip() for value in values)
    return list(islice((value for value in stripped if value.lower() not in MISSING), most))


def share(values: Iterable[str], test: Callable[[str], object]) -> float:
    found = Counter(present(values, _TESTED))
    return sum(count for value, count in found.items() if test(value)) / max(found.total(), 1)


def variety(values: Sequence[str]) -> float:
    """The share of values that are distinct."""
    return len(set(found := present(values))) / max(len(found), 1)


def is_number(value: str) -> bool:
    """Also a date or `4 stars`, but not `Five stars`, which is a review too."""
    return bool(re.search(r"\d", value)) and (not _WORD.search(value) or is_rating(value))


def is_no_text(value: str) -> bool:
    """A number or a flag. `Good` and `bad` are reviews."""
    worded = parse_rating(value).worded and not re.search("(?i)good|bad|👍|👎", value)
    return worded or is_number(value) or value.lower() in FLAGS


def is_small(value: str) -> bool:
    return -2 <= parse_rating(value).value <= 10


def is_verdict(value: str) -> bool:
    """`4 stars` or `positive`, whose spelling alone says that they judge. `Yes` does not."""
    rating = parse_rating(value)
    return (rating.stars and "/" not in value) or (rating.worded and value.lower() not in FLAGS)


def is_prose(value: str) -> bool:
    """Running text, and not a name: names have capitals, and no full stop."""
    words = _WORD.findall(value[:300])
    if len(words) < 3 or value.count(" ") < 2 or "\0" in value or value[0] == "{":
        return _UNSPACED.search(value[:300]) is not None
    if is_rating(value):
        return False
    if len(words) > 25 or re.search(r"\w{4}\.$|[!?]$", value.rstrip()[-5:]):
        return True
    return sum(not word[0].isupper() for word in words) >= max(2, 0.4 * len(words))


def spans_a_scale(values: Iterable[str]) -> bool:
    """Whether the numbers fill a usual scale, as no count or flag does: stars, or -1 to 1."""
    found = {parse_rating(value).value for value in present(values) if is_rating(value)}
    return found - {0} == {-1, 1} or (len(found) > 2 and min(found) > 0 and max(found) in (5, 10))


def is_fixed_by(values: Sequence[str], subjects: Sequence[str]) -> bool:
    """Whether each subject, such as a hotel, has one value in all of its several rows."""
    pairs = set(zip(subjects, values, strict=False))
    return len(pairs) == len(set(subjects)) <= len(values) / 2 and len(set(values)) > 1


def is_derived_from(classes: Sequence[str], ratings: Sequence[str]) -> bool:
    """Return True if the classes are the ratings cut into two or three ranges, in order."""
    rated = (row for row in zip(ratings, classes, strict=False) if all(map(is_rating, row)))
    pairs = {(parse_rating(fine).value, parse_rating(coarse).value) for fine, coarse in rated}
    coarse = [one for _, one in sorted(pairs)]
    is_function = len(dict(pairs)) == len(pairs) and coarse == sorted(coarse)
    return is_function and 1 < len(set(coarse)) < min(len(pairs), 4) and spans_a_scale(ratings)


def mostly_agree(values: Sequence[str], others: Sequence[str]) -> bool:
    """Return True if two columns are equal in most of the rows where the first has a value."""
    equal = [value == other for value, other in zip(values, others, strict=False) if value]
    return sum(equal) > len(equal) * (0.5 if share(values, is_prose) > 0.3 else 0.999)
