"""Test whether a column's numbers rise with the praise in the texts, as ratings do.

A few English words are enough to tell ratings from counts. Other languages give no evidence.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.errors import option
from reviewfit.io.ratings import is_rating, parse_rating
from reviewfit.io.records import strings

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
