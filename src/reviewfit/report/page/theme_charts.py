"""The data of the page's theme charts: cost bars, heat maps and trends.

templates/themes.html draws them as markup, not images, so they fit a phone and show any alphabet.
"""

import math
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.report.prose.headlines import COMPLAINT, Headline, Selection, segment_lines
from reviewfit.report.prose.themes import costliest_first, percent
from reviewfit.themes.findings import FEWEST_REVIEWS, FINDING_Q, Breakdown, Theme, ThemeFindings

_MAX_SEGMENTS, _MAX_PERIODS, _MAX_ADJUSTED = 15, 24, 3
# The page has a count for each segment, period and rating, and these limits keep it small.
_MAX_LINES, _MAX_COMBINATIONS, MOST_RATINGS = 1000, 45_000, 11
_MAX_OPACITY = 0.75


@dataclass(frozen=True)
class CostBar:
    """One theme's bar. Lengths are percentages of the chart's width."""

    theme: Theme
    length: float
    whisker: tuple[float, float] | None  # its start and its length


@dataclass(frozen=True)
class HeatCell:
    share: str
    selection: Selection
    finding: str = ""  # a CSS class: `negative` for more complaints, and `positive` for fewer
    strength: float = 0.0  # the opacity of its colour
    detail: str = ""  # its tooltip
    has_asterisk: bool = False


@dataclass(frozen=True)
class HeatRow:
    name: str
    reviews: int
    selection: Selection
    cells: list[HeatCell]  # empty if there are too few reviews


@dataclass(frozen=True)
class TrendDot:
    x: float  # this and the next two are percentages of the panel, from its top left
    y: float
    interval: tuple[float, float]
    finding: str
    detail: str
    selection: Selection
    is_incomplete: bool


@dataclass(frozen=True)
class TrendPanel:
    theme: Theme
    adjusted: list[str]  # the verdicts that adjusting changes
    top: str  # the share at the panel's upper edge
    dots: list[TrendDot]
    ends: tuple[str, str]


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
    differs = segments.segment_verdicts() != segments.segment_verdicts("unadjusted_")
    names = [line.name for line in segment_lines(findings)[:_MAX_SEGMENTS]]
    rows = [(name, segments.names.index(name), Selection(segment=name)) for name in names]
    return _heat_rows(findings, segments, rows, segments["expected_share"], differs)


def period_table(findings: ThemeFindings) -> list[HeatRow]:
    periods = findings.periods
    assert periods is not None
    labels = [*periods.names[:-1], periods.names[-1] + " (incomplete)" * bool(periods.cut_off)]
    rows = [(labels[row], row, Selection(period=name)) for row, name in enumerate(periods.names)]
    before, latest = periods["share"] - periods["change"], rows[::-1][:_MAX_PERIODS]
    return _heat_rows(findings, periods, latest, before, np.zeros(before.shape, bool))


def _heat_rows(
    findings: ThemeFindings,
    table: Breakdown,
    rows: list[tuple[str, int, Selection]],
    baseline: Floats,
    has_asterisk: Bools,
) -> list[HeatRow]:
    """Return a heat map. Each of `rows` is a label, an index into the table, and a selection."""
    share, q, themes = table["share"], table["q"], costliest_first(findings)

    def cell(at: tuple[int, int], selection: Selection) -> HeatCell:
        selection = selection._replace(tag=COMPLAINT + themes[at[1]].name)
        text = f"{100 * share[at]:.0f}"
        if math.isnan(q[at]):
            return HeatCell(text, selection)
        doublings = abs(math.log2(max(share[at], 1e-9) / max(baseline[at], 1e-9)))
        comparison = f"{percent(share[at])}, against {percent(max(round(baseline[at], 9), 0))}"
        finding = _finding_class(q[at], share[at] - baseline[at])
        strength = min(0.15 + 0.25 * doublings, _MAX_OPACITY)
        return HeatCell(text, selection, finding, strength, comparison, bool(has_asterisk[at]))

    return [
        HeatRow(
            label,
            table.reviews[row],
            selection,
            [
                cell((row, column), selection)
                for column in themes
                if table.reviews[row] >= FEWEST_REVIEWS
            ],
        )
        for label, row, selection in rows
    ]


def trend_panels(findings: ThemeFindings) -> list[TrendPanel]:
    if not (periods := findings.periods):
        return []
    change, q, *levels = (periods[name] for name in ("change", "q", "share", "low", "high"))
    plain, adjusted = periods.period_verdicts(), periods.period_verdicts("adjusted_")
    differs = (plain != adjusted) & (np.fmin(q, periods["adjusted_q"]) < FINDING_Q)
    drawn = np.flatnonzero(~np.isnan(periods["low"]).all(axis=1))
    if drawn.size < 2:
        return []
    steps = np.array(periods.steps)
    x = 100 * (steps - steps[drawn[0]]) / (steps[drawn[-1]] - steps[drawn[0]])
    panels = []
    for column, theme in costliest_first(findings).items():
        shares = levels[0][:, column]
        if (rows := np.flatnonzero(~np.isnan(levels[1][:, column]))).size:
            top = min(math.ceil(115 * shares[rows].max()) / 100, 1) or 0.01
            y, low, high = (np.maximum(100 - 100 * level[:, column] / top, 0) for level in levels)
            dots = [
                TrendDot(
                    x=float(x[at]),
                    y=float(y[at]),
                    interval=(float(low[at]), float(high[at])),
                    finding=_finding_class(q[at, column], change[at, column]),
                    detail=f"{periods.names[at]}: {percent(shares[at])}",
                    selection=Selection(COMPLAINT + theme.name, period=periods.names[at]),
                    is_incomplete=bool(periods.cut_off) and at == shares.size - 1,
                )
                for at in rows
            ]
            ends = periods.names[drawn[0]], periods.names[drawn[-1]]
            changed = [
                f"{periods.names[at]} {adjusted[at, column].replace('_', ' ') or 'not comparable'}"
                for at in np.flatnonzero(differs[:, column])[-_MAX_ADJUSTED:]
            ]
            if (direction := theme.adjusted_trend.direction) != theme.trend.direction:
                changed.insert(0, direction or "no clear trend")
            panels.append(TrendPanel(theme, changed, f"{top:.0%}", dots, ends))
    return panels


def _finding_class(q: float, excess: float) -> str:
    return ("negative" if excess > 0 else "positive") if q < FINDING_Q else ""
