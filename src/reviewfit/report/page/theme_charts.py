"""The data of the page's theme charts: cost bars, heat maps and trends.

templates/themes.html draws them as markup, not images, so they fit a phone and show any alphabet.
"""

import math
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.report.prose.headlines import COMPLAINT, Headline, Selection, segment_lines
from reviewfit.report.prose.themes import costliest_first, percent
from reviewfit.themes.findings import FEWEST_REVIEWS, Breakdown, Theme, ThemeFindings

_MAX_SEGMENTS, _MAX_PERIODS = 15, 24
# The page has a count for each segment, period and rating, and these limits keep it small.
_MAX_LINES, _MAX_COMBINATIONS, MOST_RATINGS = 1000, 45_000, 11
_MAX_OPACITY = 0.75
_COLOURS = {"worse": "negative", "better": "positive"}  # the CSS classes of the clear verdicts


class CostBar(NamedTuple):
    """One theme's bar. Lengths are percentages of the chart's width."""

    theme: Theme
    length: float
    whisker: tuple[float, float] | None  # its start and its length


class HeatCell(NamedTuple):
    share: str
    selection: Selection
    colour: str = ""
    strength: float = 0.0  # the opacity of its colour
    detail: str = ""  # its tooltip


class HeatRow(NamedTuple):
    name: str
    reviews: int
    selection: Selection
    cells: list[HeatCell]  # empty if there are too few reviews


class TrendDot(NamedTuple):
    x: float  # this and the next two are percentages of the panel, from its top left
    y: float
    interval: tuple[float, float]
    colour: str
    detail: str
    selection: Selection


class TrendPanel(NamedTuple):
    theme: Theme
    top: str  # the share at the panel's upper edge
    dots: list[TrendDot]


def cost_bars(findings: ThemeFindings) -> list[CostBar]:
    themes = costliest_first(findings).values()
    lost = np.array([np.multiply(theme.stars, -theme.complaint_share.value) for theme in themes])
    if not findings.is_rated:  # the bars show the shares
        lost = np.array([theme.complaint_share for theme in themes]).reshape(-1, 3)[:, [0, 2, 1]]
    finite = np.nan_to_num(lost).reshape(-1, 3)
    # Cap the scale, so that one wide interval does not shrink all the bars.
    full_width = min(finite.max(initial=0), 1.5 * finite[:, 0].max(initial=0))
    lengths = np.clip(100 * lost / full_width, 0, 100) if full_width > 0 else np.zeros_like(lost)
    return [
        CostBar(theme, np.nan_to_num(value), None if math.isnan(high) else (low, high - low))
        for theme, (value, high, low) in zip(themes, lengths.tolist(), strict=True)
    ]


def shown_segments(findings: ThemeFindings) -> list[Headline]:
    periods = len(findings.periods.names) if findings.periods else 1
    combinations = periods * max(min(len(findings.account.labels), MOST_RATINGS), 1)
    most = min(_MAX_LINES, max(_MAX_COMBINATIONS // combinations, _MAX_SEGMENTS))
    return segment_lines(findings)[:most]


def overall_row(findings: ThemeFindings) -> HeatRow:
    cells = [
        HeatCell(f"{100 * theme.complaint_share.value:.0f}", Selection(COMPLAINT + theme.name))
        for theme in costliest_first(findings).values()
    ]
    return HeatRow("all", findings.reviews, Selection(), cells)


def segment_table(findings: ThemeFindings) -> list[HeatRow]:
    """Return the rows of the first segments, unless none could be compared."""
    if not (segments := findings.segments) or np.isnan(segments["q"]).all():
        return []
    names = [line.name for line in segment_lines(findings)[:_MAX_SEGMENTS]]
    rows = {name: Selection(segment=name) for name in names}
    return _heat_rows(findings, segments, rows, segments["expected_share"], "unadjusted")


def period_table(findings: ThemeFindings, periods: Breakdown) -> list[HeatRow]:
    rows = {name: Selection(period=name) for name in periods.names[::-1][:_MAX_PERIODS]}
    return _heat_rows(findings, periods, rows, periods["share"] - periods["change"], "adjusted")


def _heat_rows(
    findings: ThemeFindings, table: Breakdown, rows: dict[str, Selection], usual: Floats, other: str
) -> list[HeatRow]:
    """Return a heat map. A cell gets an asterisk if the `other` test would change its colour."""
    shares, verdicts, other_verdicts = table["share"], table.verdicts(), table.verdicts(f"{other}_")
    themes, heat_rows = costliest_first(findings), []

    def cell(at: tuple[int, int], selection: Selection) -> HeatCell:
        selection = selection._replace(tag=COMPLAINT + themes[at[1]].name)
        text, colour = f"{100 * shares[at]:.0f}", _COLOURS.get(verdicts[at], "")
        if not verdicts[at]:
            return HeatCell(text, selection)
        doublings = abs(math.log2(max(shares[at], 1e-9) / max(usual[at], 1e-9)))
        detail = f"{percent(shares[at])}, against {percent(max(round(usual[at], 9), 0))}"
        if colour != _COLOURS.get(other_verdicts[at], ""):
            text += "*"
            detail += f" ({other}: {other_verdicts[at].replace('_', ' ') or 'not comparable'})"
        return HeatCell(text, selection, colour, min(0.15 + 0.25 * doublings, _MAX_OPACITY), detail)

    for name, selection in rows.items():
        row, label = table.names.index(name), name + " (incomplete)" * table.is_incomplete(name)
        size = table.reviews[row]
        cells = [cell((row, column), selection) for column in themes if size >= FEWEST_REVIEWS]
        heat_rows.append(HeatRow(label, size, selection, cells))
    return heat_rows


def trend_panels(findings: ThemeFindings, periods: Breakdown) -> list[TrendPanel]:
    """Return a chart for each theme that was compared between periods."""
    panels, verdicts = [], periods.verdicts()
    levels = np.array([periods[name] for name in ("share", "low", "high")])
    for column, theme in costliest_first(findings).items():
        rows = np.flatnonzero(~np.isnan(levels[1, :, column]))
        if rows.size < 2:
            continue
        shares, steps = levels[0, rows, column], np.take(periods.steps, rows)
        top = min(math.ceil(115 * shares.max()) / 100, 1) or 0.01
        x = 100 * (steps - steps[0]) / np.ptp(steps)
        y, low, high = np.maximum(100 - 100 * levels[:, rows, column] / top, 0)
        dots = []
        for at, row in enumerate(rows):
            name, colour = periods.names[row], _COLOURS.get(verdicts[row, column], "")
            detail = f"{name}: {percent(shares[at])}"
            selection = Selection(COMPLAINT + theme.name, period=name)
            dots.append(TrendDot(x[at], y[at], (low[at], high[at]), colour, detail, selection))
        panels.append(TrendPanel(theme, f"{top:.0%}", dots))
    return panels
