"""ROC curves on the test rows, with a close look around the 1% at which the lift is read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reviewfit.analysis.comparison import Comparison
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import GREY, Sheet
from reviewfit.report.figures.marks import (
    MOST_CURVES,
    Labelled,
    best_few,
    curve_over_splits,
    explain_bands,
    explain_dots,
    labelled,
    sheet_for,
)
from reviewfit.report.prose.points import listed, splits_name
from reviewfit.report.tables.cells import with_spread
from reviewfit.report.tables.columns import mean
from reviewfit.report.tables.notes import dataset_title, over_splits
from reviewfit.scoring.metrics import LIFT_AT

_HEIGHT, _CLOSE = 2.7, 0.05
_RATES = np.r_[np.linspace(0, _CLOSE, 50, endpoint=False), np.linspace(_CLOSE, 1, 191)]


def roc(comparison: Comparison, look: FigureKeys) -> Figure:
    sheet = sheet_for(comparison, look, panels=1, height=_HEIGHT)
    shown = best_few(comparison, labelled(comparison, comparison.points), sheet)
    return _drawn(sheet, shown, over_splits(comparison))


def best_of_each(comparisons: Sequence[Comparison], look: FigureKeys) -> Figure:
    """Each experiment's best point and all external scores, on the splits that they share."""
    splits = {name: split for own in comparisons for name, split in own.splits.items()}
    titles = [dataset_title(*named) for named in splits.items()]
    sheet = Sheet(look, "each experiment's best", titles, panels=1, height=_HEIGHT)
    entries = [
        (str(point.name) if point.external else own.experiment, point)
        for own in comparisons
        for point in own.points
        if point.best or point.external
    ]
    labels = list(dict.fromkeys(label for label, _ in entries))
    if labels[MOST_CURVES:]:
        sheet.notes.append(f"The first {MOST_CURVES} of {len(labels):,}")
    shown, counts = [], []
    for dataset, split in splits.items():
        points = {
            label: point
            for label, point in entries
            if point.settings.dataset == dataset and label in labels[:MOST_CURVES]
        }
        common = min((len(point.runs) for point in points.values()), default=1)
        shown.append([(label, replace(p, runs=p.runs[:common])) for label, p in points.items()])
        if common > 1:
            counts.append(f"{common} {splits_name(split)}")
    return _drawn(sheet, shown, listed(dict.fromkeys(counts), "or") if counts else "")


def _drawn(sheet: Sheet, by_dataset: list[Labelled], over: str) -> Figure:
    for (whole,), points in zip(sheet.panels, by_dataset, strict=True):
        close = whole.inset_axes((0.6, 0.14, 0.37, 0.38))
        for label, point in points:
            if curves := [run.evaluation.roc for run in point.runs if run.evaluation.roc]:
                # One legend serves all datasets, so it has the AUC only if there is one of them.
                auc = "" if by_dataset[1:] else f" (AUC {with_spread('auc', point)})"
                style = sheet.style(label, label + auc)
                for axes in (whole, close):
                    curve_over_splits(axes, curves, _RATES, style)
                close.plot(
                    LIFT_AT, LIFT_AT * (mean(point, "lift") or 0), "o", c=style["color"], ms=2.5
                )
        _frame(whole, close, points)
        sheet.share(close, "y", "close")
    explain_dots(sheet, "at 1%: the lift")
    explain_bands(sheet, over)
    return sheet.finished()


def _frame(whole: Axes, close: Axes, points: Labelled) -> None:
    curves = (run.evaluation.roc for _, point in points for run in point.runs)
    highest = max((float(np.interp(_CLOSE, *own)) for own in curves if own), default=0)
    whole.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    whole.set(xlabel="false-positive rate", ylabel="true-positive rate")
    whole.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    close.set(xlim=(0, _CLOSE), ylim=(0, min(1.02, 1.08 * max(highest, _CLOSE))))
    close.set_xticks([LIFT_AT, 3 * LIFT_AT, _CLOSE], ["1%", "3%", "5%"])
    close.yaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))
    close.tick_params(labelsize=6.5, length=2, pad=1.5)
    close.spines[:].set(visible=True, color=GREY, linewidth=0.6)
