"""The data of the page's theme charts: cost bars, a heat map of segments, and trends.

templates/themes.html draws them as markup, not images, so they fit a phone and show any alphabet.
"""

import math
from dataclasses import dataclass

import numpy as np

from reviewfit.report.prose.reading import printable
from reviewfit.report.prose.themes import costliest_first, excess_costs, percent
from reviewfit.themes.findings import FEWEST_REVIEWS, FINDING_Q, Theme, ThemeFindings

_MAX_SEGMENTS, _MAX_ADJUSTED = 15, 3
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
    finding: str  # a CSS class: `negative` for more complaints, `positive` for fewer, or empty
    strength: float  # the opacity of its colour
    detail: str  # its tooltip


@dataclass(frozen=True)
class HeatRow:
    segment: str
    reviews: int
    cells: list[HeatCell]  # empty if the segment has too few reviews


@dataclass(frozen=True)
class TrendDot:
    x: float  # this and the next two are percentages of the panel, from its top left
    y: float
    interval: tuple[float, float]
    finding: str
    detail: str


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


def heat_rows(findings: ThemeFindings) -> list[HeatRow]:
    """Return the segments by excess cost, then by size. Small ones are shown only if all fit."""
    if not (segments := findings.segments) or np.isnan(segments["q"]).all():
        return []
    share, expected, q = (segments[name] for name in ("share", "expected_share", "q"))
    sizes, costs = np.array(segments.reviews), excess_costs(findings).sum(axis=1)
    order = np.lexsort((-sizes * (sizes >= FEWEST_REVIEWS), -costs))
    if order.size > _MAX_SEGMENTS:
        order = order[sizes[order] >= FEWEST_REVIEWS][:_MAX_SEGMENTS]

    adjusted, plain = segments.segment_verdicts(), segments.segment_verdicts("unadjusted_")

    def cell(at: tuple[int, int]) -> HeatCell:
        doublings = abs(math.log2(max(share[at], 1e-9) / max(expected[at], 1e-9)))
        comparison = f"{percent(share[at])}, against {percent(expected[at])} expected"
        differs = adjusted[at] != plain[at]
        comparison += f"; whatever the length: {plain[at].replace('_', ' ')}" * differs
        return HeatCell(
            share=f"{100 * share[at]:.0f}{'*' * differs}",
            finding=_finding_class(q[at], share[at] - expected[at]),
            strength=min(0.15 + 0.25 * doublings, _MAX_OPACITY),
            detail=_tooltip(comparison, q[at]),
        )

    themes = costliest_first(findings)
    rows = []
    for row in order:
        cells = [cell((row, column)) for column in themes if sizes[row] >= FEWEST_REVIEWS]
        rows.append(HeatRow(printable(segments.names[row], 80), segments.reviews[row], cells))
    return rows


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
                    detail=_tooltip(f"{periods.names[at]}: {percent(shares[at])}", q[at, column]),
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


def _tooltip(text: str, q: float) -> str:
    return text if math.isnan(q) else f"{text}; q {q:.2g}"
