"""Detecting the scale of numeric labels."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.errors import UserError, option
from reviewfit.io.headings import LABELS, WORDS, by_name, mentions

LabelKind = Literal["stars", "polarity", "classes"]

_POLARITIES = ({0, 1}, {-1, 1}, {1, 2}, {-1, 0, 1})
_STRAY_SHARE = 0.1  # fewer labels than this beyond a scale are mistakes, not a wider scale
_ENOUGH_TO_REACH_THE_TOP = 30  # labels
_STATED_ENDS = re.compile(r"\b([01]) ?(?:[-–]|to) ?([3-9]|10)\b")  # in a heading: `Rating (1-7)`
_CHANCE_OF_FALSE_ALARM = 0.01  # that files of one scale are taken to have several
_FROM_ZERO_TO_TEN = "Ratings are read as 0 to 10. If 0 means unrated, give `--rating-scale 1 10`."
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


@dataclass(frozen=True)
class ScaleHints:
    """What is known of numeric labels beside their values."""

    column: str
    stars: bool  # the format or the spelling rules out polarity
    tops: Sequence[float]  # the 5 of each `4/5`
    zero_is_rating: bool  # it has words beside it, as in `0 - Not at all likely`

    @property
    def rated(self) -> bool:
        """Whether the column has the name of a rating, in which 0 stands for no rating."""
        return bool(by_name([self.column], LABELS[:1]))


@dataclass(frozen=True)
class FileLabels:
    """The distinct numeric labels of one file, and how often it has each."""

    name: str
    values: Floats
    counts: Ints
    hints: ScaleHints

    def __str__(self) -> str:
        return f"{self.name} has labels from {self.values.min():g} to {self.values.max():g}"

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The ends of the scale that the file would have if it were read alone."""
        hints = replace(
            self.hints, stars=self.hints.stars or (self.hints.rated and 0 not in self.values)
        )
        try:
            scale = detect_scale(self.values, self.counts, hints)
        except UserError:
            return float(self.values.min()), float(self.values.max())
        return (1.0 if scale.low < 1 and scale.high >= 5 else scale.low), scale.high


def detect_scale(values: Floats, counts: Ints, hints: ScaleHints) -> Scale:
    """Return the scale of labels that have these `values`, each `counts` times."""
    stars, tops, rated = hints.stars, hints.tops, hints.rated
    if len(tops) > 1:
        listed = " and ".join(f"{top:g}" for top in tops)
        raise UserError(f"The ratings are on different scales, out of {listed}. Put them on one.")
    present = set(values.tolist())
    if tops:
        return _stars(present, tops[0], True) if tops[0] > 1 else Scale(0.0, tops[0], "stars")
    low, high = min(present, default=1), max(present, default=5)
    for first, last in _STATED_ENDS.findall(hints.column):
        if int(first) <= low and high <= int(last):
            return Scale(float(first), float(last), "stars")
    is_nps = mentions(hints.column, WORDS["promoter"]) and low >= 0 and 7 < high <= 10
    if is_nps or (hints.zero_is_rating and high > 1):
        top = 10.0 if 7 < high <= 10 else high
        return Scale(0.0, top, "stars", f"Ratings are read as 0 to {top:g}.")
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
        # So many labels that never reach the top are on another scale, such as 1 to 7 or 0 to 4.
        falls_short = 5 < high <= 7 if top == 10 else (low, high) == (0, 4)
        if falls_short and total >= _ENOUGH_TO_REACH_THE_TOP:
            break
        outside = counts[(values != 0) & ((values < lowest) | (values > top))].sum()
        if outside <= _STRAY_SHARE * total or (outside == 1 and total > 4):
            # Surveys call their question from 0 to 10 a score.
            if top == 10 and 0 in present and (not rated or mentions(hints.column, "score")):
                return Scale(0.0, top, "stars", _FROM_ZERO_TO_TEN)
            return _stars(present, top, stated=stars and top == 5)
    ends = (0, 100) if low >= 0 and 50 < high <= 100 else (f"{low:g}", f"{high:g}")
    raise UserError(
        f"The labels run from {low:g} to {high:g}, which is no usual scale. Give its ends as "
        f"`rating_scale`: `{option('rating_scale', *ends)}`; or {_NAME_THEM}."
    )


def refuse_ambiguous_polarity(scale: Scale, hints: ScaleHints) -> None:
    """Stop where 1 and 2 may be two classes, or the two worst ratings of a longer scale."""
    named_as_stars = hints.rated or mentions(hints.column, WORDS["stars"])
    if (scale.kind, scale.low, scale.high) == ("polarity", 1, 2) and named_as_stars:
        raise UserError(
            f"The column `{hints.column}` holds only 1 and 2. If these are the lowest stars, no "
            "review is positive, so a model has nothing to learn: export the other ratings too. If "
            "2 means positive and 1 negative, say so: `--positive 2 --negative 1`."
        )


def refuse_mixed_scales(files: Sequence[FileLabels]) -> None:
    """Stop if one file's labels lie on another scale than the other files' labels.

    A small file may lack the higher ratings by chance, so Fisher's exact test decides.
    """
    by_scale = defaultdict[tuple[float, float], list[FileLabels]](list)
    for file in files:
        by_scale[file.scale].append(file)
    for (low, high), alike in by_scale.items():
        others = [file for file in files if file.scale != (low, high)]
        if not others:
            return
        values = np.concatenate([file.values for file in others])
        counts = np.concatenate([file.counts for file in others])
        within, total = counts[(values >= low) & (values <= high)].sum(), counts.sum()
        for file in alike:
            size, largest = file.counts.sum(), file.values.max()
            # Low and high ratings of one scale may be kept in separate files.
            is_lower_half = largest < min(values.min(), 5) and low == 1
            log_chance = _log_choose(within + size, size) - _log_choose(total + size, size)
            if log_chance < math.log(_CHANCE_OF_FALSE_ALARM / len(files)) and not is_lower_half:
                other = max(others, key=lambda own: own.counts.sum())
                raise UserError(
                    f"The files seem to be rated on different scales: {file}, but {other}. Convert "
                    "them to one scale, or read them separately. If they do share a scale, give "
                    "its ends: `--rating-scale LOW HIGH`."
                )


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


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
