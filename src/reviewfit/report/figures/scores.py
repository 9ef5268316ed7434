"""Test scores against a setting, over the splits, and across datasets."""

from collections import Counter

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import COLOURS, COLUMN, Sheet, wrapped
from reviewfit.report.figures.marks import (
    MOST_CURVES,
    Labelled,
    best_few,
    explain_bars,
    explain_dots,
    labelled,
    shaded_cells,
    sheet_for,
)
from reviewfit.report.tables.cells import mean_and_spread
from reviewfit.report.tables.columns import QUANTITIES, mean, sd
from reviewfit.report.tables.notes import dataset_title, over_splits
from reviewfit.report.tables.transfer import values_of
from reviewfit.scoring.names import DECIDING, METRICS

# A key's column in summary.csv, and the title of its axis.
_AXES = {
    "features": ("n_features", "terms"),
    "lambda": ("lambda_value", "lambda"),
    "train_size": ("n_train", "training reviews"),
}
_LABELS = 1.35  # inches, beside the rows of the figure `resamples`
_DODGE, _WIDEST_DODGE = 2.5, 14  # in points, between the bars of neighbouring lines and of all


def grid(comparison: Comparison, look: FigureKeys) -> Figure:
    lines = {key: _lines(comparison, key) for key in ("features", "lambda")}

    def varies(key: str) -> bool:
        sizes = Counter((label, point.settings.dataset) for label, point in lines[key])
        return max(sizes.values(), default=0) > 1

    keys = list(filter(varies, lines)) or ["features"]
    sheet = sheet_for(comparison, look, len(keys), height=2.2)
    for place, key in enumerate(keys):
        shown = best_few(comparison, lines[key], sheet, MOST_CURVES // len(keys))
        for panels, points in zip(sheet.panels, shown, strict=True):
            _along(sheet, panels[place], points, key, comparison, with_validation=True)
    return sheet.finished()


def learning(comparison: Comparison, look: FigureKeys) -> Figure:
    """External scores are level lines: it is not known how many reviews they learned from."""
    sheet, metric = sheet_for(comparison, look, panels=1, height=2.2), comparison.judged_by
    external = labelled(comparison, [point for point in comparison.points if point.external])
    shown = best_few(comparison, [*_lines(comparison, "train_size"), *external], sheet)
    for (axes,), points in zip(sheet.panels, shown, strict=True):
        fitted = [(label, point) for label, point in points if not point.external]
        _along(sheet, axes, fitted, "train_size", comparison, with_validation=False)
        for label, point in points:
            if point.external and (level := mean(point, metric)) is not None:
                axes.axhline(level, **sheet.style(label))
    return sheet.finished()


def _lines(comparison: Comparison, key: str) -> Labelled:
    """Points that differ in `key` alone have the same label."""
    column, metric = _AXES[key][0], comparison.judged_by
    drawn = [p for p in comparison.points if mean(p, column) and mean(p, metric) is not None]
    return labelled(comparison, drawn, ignored=(key, "tolerance"))


def _along(
    sheet: Sheet,
    axes: Axes,
    points: Labelled,
    key: str,
    comparison: Comparison,
    with_validation: bool,
) -> None:
    (column, title), metric = _AXES[key], comparison.judged_by
    labels = list(dict.fromkeys(label for label, _ in points))
    axes.set(xscale="log", xlabel=title, ylabel=f"test {METRICS[metric]}")
    for place, label in enumerate(labels):
        line = sorted((p for own, p in points if own == label), key=lambda p: mean(p, column) or 0)
        # As a float, a missing number is NaN, which is not drawn.
        x, test, validation = (
            np.array([mean(point, own) for point in line], float)
            for own in (column, metric, f"val_{metric}")
        )
        low, high = np.array([_bar(point, metric) for point in line]).T
        style = sheet.style(label, marker="o")
        marks = axes.plot(x, test, marker="o", **style)
        for bar in zip(x, low, high, strict=True):
            marks += axes.plot([bar[0]] * 2, bar[1:], color=style["color"], linewidth=0.7)
        if with_validation and np.isfinite(validation).any():
            marks += axes.plot(x, validation, "o", color=style["color"], markerfacecolor="none")
            explain_dots(sheet, "test")
            explain_dots(sheet, "validation", fill="none")
            axes.set_ylabel(METRICS[metric])
        shift = (place - (len(labels) - 1) / 2) * min(_DODGE, _WIDEST_DODGE / len(labels)) / 72
        aside = axes.transData + ScaledTranslation(shift, 0, sheet.figure.dpi_scale_trans)
        for mark in marks:
            mark.set_transform(aside)
    over = over_splits(comparison)
    bars = [f"± SD over {over}"] * bool(over)
    bars += ["95% interval"] * any(not point.runs[1:] for point in comparison.points)
    explain_bars(sheet, ", else ".join(bars))
    sheet.share(axes, "x", key)
    sheet.share(axes, "y", metric)


def _bar(point: PointResult, metric: str) -> tuple[float, float]:
    if not point.runs[1:]:
        return point.first.evaluation.test.intervals.get(metric, (np.nan, np.nan))
    middle, spread = mean(point, metric) or 0.0, sd(point, metric) or 0.0
    return middle - spread, middle + spread


def resamples(comparison: Comparison, look: FigureKeys) -> Figure:
    judged_by, points = comparison.judged_by, labelled(comparison, comparison.points)
    metrics = [judged_by, "accuracy" if judged_by == "auc" else "auc"]
    rows = min(len({label for label, _ in points}), MOST_CURVES)
    longest = max(len(wrapped(label, _LABELS).splitlines()) for label, _ in points)
    sheet = sheet_for(comparison, look, len(metrics), height=0.7 + rows * (0.1 + 0.14 * longest))
    each, middle = COLOURS[:2]
    for panels, own in zip(sheet.panels, best_few(comparison, points, sheet), strict=True):
        for axes, metric in zip(panels, metrics, strict=True):
            for row, (_, point) in enumerate(own):
                if values := point.values(QUANTITIES[metric]):
                    axes.plot(values, [row + 0.15] * len(values), ".", color=each, alpha=0.7)
                    centre, spread = np.mean(values), sd(point, metric)
                    axes.errorbar(centre, row - 0.15, xerr=spread, color=middle, marker="D", ms=3)
            axes.set_yticks(range(len(own)), [wrapped(label, _LABELS) for label, _ in own])
            axes.set(xlabel=f"test {METRICS[metric]}", ylim=(len(own) - 0.5, -0.5))
            axes.xaxis.set_major_locator(ticker.MaxNLocator(3))
            axes.grid(visible=False, axis="y")
            sheet.share(axes, "x", metric)
    sheet.explain(f"each of {over_splits(comparison)}", Line2D([], [], c=each, ls="", marker="."))
    sheet.explain("mean ± SD", Line2D([], [], color=middle, marker="D", markersize=3))
    return sheet.finished()


def heat_map(comparison: Comparison, transfer: Transfer, look: FigureKeys) -> Figure:
    (trains, tests), metric, cells = transfer.datasets, transfer.metric, transfer.cells
    values = [[values_of(cells[train, test], metric) for test in tests] for train in trains]
    merit = DECIDING[metric] * np.array([[np.mean(own or np.nan) for own in row] for row in values])
    low, high = np.fmin.reduce(merit, axis=None), np.fmax.reduce(merit, axis=None)
    shades = 0.1 + 0.7 * (merit - low) / (high - low or 1)
    texts = [[mean_and_spread(metric, own).replace(" ± ", "\n± ") for own in row] for row in values]
    titles = [dataset_title(*named) for named in comparison.splits.items()]
    subject = titles[0] if len(titles) == 1 else "across datasets"
    wide = look.model_copy(update={"width": look.width or max(COLUMN, 1 + 0.55 * len(tests))})
    sheet = Sheet(wide, comparison.experiment, [subject], 1, height=0.8 + 0.5 * len(trains))
    ((axes,),) = sheet.panels
    shaded_cells(axes, shades, texts, trains, tests)
    axes.set(xlabel="tested on", ylabel="trained on")
    spread = ", mean ± SD over the splits" * any(own[1:] for own in cells.values())
    sheet.notes.append(f"Test {METRICS[metric]}{spread}. Darker is better")
    return sheet.finished()
