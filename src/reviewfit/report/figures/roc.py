"""Figures of test ROC curves, with an inset around the 1% at which the lift is measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reviewfit.analysis.comparison import Comparison
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import marks
from reviewfit.report.figures.canvas import GREY, Sheet
from reviewfit.report.prose.points import count_splits, join_words
from reviewfit.report.tables.cells import mean_sd_cell
from reviewfit.report.tables.columns import mean
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.metrics import LIFT_AT

_HEIGHT, _INSET_END = 2.7, 0.05
_RATES = np.r_[np.linspace(0, _INSET_END, 50, endpoint=False), np.linspace(_INSET_END, 1, 191)]


def roc(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = marks.sheet_for(comparison, look, panels=1, height=_HEIGHT)
    shown = marks.top_points(comparison, marks.label_points(comparison, comparison.points), sheet)
    return _draw_curves(sheet, shown, splits_phrase(comparison))


def best_of_each(comparisons: Sequence[Comparison], look: FigureKeys) -> Figure:
    """Draw each experiment's best point and all external scores, on the splits that they share."""
    splits = {name: split for c in comparisons for name, split in c.splits.items()}
    titles = marks.dataset_titles(splits)
    sheet = Sheet(look, "each experiment's best", titles, panels=1, height=_HEIGHT)
    entries = [
        (str(point.name) if point.external else comparison.experiment, point)
        for comparison in comparisons
        for point in comparison.points
        if point.best or point.external
    ]
    labels = list(dict.fromkeys(label for label, _ in entries))
    if labels[marks.MAX_CURVES :]:
        sheet.notes.append(f"The first {marks.MAX_CURVES} of {len(labels):,}")
    shown, counts = [], []
    for dataset, split in splits.items():
        points = {
            label: point
            for label, point in entries
            if point.settings.dataset == dataset and label in labels[: marks.MAX_CURVES]
        }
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
    marks.explain_dots(sheet, "at 1%: the lift")
    marks.explain_bands(sheet, over)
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
