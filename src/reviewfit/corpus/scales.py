"""Detecting the scale of numeric labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.errors import UserError, option

LabelKind = Literal["stars", "polarity", "classes"]

_POLARITIES = ({0, 1}, {-1, 1}, {1, 2}, {-1, 0, 1})
_STRAY_SHARE = 0.1  # fewer labels than this beyond a scale are mistakes, not a wider scale
_NAME_THEM = "name the classes with `--positive` and `--negative`"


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
    """The scale of labels that have these `values`, each `counts` times.

    `stars`: the format or the spelling rules out polarity. `tops`: the 5 of each `4/5`.
    `rated`: the column's name is that of a rating, in which 0 stands for no rating.
    """
    if len(tops) > 1:
        listed = " and ".join(f"{top:g}" for top in tops)
        raise UserError(f"The ratings are on different scales, out of {listed}. Put them on one.")
    present = set(values.tolist())
    if tops:
        return _stars(present, tops[0], True) if tops[0] > 1 else Scale(0.0, tops[0], "stars")
    low, high = min(present, default=1), max(present, default=5)
    if not stars:
        # A file of one class holds only one of a polarity's values.
        half = len(present) == 1 and (not rated or present == {-1})
        for polarity in _POLARITIES:
            if present == polarity or (half and present < polarity):
                return _polarity(min(polarity), max(polarity), 0 in present)
        for polarity in _POLARITIES[:3] if not rated else ():
            if counts[~np.isin(values, list(polarity))].sum() < 0.01 * counts.sum():
                return _polarity(min(polarity), max(polarity), False)
        ordered = present == {1, 2, 3} or (low == 0 and high > 1 and present <= {*range(5)})
        if (ordered and not rated) or present == {*range(-2, 3)}:
            note = (
                f"The labels are read as classes, from {low:g} (the worst) to {high:g} (the best). "
                f"If they are stars, give `--rating-scale 1 5`; if in another order, {_NAME_THEM}."
            )
            return Scale(low, high, "stars", note)
    from_zero = 0 in present and not (stars or rated) and high < 5
    total, lowest = counts[values != 0].sum(), 0.5 if _has_half_stars(present) else 1
    for top in () if from_zero else (5.0, 10.0):
        outside = counts[(values != 0) & ((values < lowest) | (values > top))].sum()
        if outside <= _STRAY_SHARE * total or (outside == 1 and total > 4):
            return _stars(present, top, stated=stars and top == 5)
    ends = (0, 100) if low >= 0 and 50 < high <= 100 else (f"{low:g}", f"{high:g}")
    raise UserError(
        f"The labels run from {low:g} to {high:g}, which is no usual scale. Give its ends as "
        f"`rating_scale`: `{option('rating_scale', *ends)}`; or {_NAME_THEM}."
    )


def _has_half_stars(present: set[float]) -> bool:
    return 0.5 in present and all(value % 0.5 == 0 for value in present)


def _stars(present: set[float], top: float, stated: bool) -> Scale:
    """With a note that gives the other reading, where the values allow one."""
    low, high = 0.5 if _has_half_stars(present) else 1.0, max(present, default=top)
    shorter = high in (3, 4) and len(present) >= high - 1  # with at most one of its values unused
    other = high if shorter and top == 5 and not stated else top
    read, note = f"Ratings are read as {low:g} to {top:g}", None
    if 0 in present:
        note = f"{read}, and 0 as unrated. If 0 is the lowest, give `--rating-scale 0 {other:g}`."
    elif other != top:
        note = f"{read}. If {high:g} is the highest, give `--rating-scale {low:g} {high:g}`."
    elif top == 10 and not stated:
        note = f"{read}. If they are not, set `rating_scale`, as in `--rating-scale 0 10`."
    return Scale(low, top, "stars", note)


def _polarity(low: float, high: float, with_zero: bool) -> Scale:
    other = "If they are stars, give `--rating-scale 1 5`."
    if low == -1 and with_zero:
        other = "If -1 stands for no label, give `--positive 1 --negative 0`."
    elif low < 1:
        other = f"For the reverse, give `--positive {low:g} --negative {high:g}`."
    note = f"The labels are read as polarity: {high:g} is positive and {low:g} is negative."
    return Scale(float(low), float(high), "polarity", f"{note} {other}")
