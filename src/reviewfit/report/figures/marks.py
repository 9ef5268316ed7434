"""What several figures draw alike: which points, a curve over the splits, a shaded table."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.arrays import Floats
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import COLOURS, GREY, LineStyle, Sheet
from reviewfit.report.prose.points import legend_labels
from reviewfit.report.tables.notes import dataset_title
from reviewfit.scoring.choice import ranking_key

Labelled = list[tuple[str, PointResult]]
Curve = tuple[Sequence[float] | Floats, Sequence[float] | Floats]
MOST_CURVES = len(COLOURS)


def sheet_for(comparison: Comparison, look: FigureKeys, panels: int, height: float) -> Sheet:
    titles = [dataset_title(*named) for named in comparison.splits.items()]
    return Sheet(look, comparison.experiment, titles, panels, height)


def labelled(
    comparison: Comparison, points: Sequence[PointResult], ignored: Sequence[str] = ()
) -> Labelled:
    return list(zip(legend_labels(points, comparison.experiment, ignored), points, strict=True))


def best_few(
    comparison: Comparison, points: Labelled, sheet: Sheet, most: int = MOST_CURVES
) -> list[Labelled]:
    """For each dataset, the points of so many labels: each dataset's best, then the next best."""

    def merit(pair: tuple[str, PointResult]) -> tuple[float, ...]:
        point = pair[1]
        return point.best, point.external, *ranking_key(point.candidates, comparison.judged_by)

    ranked = list(dict.fromkeys(label for label, _ in sorted(points, key=merit, reverse=True)))
    if len(ranked) > most:
        sheet.notes.append(f"The best {most} of {len(ranked):,}")
    kept = [(label, point) for label, point in points if label in ranked[:most]]
    return [[own for own in kept if own[1].settings.dataset == name] for name in comparison.splits]


def curve_over_splits(axes: Axes, curves: Sequence[Curve], x: Floats, style: LineStyle) -> Floats:
    """One split's curve as it is; of several, the mean at `x` in a band of one standard deviation.

    Returns the values at `x`.
    """
    values = np.array([np.interp(x, *curve) for curve in curves])
    with np.errstate(invalid="ignore", over="ignore"):  # a fit may have diverged
        mean = np.asarray(values.mean(axis=0))
        axes.plot(*((x, mean) if curves[1:] else curves[0]), **style)
        if curves[1:]:
            spread = values.std(axis=0, ddof=1)
            band = mean - spread, mean + spread
            axes.fill_between(x, *band, color=style["color"], alpha=0.13, linewidth=0)
    return mean


def explain_bands(sheet: Sheet, over: str) -> None:
    """`over` is such as `5 folds`, or empty for one split."""
    if over:
        sheet.explain(f"mean ± SD over {over}", Patch(color=GREY, alpha=0.3, linewidth=0))


def explain_bars(sheet: Sheet, meaning: str) -> None:
    sheet.explain(meaning, Line2D([], [], color=GREY, linestyle="", marker="|", markersize=8))


def explain_dots(sheet: Sheet, meaning: str, fill: str = GREY) -> None:
    sheet.explain(meaning, Line2D([], [], color=GREY, linestyle="", marker="o", mfc=fill))


def shaded_cells(
    axes: Axes, shades: Floats, texts: list[list[str]], rows: list[str], columns: list[str]
) -> None:
    """A table whose cells are shaded from 0 to 1."""
    across, down = np.arange(len(columns)), np.arange(len(rows))
    edges = (np.arange(count + 1) - 0.5 for count in (across.size, down.size))
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1)
    size = 7.5 if across.size <= 6 else 6
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.55 else "black"
        text = texts[row][column]
        axes.text(column, row, text, ha="center", va="center", c=colour, size=size, in_layout=False)
    slanted = len(columns) * (max(map(len, columns)) + 1) > 38
    axes.set_xticks(across, [textwrap.fill(name, 18) for name in columns])
    if slanted:
        axes.tick_params(axis="x", labelrotation=90)
    axes.set_yticks(down, [textwrap.fill(name, 14) for name in rows])
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
