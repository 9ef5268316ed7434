"""Figures of how well the best points predict: ROC curves, confusion matrices and calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.analysis.comparison import Comparison
from reviewfit.arrays import Ints
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import marks
from reviewfit.report.figures.canvas import COLUMN, GREY, Sheet, short_number
from reviewfit.report.prose.points import count_splits, join_words
from reviewfit.report.tables.columns import mean, mean_sd_cell
from reviewfit.report.tables.confusion import confusion_note, total_confusion
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.evaluation import RatingChecks
from reviewfit.scoring.intervals import wilson
from reviewfit.scoring.metrics import LIFT_AT

_HEIGHT, _WIDEST, _INSET_END = 2.7, 20.0, 0.05
_RATES = np.r_[np.linspace(0, _INSET_END, 50, endpoint=False), np.linspace(_INSET_END, 1, 191)]


def roc(comparison: Comparison, options: FigureKeys) -> Figure:
    sheet = marks.sheet_for(comparison, options, panels=1, height=_HEIGHT)
    shown = marks.top_points(comparison, marks.label_points(comparison, comparison.points), sheet)
    return _draw_curves(sheet, shown, splits_phrase(comparison))


def best_of_each(comparisons: Sequence[Comparison], options: FigureKeys) -> Figure:
    """Draw each experiment's best point and all external scores, on the splits that they share."""
    splits = {name: split for c in comparisons for name, split in c.splits.items()}
    titles = marks.dataset_titles(splits)
    sheet = Sheet(options, "each experiment's best", titles, panels=1, height=_HEIGHT)
    entries = [
        (str(point.name) if point.external else comparison.experiment, point)
        for comparison in comparisons
        for point in comparison.points
        if point.best or point.external
    ]
    labels = list(dict.fromkeys(label for label, _ in entries))
    if labels[marks.MAX_CURVES :]:
        sheet.notes.append(f"The first {marks.MAX_CURVES} of {len(labels):,}")
    kept = [(label, point) for label, point in entries if label in labels[: marks.MAX_CURVES]]
    shown, counts = [], []
    for dataset, split in splits.items():
        points = {label: point for label, point in kept if point.settings.dataset == dataset}
        common = min((len(point.runs) for point in points.values()), default=1)
        shown.append([(label, replace(p, runs=p.runs[:common])) for label, p in points.items()])
        if common > 1:
            counts.append(count_splits(common, split))
    return _draw_curves(sheet, shown, join_words(dict.fromkeys(counts), "or"))


def _draw_curves(sheet: Sheet, by_dataset: list[marks.Labelled], over: str) -> Figure:
    for (main,), points in zip(sheet.panels, by_dataset, strict=True):
        inset = main.inset_axes((0.6, 0.14, 0.37, 0.38))
        for label, point in points:
            if curves := [run.evaluation.roc for run in point.runs if run.evaluation.roc]:
                # All datasets share one legend, so it can show the AUC only for a single dataset.
                auc = "" if by_dataset[1:] else f" (AUC {mean_sd_cell('auc', point)})"
                style = sheet.style(label, label + auc)
                for axes in (main, inset):
                    marks.draw_mean_curve(axes, curves, _RATES, style)
                true_rate = LIFT_AT * (mean(point, "lift") or 0)
                inset.plot(LIFT_AT, true_rate, "o", c=style["color"], ms=2.5)
        _set_up_axes(main, inset, points)
        sheet.share(inset, "y", "inset")
    sheet.explain_dots("at 1%: the lift")
    sheet.explain_bands(over)
    return sheet.finish()


def _set_up_axes(main: Axes, inset: Axes, points: marks.Labelled) -> None:
    curves = (run.evaluation.roc for _, point in points for run in point.runs)
    highest = max((float(np.interp(_INSET_END, *curve)) for curve in curves if curve), default=0)
    main.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    main.set(xlabel="false-positive rate", ylabel="true-positive rate")
    main.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    inset.set(xlim=(0, _INSET_END), ylim=(0, min(1.02, 1.08 * max(highest, _INSET_END))))
    inset.set_xticks([LIFT_AT, 3 * LIFT_AT, _INSET_END], ["1%", "3%", "5%"])
    inset.yaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))
    inset.tick_params(labelsize=6.5, length=2, pad=1.5)
    inset.spines[:].set(visible=True, color=GREY, linewidth=0.6)


def confusion(comparison: Comparison, options: FigureKeys) -> Figure:
    n_classes = max(len(split.accounting.classes) for split in comparison.splits.values())
    side = min(max(COLUMN, 1.2 + 0.3 * n_classes), _WIDEST)  # many classes need a larger figure
    if side > COLUMN:
        options = options.model_copy(update={"width": options.width or side})
    sheet = marks.sheet_for(comparison, options, panels=1, height=side - 0.8)
    for (axes,), point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if total := total_confusion(point):
            _draw_confusion(axes, *total)
            kinds = (
                ("predicted class", "true class") if n_classes else ("likely rating", "true rating")
            )
            axes.set(xlabel=kinds[0], ylabel=kinds[1])
        else:
            _write_notice(axes)
    sheet.notes.append(f"{confusion_note(comparison)}. Shade: their share of the row")
    return sheet.finish()


def calibration(comparison: Comparison, options: FigureKeys) -> Figure:
    sheet = marks.sheet_for(comparison, options, panels=2, height=2.3)
    for panels, point in zip(sheet.panels, comparison.best_points.values(), strict=True):
        if checks := [run.evaluation.checks for run in point.runs if run.evaluation.checks]:
            _draw_calibration(sheet, panels, checks, point.first.fit.classes.values)
        else:
            _write_notice(*panels)
    sheet.explain("right on average", Line2D([], [], color=GREY, linewidth=0.7))
    return sheet.finish()


def _write_notice(*panels: Axes) -> None:
    for axes in panels:
        reason = "It gives no ratings: it had no\nvalidation rows, or its fit diverged."
        axes.text(0.5, 0.5, reason, ha="center")
        axes.set_axis_off()


def _draw_confusion(axes: Axes, names: list[str], counts: Ints) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    crowded = len(names) * len(str(counts.max())) > 26
    texts = [
        [short_number(float(f"{n:.2g}")) if crowded else f"{n:,}" for n in row] for row in counts
    ]
    marks.draw_heat_map(axes, shares, texts, names, names)


def _draw_calibration(
    sheet: Sheet, panels: list[Axes], checks: list[RatingChecks], values: list[float]
) -> None:
    chances, ratings = panels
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
        sheet.explain_bars("95% interval")
    chances.set(xlabel="predicted chance of negative", ylabel="share that is negative")
    ratings.set(xlabel="expected rating", ylabel="mean true rating")
