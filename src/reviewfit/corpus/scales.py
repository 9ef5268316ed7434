"""Detect the scale of numeric labels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.errors import UserError, option
from reviewfit.io.headings import LABELS, WORDS, by_name, mentions
from reviewfit.io.ratings import UNORDERED

LabelKind = Literal["stars", "polarity", "classes", "multiclass", "unrated"]

_POLARITIES = ({0, 1}, {-1, 1}, {1, 2}, {-1, 0, 1})
_MAX_OUTLIER_SHARE = 0.1  # up to this share of labels outside a scale count as mistakes
_MIN_LABELS_TO_EXPECT_TOP = 30
_STATED_ENDS = re.compile(r"\b([01]) ?(?:[-–]|to) ?([3-9]|10)\b")  # in a heading: `Rating (1-7)`
_FALSE_ALARM_RATE = 0.01  # the chance of refusing files that do share a scale
_ZERO_TO_TEN_NOTE = "Ratings are read as 0 to 10. If 0 means unrated, give `--rating-scale 1 10`."
THEMES_ALONE = "To find the themes without a model, give `--unrated`."
_NAME_CLASSES = "name the classes with `--positive` and `--negative`"


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    kind: LabelKind
    note: str | None = None


@dataclass(frozen=True)
class ScaleHints:
    """What is known about numeric labels apart from their values."""

    column: str
    stars: bool  # the format or the spelling rules out polarity
    tops: Sequence[float]  # the 5 of each `4/5`
    zero_is_rating: bool  # 0 has a description, as in `0 - Not at all likely`

    @property
    def named_as_rating(self) -> bool:
        """Return True if the column is named like a rating. In such a column, 0 means unrated."""
        return bool(by_name([self.column], LABELS[:1]))


@dataclass(frozen=True)
class FileLabels:
    """The distinct numeric labels of one file, with their counts."""

    name: str
    values: Floats
    counts: Ints
    hints: ScaleHints

    def __str__(self) -> str:
        return f"{self.name} has labels from {self.values.min():g} to {self.values.max():g}"

    @cached_property
    def scale(self) -> tuple[float, float]:
        """Return the ends of the scale that the file would have if it were read alone."""
        stars = self.hints.stars or (self.hints.named_as_rating and 0 not in self.values)
        try:
            scale = detect_scale(self.values, self.counts, replace(self.hints, stars=stars))
        except UserError:
            return float(self.values.min()), float(self.values.max())
        return (1.0 if scale.low < 1 and scale.high >= 5 else scale.low), scale.high


def detect_scale(values: Floats, counts: Ints, hints: ScaleHints) -> Scale:
    """Return the scale of labels that have these `values`, each `counts` times."""
    stars, tops, is_rating = hints.stars, hints.tops, hints.named_as_rating
    if len(tops) > 1:
        listed = " and ".join(f"{top:g}" for top in tops)
        raise UserError(f"The ratings are on different scales, out of {listed}. Put them on one.")
    present = set(values.tolist())
    if tops:
        top = tops[0]
        return _star_scale(present, top, stated=True) if top > 1 else Scale(0.0, top, "stars")
    low, high = min(present, default=1), max(present, default=5)
    for first, last in _STATED_ENDS.findall(hints.column):
        if int(first) <= low and high <= int(last):
            return Scale(float(first), float(last), "stars")
    is_nps = mentions(hints.column, WORDS["promoter"]) and low >= 0 and 7 < high <= 10
    if is_nps or (hints.zero_is_rating and high > 1):
        top = 10.0 if 7 < high <= 10 else high
        return Scale(0.0, top, "stars", f"Ratings are read as 0 to {top:g}.")
    if not stars:
        # A file with one class contains only one of a polarity's values.
        is_one_class = len(present) == 1 and (not is_rating or present == {-1})
        for polarity in _POLARITIES:
            if present == polarity or (is_one_class and present < polarity):
                return _polarity_scale(min(polarity), max(polarity), 0 in present)
        for polarity in _POLARITIES[:3] if not is_rating else ():
            if counts[~np.isin(values, list(polarity))].sum() < 0.01 * counts.sum():
                return _polarity_scale(min(polarity), max(polarity), False)
        ordered = present == {1, 2, 3} or (low == 0 and high > 1 and present <= {*range(5)})
        if (ordered and not is_rating) or present == {*range(-2, 3)}:
            note = (
                f"The labels are read as classes, from {low:g} (the worst) to {high:g} (the best). "
                "If they are stars, give `--rating-scale 1 5`; if in another order, "
                f"{_NAME_CLASSES}. {UNORDERED}."
            )
            return Scale(low, high, "stars", note)
    from_zero = 0 in present and not (stars or is_rating) and high < 5
    total, lowest = counts[values != 0].sum(), 0.5 if _has_half_stars(present) else 1
    for top in () if from_zero else (5.0, 10.0):
        # Many labels that all stay below the top suggest another scale, such as 1 to 7 or 0 to 4.
        misses_top = 5 < high <= 7 if top == 10 else (low, high) == (0, 4)
        if misses_top and total >= _MIN_LABELS_TO_EXPECT_TOP:
            break
        outside = counts[(values != 0) & ((values < lowest) | (values > top))].sum()
        if outside <= _MAX_OUTLIER_SHARE * total or (outside == 1 and total > 4):
            # In surveys, a column named "score" usually runs from 0 to 10.
            if top == 10 and 0 in present and (not is_rating or mentions(hints.column, "score")):
                return Scale(0.0, top, "stars", _ZERO_TO_TEN_NOTE)
            return _star_scale(present, top, stated=stars and top == 5)
    ends = (0, 100) if low >= 0 and 50 < high <= 100 else (f"{low:g}", f"{high:g}")
    raise UserError(
        f"The labels run from {low:g} to {high:g}, which is no usual scale. Give its ends as "
        f"`rating_scale`: `{option('rating_scale', *ends)}`; or {_NAME_CLASSES}. {UNORDERED}."
    )


def refuse_ambiguous_polarity(scale: Scale, hints: ScaleHints) -> None:
    """Raise an error if 1 and 2 could be either two classes or the two lowest star ratings."""
    named_as_stars = hints.named_as_rating or mentions(hints.column, WORDS["stars"])
    if (scale.kind, scale.low, scale.high) == ("polarity", 1, 2) and named_as_stars:
        raise UserError(
            f"The column `{hints.column}` holds only 1 and 2. If these are the lowest stars, no "
            "review is positive, so a model has nothing to learn: export the other ratings too. If "
            "2 means positive and 1 negative, say so: `--positive 2 --negative 1`. "
            f"{THEMES_ALONE}"
        )


def refuse_mixed_scales(files: Sequence[FileLabels]) -> None:
    """Raise an error if one file's labels are on a different scale than the other files' labels.

    A small file may lack the higher ratings by chance, so Fisher's exact test decides.
    """
    for low, high in dict.fromkeys(file.scale for file in files):
        same_scale = [file for file in files if file.scale == (low, high)]
        others = [file for file in files if file.scale != (low, high)]
        if not others:
            return
        values = np.concatenate([file.values for file in others])
        counts = np.concatenate([file.counts for file in others])
        within, total = counts[(values >= low) & (values <= high)].sum(), counts.sum()
        for file in same_scale:
            size, largest = file.counts.sum(), file.values.max()
            # Low and high ratings of one scale may be kept in separate files.
            is_lower_half = largest < min(values.min(), 5) and low == 1
            log_chance = _log_choose(within + size, size) - _log_choose(total + size, size)
            if log_chance < math.log(_FALSE_ALARM_RATE / len(files)) and not is_lower_half:
                other = max(others, key=lambda labels: labels.counts.sum())
                raise UserError(
                    f"The files seem to be rated on different scales: {file}, but {other}. Convert "
                    "them to one scale, or read them separately. If they do share a scale, give "
                    "its ends: `--rating-scale LOW HIGH`."
                )


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _has_half_stars(present: set[float]) -> bool:
    return 0.5 in present and all(value % 0.5 == 0 for value in present)


def _star_scale(present: set[float], top: float, stated: bool) -> Scale:
    """Return a scale up to `top`, with a note if the values also allow another scale."""
    low, high = 0.5 if _has_half_stars(present) else 1.0, max(present, default=top)
    fits_shorter = high in (3, 4) and len(present) >= high - 1  # at most one value is unused
    other_top = high if fits_shorter and top == 5 and not stated else top
    read, note = f"Ratings are read as {low:g} to {top:g}", None
    if 0 in present:
        fix = f"If 0 is the lowest, give `--rating-scale 0 {other_top:g}`."
        note = f"{read}, and 0 as unrated. {fix}"
    elif other_top != top:
        note = f"{read}. If {high:g} is the highest, give `--rating-scale {low:g} {high:g}`."
    elif top == 10 and not stated:
        note = f"{read}. If they are not, set `rating_scale`, as in `--rating-scale 0 10`."
    return Scale(low, top, "stars", note)


def _polarity_scale(low: float, high: float, with_zero: bool) -> Scale:
    alternative = "If they are stars, give `--rating-scale 1 5`."
    if low == -1 and with_zero:
        alternative = "If -1 stands for no label, give `--positive 1 --negative 0`."
    elif low < 1:
        alternative = f"For the reverse, give `--positive {low:g} --negative {high:g}`."
    note = f"The labels are read as polarity: {high:g} is positive and {low:g} is negative."
    return Scale(float(low), float(high), "polarity", f"{note} {alternative}")
