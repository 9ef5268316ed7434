"""Parts that several figures share: choosing points, mean curves and heat maps."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.arrays import Floats
from reviewfit.config.keys import FigureKeys
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.figures.canvas import COLOURS, LineStyle, Sheet
from reviewfit.report.prose.points import legend_labels
from reviewfit.scoring.names import ranking_key

Labelled = list[tuple[str, PointResult]]
Curve = tuple[Sequence[float] | Floats, Sequence[float] | Floats]
MAX_CURVES = len(COLOURS)


def dataset_titles(splits: Mapping[str, SplitReport]) -> list[str]:
    return [
        f"{dataset} (synthetic reviews)" if split.accounting.synthetic else dataset
        for dataset, split in splits.items()
    ]


def sheet_for(comparison: Comparison, options: FigureKeys, panels: int, height: float) -> Sheet:
    return Sheet(options, comparison.experiment, dataset_titles(comparison.splits), panels, height)


def label_points(
    comparison: Comparison, points: Sequence[PointResult], ignored: Sequence[str] = ()
) -> Labelled:
    return list(zip(legend_labels(points, comparison.experiment, ignored), points, strict=True))


def top_points(
    comparison: Comparison, points: Labelled, sheet: Sheet, limit: int = MAX_CURVES
) -> list[Labelled]:
    """Return the points of the best `limit` labels, by dataset. Best and external rank first."""

    def rank(pair: tuple[str, PointResult]) -> tuple[float, ...]:
        point = pair[1]
        return point.best, point.external, *ranking_key(point.candidates, comparison.ranked_by)

    ranked = list(dict.fromkeys(label for label, _ in sorted(points, key=rank, reverse=True)))
    if len(ranked) > limit:
        sheet.notes.append(f"The best {limit} of {len(ranked):,}")
    kept = [(label, point) for label, point in points if label in ranked[:limit]]
    return [[pair for pair in kept if pair[1].settings.dataset == d] for d in comparison.splits]


def draw_mean_curve(axes: Axes, curves: Sequence[Curve], x: Floats, style: LineStyle) -> Floats:
    """Draw one split's curve, or the mean ± SD of several, and return the mean at `x`."""
    values = np.array([np.interp(x, *curve) for curve in curves])
    with np.errstate(invalid="ignore", over="ignore"):  # a fit may have diverged
        mean = np.asarray(values.mean(axis=0))
        axes.plot(*((x, mean) if curves[1:] else curves[0]), **style)
        if curves[1:]:
            spread = values.std(axis=0, ddof=1)
            band = mean - spread, mean + spread
            axes.fill_between(x, *band, color=style["color"], alpha=0.13, linewidth=0)
    return mean


def draw_heat_map(
    axes: Axes, shades: Floats, texts: list[list[str]], rows: list[str], columns: list[str]
) -> None:
    """Draw a table of texts whose cells are shaded by values from 0 to 1."""
    across, down = np.arange(len(columns)), np.arange(len(rows))
    edges = (np.arange(count + 1) - 0.5 for count in (across.size, down.size))
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1)
    size = 7.5 if across.size <= 6 else 6
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.55 else "black"
        text = texts[row][column]
        axes.text(column, row, text, ha="center", va="center", c=colour, size=size, in_layout=False)
    is_crowded = len(columns) * (max(map(len, columns)) + 1) > 38
    axes.set_xticks(across, [textwrap.fill(name, 18) for name in columns])
    if is_crowded:
        axes.tick_params(axis="x", labelrotation=90)
    axes.set_yticks(down, [textwrap.fill(name, 14) for name in rows])
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
