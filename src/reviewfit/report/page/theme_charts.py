"""What the page draws of a dataset's themes: bars of cost, a heat map and the trends.

They are the page's own markup, not images, so that they fit a phone and show any script.
"""

import math
from dataclasses import dataclass

import numpy as np

from reviewfit.report.prose.reading import printable
from reviewfit.report.prose.themes import excess_costs, percent
from reviewfit.report.tables.themes import costliest_first
from reviewfit.themes.findings import FINDING, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS

_MOST_SEGMENTS = 15
_DARKEST = 0.75


@dataclass(frozen=True)
class CostBar:
    """Lengths are percentages of the chart's width."""

    theme: Theme
    length: float
    whisker: tuple[float, float] | None  # its start and its length


@dataclass(frozen=True)
class HeatCell:
    share: str
    finding: str  # `negative` for more complaints, `positive` for fewer, or nothing
    strength: float
    detail: str


@dataclass(frozen=True)
class HeatRow:
    segment: str
    reviews: int
    cells: list[HeatCell]  # none for one that is too small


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
    themes = [findings.themes[number] for number in costliest_first(findings)]
    lost = np.array([np.multiply(own.stars, -own.complaint_share.value) for own in themes])
    longest = np.nan_to_num(lost)
    reach = min(longest.max(), 1.5 * longest[:, 0].max())  # one wide interval may not shrink all
    lengths = np.clip(100 * lost / reach, 0, 100) if reach > 0 else np.zeros_like(lost)
    return [
        CostBar(theme, np.nan_to_num(value), None if math.isnan(most) else (least, most - least))
        for theme, (value, most, least) in zip(themes, lengths.tolist(), strict=True)
    ]


def heat_rows(findings: ThemeFindings) -> list[HeatRow]:
    """Those whose findings cost most, then the largest. Small ones follow unranked, if all fit."""
    if not (segments := findings.segments) or np.isnan(segments["q"]).all():
        return []
    share, expected, q = (segments[name] for name in ("share", "expected_share", "q"))
    sizes, costs = np.array(segments.reviews), excess_costs(findings).sum(axis=1)
    order = np.lexsort((-sizes * (sizes >= FEWEST_REVIEWS), -costs))
    if order.size > _MOST_SEGMENTS:
        order = order[sizes[order] >= FEWEST_REVIEWS][:_MOST_SEGMENTS]

    def cell(at: tuple[int, int]) -> HeatCell:
        doublings = abs(math.log2(max(share[at], 1e-9) / max(expected[at], 1e-9)))
        return HeatCell(
            share=f"{100 * share[at]:.0f}",
            finding=_finding(q[at], share[at] - expected[at]),
            strength=min(0.15 + 0.25 * doublings, _DARKEST),
            detail=f"{percent(share[at])}, against {percent(expected[at])} expected{_q(q[at])}",
        )

    themes = costliest_first(findings)
    return [
        HeatRow(
            printable(segments.names[place], 80),
            segments.reviews[place],
            [cell((place, number)) for number in themes if sizes[place] >= FEWEST_REVIEWS],
        )
        for place in order
    ]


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
    for number in costliest_first(findings):
        theme, shares = findings.themes[number], adjusted[:, number]
        if (places := np.flatnonzero(~np.isnan(shares))).size:
            top = math.ceil(115 * shares[places].max()) / 100
            y, low, high = (np.maximum(100 - 100 * own[:, number] / top, 0) for own in levels)
            dots = [
                TrendDot(
                    x=float(x[at]),
                    y=float(y[at]),
                    interval=(float(low[at]), float(high[at])),
                    finding=_finding(q[at, number], change[at, number]),
                    detail=f"{periods.names[at]}: {percent(shares[at])}{_q(q[at, number])}",
                )
                for at in places
            ]
            ends = periods.names[drawn[0]], periods.names[drawn[-1]]
            finding = _finding(theme.trend_q, theme.trend)
            panels.append(TrendPanel(theme, finding, f"{top:.0%}", dots, ends))
    return panels


def _finding(q: float, excess: float) -> str:
    return ("negative" if excess > 0 else "positive") if q < FINDING else ""


def _q(q: float) -> str:
    return "" if math.isnan(q) else f"; q {q:.2g}"
