"""How the ratings and chances of an experiment's best point came true on the test rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import GREY, Sheet, short
from reviewfit.report.figures.marks import explain_bars, shaded_cells, sheet_for
from reviewfit.report.tables.notes import over_splits
from reviewfit.scoring.evaluation import RatingChecks
from reviewfit.scoring.margins import wilson


def confusion(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = sheet_for(comparison, look, panels=1, height=2.6)
    for (axes,), point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if checks := _checks(point, axes):
            _confusion(axes, checks)
    summed = over_splits(comparison) and f", summed over {over_splits(comparison)}"
    sheet.notes.append(f"Test reviews, by the best model{summed}. Shade: their share of the row")
    return sheet.finished()


def calibration(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = sheet_for(comparison, look, panels=2, height=2.3)
    for (chances, ratings), point in zip(
        sheet.panels, comparison.best_points.values(), strict=True
    ):
        if checks := _checks(point, chances, ratings):
            _calibration(sheet, chances, ratings, checks)
    sheet.explain("right on average", Line2D([], [], color=GREY, linewidth=0.7))
    return sheet.finished()


def _checks(point: PointResult, *panels: Axes) -> list[RatingChecks]:
    """Those of each split. If there are none, the panels say why."""
    checks = [run.evaluation.checks for run in point.runs if run.evaluation.checks]
    for axes in () if checks else panels:
        reason = "It gives no ratings: it had no\nvalidation rows, or its fit diverged."
        axes.text(0.5, 0.5, reason, ha="center")
        axes.set_axis_off()
    return checks


def _confusion(axes: Axes, checks: list[RatingChecks]) -> None:
    """Deciles differ a little from split to split, so each counts as the first split's nearest."""
    met = [own.confusion.values for own in (checks[:1] if checks[0].deciles else checks)]
    values = np.unique(np.concatenate(met))
    counts = np.zeros((values.size, values.size), int)
    for own in checks:
        places = np.abs(np.subtract.outer(own.confusion.values, values)).argmin(axis=1)
        np.add.at(counts, np.ix_(places, places), own.confusion.counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    crowded = values.size * len(str(counts.max())) > 26
    texts = [[short(float(f"{n:.2g}")) if crowded else f"{n:,}" for n in row] for row in counts]
    names = [f"{value:.3g}" for value in values]
    shaded_cells(axes, shares, texts, names, names)
    axes.set(xlabel="likely rating", ylabel="true rating")


def _calibration(sheet: Sheet, chances: Axes, ratings: Axes, checks: list[RatingChecks]) -> None:
    values = checks[0].confusion.values
    for axes, ends in ((chances, (0, 1)), (ratings, (values[0], values[-1]))):
        axes.plot(ends, ends, color=GREY, linewidth=0.7)
    label = "test reviews in bins, for each split" if checks[1:] else "test reviews in bins"
    style = sheet.style(label, marker="o")
    thin = {"linewidth": 0.7, "markersize": 2, "alpha": 0.7} if checks[1:] else {}
    for own in checks:
        for axes, bins in ((chances, own.negative), (ratings, own.expected)):
            axes.plot(bins.predicted, bins.observed, marker="o", **style)[0].set(**thin)
    if not checks[1:]:
        bins = checks[0].negative
        low, high = wilson(np.array(bins.observed), np.array(bins.rows))
        chances.vlines(bins.predicted, low, high, color=style["color"], linewidth=0.7)
        explain_bars(sheet, "95% interval")
    chances.set(xlabel="predicted chance of negative", ylabel="share that is negative")
    ratings.set(xlabel="expected rating", ylabel="mean true rating")
