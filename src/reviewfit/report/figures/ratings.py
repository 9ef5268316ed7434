"""Figures of the best point's predicted ratings: the confusion matrix and calibration curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import GREY, Sheet, short_number
from reviewfit.report.figures.marks import draw_heat_map, explain_bars, sheet_for
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.evaluation import RatingChecks
from reviewfit.scoring.margins import wilson


def confusion(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = sheet_for(comparison, look, panels=1, height=2.6)
    for (axes,), point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if checks := _checks_or_notice(point, axes):
            _draw_confusion(axes, checks)
    summed = splits_phrase(comparison) and f", summed over {splits_phrase(comparison)}"
    sheet.notes.append(f"Test reviews, by the best model{summed}. Shade: their share of the row")
    return sheet.finish()


def calibration(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = sheet_for(comparison, look, panels=2, height=2.3)
    for panels, point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if checks := _checks_or_notice(point, *panels):
            _draw_calibration(sheet, panels, checks)
    sheet.explain("right on average", Line2D([], [], color=GREY, linewidth=0.7))
    return sheet.finish()


def _checks_or_notice(point: PointResult, *panels: Axes) -> list[RatingChecks]:
    """Return each split's checks. If there are none, write the reason in the panels."""
    checks = [run.evaluation.checks for run in point.runs if run.evaluation.checks]
    for axes in () if checks else panels:
        reason = "It gives no ratings: it had no\nvalidation rows, or its fit diverged."
        axes.text(0.5, 0.5, reason, ha="center")
        axes.set_axis_off()
    return checks


def _draw_confusion(axes: Axes, checks: list[RatingChecks]) -> None:
    """Draw the splits' total. Deciles vary by split, so each maps to the first split's nearest."""
    occurring = [split.confusion.values for split in (checks[:1] if checks[0].deciles else checks)]
    values = np.unique(np.concatenate(occurring))
    counts = np.zeros((values.size, values.size), int)
    for split in checks:
        nearest = np.abs(np.subtract.outer(split.confusion.values, values)).argmin(axis=1)
        np.add.at(counts, np.ix_(nearest, nearest), split.confusion.counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    crowded = values.size * len(str(counts.max())) > 26
    texts = [
        [short_number(float(f"{n:.2g}")) if crowded else f"{n:,}" for n in row] for row in counts
    ]
    names = [f"{value:.3g}" for value in values]
    draw_heat_map(axes, shares, texts, names, names)
    axes.set(xlabel="likely rating", ylabel="true rating")


def _draw_calibration(sheet: Sheet, panels: list[Axes], checks: list[RatingChecks]) -> None:
    chances, ratings = panels
    values = checks[0].confusion.values
    for axes, ends in ((chances, (0, 1)), (ratings, (values[0], values[-1]))):
        axes.plot(ends, ends, color=GREY, linewidth=0.7)
    label = "test reviews in bins, for each split" if checks[1:] else "test reviews in bins"
    style = sheet.style(label, marker="o")
    thin = {"linewidth": 0.7, "markersize": 2, "alpha": 0.7} if checks[1:] else {}
    for split in checks:
        for axes, bins in ((chances, split.negative), (ratings, split.expected)):
            axes.plot(bins.predicted, bins.observed, marker="o", **style)[0].set(**thin)
    if not checks[1:]:
        bins = checks[0].negative
        low, high = wilson(np.array(bins.observed), np.array(bins.rows))
        chances.vlines(bins.predicted, low, high, color=style["color"], linewidth=0.7)
        explain_bars(sheet, "95% interval")
    chances.set(xlabel="predicted chance of negative", ylabel="share that is negative")
    ratings.set(xlabel="expected rating", ylabel="mean true rating")
