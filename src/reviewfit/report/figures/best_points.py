"""Figures of how well the best points predict: ROC curves, confusion matrices and calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.analysis.comparison import Comparison
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import canvas
from reviewfit.report.figures.canvas import COLUMN, GREY, short_number
from reviewfit.report.tables.columns import format_mean_sd
from reviewfit.report.tables.experiment import confusion_note, total_confusion
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.evaluation import wilson
from reviewfit.scoring.metrics import LIFT_AT

_HEIGHT, _WIDEST, _INSET_END = 2.7, 20.0, 0.05
_RATES = np.r_[np.linspace(0, _INSET_END, 50, endpoint=False), np.linspace(_INSET_END, 1, 191)]


def roc(comparison: Comparison, options: FigureKeys) -> Figure:
    return _draw_curves(comparison, canvas.label_points(comparison, comparison.points), options)


def best_of_each(comparisons: Sequence[Comparison], options: FigureKeys) -> Figure:
    """Draw each experiment's best point and all external scores, on the splits that they share."""
    splits = {name: split for c in comparisons for name, split in c.splits.items()}
    labelled: canvas.Labelled = []
    for dataset in splits:
        points = {
            str(point.name) if point.external else comparison.experiment: point
            for comparison in comparisons
            for point in comparison.points_of(dataset)
            if point.best or point.external
        }
        shared = min(len(point.runs) for point in points.values())
        labelled += [(label, replace(p, runs=p.runs[:shared])) for label, p in points.items()]
    title, all_points = "each experiment's best", [point for _, point in labelled]
    overview = replace(comparisons[0], experiment=title, points=all_points, splits=splits)
    return _draw_curves(overview, labelled, options)


def _draw_curves(comparison: Comparison, labelled: canvas.Labelled, options: FigureKeys) -> Figure:
    sheet = canvas.sheet_for(comparison, options, panels=1, height=_HEIGHT)
    by_dataset = canvas.top_points(comparison, labelled, sheet)
    for (main,), points in zip(sheet.panels, by_dataset, strict=True):
        inset = main.inset_axes((0.6, 0.14, 0.37, 0.38))
        for label, point in points:
            if curves := [run.evaluation.roc for run in point.runs if run.evaluation.roc]:
                # All datasets share one legend, so it can show the AUC only for a single dataset.
                auc = format_mean_sd("auc", point.values("auc"))
                style = sheet.style(label, label if by_dataset[1:] else f"{label} (AUC {auc})")
                for axes in (main, inset):
                    canvas.draw_mean_curve(axes, curves, _RATES, style)
                caught = LIFT_AT * (point.mean("lift") or 0)
                inset.plot(LIFT_AT, caught, "o", c=style["color"], ms=2.5)
        _set_up_axes(main, inset)
    sheet.explain_dots("at 1%: the lift")
    sheet.explain_bands(splits_phrase(comparison))
    return sheet.finish()


def _set_up_axes(main: Axes, inset: Axes) -> None:
    main.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    main.set(xlabel="false-positive rate", ylabel="true-positive rate")
    main.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    inset.set(xlim=(0, _INSET_END), ylim=(0, 1.02))
    inset.set_xticks([LIFT_AT, 3 * LIFT_AT, _INSET_END], ["1%", "3%", "5%"])
    inset.tick_params(labelsize=6.5, length=2, pad=1.5)
    inset.spines[:].set(visible=True, color=GREY, linewidth=0.6)


def confusion(comparison: Comparison, options: FigureKeys) -> Figure:
    n_classes = max(len(split.accounting.classes) for split in comparison.splits.values())
    side = min(max(COLUMN, 1.2 + 0.3 * n_classes), _WIDEST)  # many classes need a larger figure
    if side > COLUMN:
        options = options.model_copy(update={"width": options.width or side})
    sheet = canvas.sheet_for(comparison, options, panels=1, height=side - 0.8)
    for (axes,), point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if not (total := total_confusion(point)):
            _write_notice(axes)
            continue
        names, counts = total
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        is_crowded = len(names) * len(str(counts.max())) > 26
        as_text = (lambda n: short_number(float(f"{n:.2g}"))) if is_crowded else "{:,}".format
        texts = [list(map(as_text, row)) for row in counts]
        canvas.draw_heat_map(axes, shares, texts, names, names)
        axes.set_xlabel("predicted class" if n_classes else "likely rating")
        axes.set_ylabel("true class" if n_classes else "true rating")
    sheet.notes.append(f"{confusion_note(comparison)}. Shade: their share of the row")
    return sheet.finish()


def calibration(comparison: Comparison, options: FigureKeys) -> Figure:
    sheet = canvas.sheet_for(comparison, options, panels=2, height=2.3)
    best_points = comparison.best_points.values()
    for (chances, ratings), point in zip(sheet.panels, best_points, strict=True):
        checks = [run.evaluation.checks for run in point.runs if run.evaluation.checks]
        if not checks:
            _write_notice(chances, ratings)
            continue
        values = point.first.fit.classes.values
        for axes, ends in ((chances, (0, 1)), (ratings, (values[0], values[-1]))):
            axes.plot(ends, ends, color=GREY, linewidth=0.7)
        style = sheet.style("test reviews in bins" + ", by split" * bool(checks[1:]), marker="o")
        for split in checks:
            for axes, bins in ((chances, split.negative), (ratings, split.expected)):
                axes.plot(bins.predicted, bins.observed, marker="o", lw=0.8, ms=2.5, **style)
        if not checks[1:]:
            bins = checks[0].negative
            low, high = wilson(np.array(bins.observed), np.array(bins.rows))
            chances.vlines(bins.predicted, low, high, color=style["color"], linewidth=0.7)
            sheet.explain_bars("95% interval")
        chances.set(xlabel="predicted chance of negative", ylabel="share that is negative")
        ratings.set(xlabel="expected rating", ylabel="mean true rating")
    sheet.explain("right on average", Line2D([], [], color=GREY, linewidth=0.7))
    return sheet.finish()


def _write_notice(*panels: Axes) -> None:
    for axes in panels:
        reason = "It gives no ratings: it had no\nvalidation rows, or its fit diverged."
        axes.text(0.5, 0.5, reason, ha="center")
        axes.set_axis_off()
