"""Texts that spell out their own rating, which a model can read in place of the opinion."""

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats

_NUMBERS = "zero one two three four five six seven eight nine ten"
_STATED = (
    rf"(?i)(?:^|[^\w./])(?P<rating>10|\d|{_NUMBERS.replace(' ', '|')})(?:\.0)?"
    r"(?:[ -]?(?:stars?|sterne?n?)\b|\s?(?:/|out of )\s?(?:5|10|five|ten)\b)"
)
_VALUES = {
    name: value for value, word in enumerate(_NUMBERS.split()) for name in (word, str(value))
}


def giveaway_share(texts: pa.LargeStringArray, y: Floats) -> float:
    """The share of texts whose first stated rating ("five stars", "8/10") is their label."""
    stated = pc.struct_field(pc.extract_regex(texts, _STATED), "rating").to_pylist()
    pairs = zip(stated, y.tolist(), strict=True)
    return sum(_VALUES.get(str(word).lower()) == label for word, label in pairs) / max(y.size, 1)
