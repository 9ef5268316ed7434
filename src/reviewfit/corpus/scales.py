"""Detecting the scale of numeric labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.errors import UserError

LabelKind = Literal["stars", "polarity", "classes"]

_POLARITIES = ({0, 1}, {-1, 1}, {1, 2}, {-1, 0, 1})
_STRAY_SHARE = 0.1  # fewer labels than this beyond a scale are mistakes, not a wider scale


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    kind: LabelKind
    note: str | None = None

    @property
    def midpoint(self) -> float:
        return (self.low + self.high) / 2


def detect_scale(
    values: Floats, counts: Ints, *, stars: bool, tops: Sequence[float], rated: bool
) -> Scale:
    """The scale of labels that have these distinct `values`, each `counts` times.

    `stars`: the format or the spelling rules out polarity. `tops`: the 5 of each `4/5`.
    `rated`: the column's name is that of a rating, in which 0 stands for no rating.
    """
    if len(tops) > 1:
        listed = " and ".join(f"{top:g}" for top in tops)
        raise UserError(f"The ratings are on different scales, out of {listed}. Put them on one.")
    if tops:
        return Scale(1.0 if tops[0] > 1 else 0.0, tops[0], "stars")
    present = set(values.tolist())
    if not stars:
        # A file of one class holds only one of a polarity's values.
        half = len(present) == 1 and (not rated or present == {-1})
        for polarity in _POLARITIES:
            if present == polarity or (half and present < polarity):
                return _polarity(min(polarity), max(polarity))
        for polarity in _POLARITIES[:3] if not rated else ():
            if counts[~np.isin(values, list(polarity))].sum() < 0.01 * counts.sum():
                return _polarity(min(polarity), max(polarity))
    from_zero = 0 in present and not (stars or rated) and max(present) < 5
    total = counts[values != 0].sum()
    for high in () if from_zero else (5.0, 10.0):
        outside = counts[(values != 0) & ((values < 1) | (values > high))].sum()
        if outside <= _STRAY_SHARE * total or (outside == 1 and total > 4):
            note = "Ratings are read as 1 to 10. If they are not, set `rating_scale`."
            return Scale(1.0, high, "stars", note if high == 10 else None)
    low, high = min(present), max(present)
    raise UserError(
        f"The labels run from {low:g} to {high:g}, which is no usual scale. Give its ends, as in "
        f"`rating_scale: [{low:g}, {high:g}]`, or name the classes with `positive` and `negative`."
    )


def _polarity(low: float, high: float) -> Scale:
    note = (
        f"The labels are read as polarity: {high:g} is positive and {low:g} is negative. If they "
        "are stars, set `rating_scale`."
    )
    return Scale(float(low), float(high), "polarity", note)
