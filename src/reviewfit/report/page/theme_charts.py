"""The data of the page's theme charts: cost bars, a heat map of segments, and trends.

templates/themes.html draws them as markup, not images, so they fit a phone and show any alphabet.
"""

import math
from dataclasses import dataclass

import numpy as np

from reviewfit.report.prose.reading import printable
from reviewfit.report.prose.themes import costliest_first, excess_costs, percent
from reviewfit.themes.findings import FINDING_Q, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS

_MAX_SEGMENTS = 15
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
    finding: str  # of the later half against the earlier
    top: str  # the share at the panel's upper edge
    dots: list[TrendDot]
    ends: tuple[str, str]


def cost_bars(findings: ThemeFindings) -> list[CostBar]:
    themes = costliest_first(findings).values()
    lost = np.array([np.multiply(theme.stars, -theme.complaint_share.value) for theme in themes])
    finite = np.nan_to_num(lost)
    # Cap the scale, so that one wide interval does not shrink all the bars.
    full_width = min(finite.max(), 1.5 * finite[:, 0].max())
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

    def cell(at: tuple[int, int]) -> HeatCell:
        doublings = abs(math.log2(max(share[at], 1e-9) / max(expected[at], 1e-9)))
        comparison = f"{percent(share[at])}, against {percent(expected[at])} expected"
        return HeatCell(
            share=f"{100 * share[at]:.0f}",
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
    adjusted, change, q = (periods[name] for name in ("adjusted_share", "change", "q"))
    levels = adjusted, periods["adjusted_low"], periods["adjusted_high"]
    drawn = np.flatnonzero(~np.isnan(adjusted).all(axis=1))
    if not drawn.size:
        return []
    steps = np.array(periods.steps)
    x = 100 * (steps - steps[drawn[0]]) / (steps[drawn[-1]] - steps[drawn[0]])
    panels = []
    for column, theme in costliest_first(findings).items():
        shares = adjusted[:, column]
        if (rows := np.flatnonzero(~np.isnan(shares))).size:
            top = math.ceil(115 * shares[rows].max()) / 100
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
            finding = _finding_class(theme.trend_q, theme.trend)
            panels.append(TrendPanel(theme, finding, f"{top:.0%}", dots, ends))
    return panels


def _finding_class(q: float, excess: float) -> str:
    return ("negative" if excess > 0 else "positive") if q < FINDING_Q else ""


def _tooltip(text: str, q: float) -> str:
    return text if math.isnan(q) else f"{text}; q {q:.2g}"
