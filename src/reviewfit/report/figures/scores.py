"""Figures of a test metric: against a setting, over the splits, and across datasets."""

from collections import Counter

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import canvas
from reviewfit.report.figures.canvas import COLOURS, COLUMN, Sheet, wrap_text
from reviewfit.report.tables.columns import format_mean_sd
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.report.tables.transfer import best_labels, values_of
from reviewfit.scoring.names import DECIDING, METRICS

# A key's column in summary.csv, and the title of its axis.
_AXES = {
    "features": ("n_features", "terms"),
    "lambda": ("lambda_value", "lambda"),
    "train_size": ("n_train", "training reviews"),
}
_LABEL_WIDTH = 1.35  # inches, for the row labels of the figure `resamples`


def grid(comparison: Comparison, options: FigureKeys) -> Figure:
    """Draw the deciding metric against the feature count and against lambda, where they vary."""
    lines = {key: _label_lines(comparison, key) for key in ("features", "lambda")}

    def varies(key: str) -> bool:
        sizes = Counter((label, point.settings.dataset) for label, point in lines[key])
        return max(sizes.values(), default=0) > 1

    keys = list(filter(varies, lines)) or ["features"]
    has_path = "lambda" in keys and any(point.is_sparse for _, point in lines["lambda"])
    sheet = canvas.sheet_for(comparison, options, len(keys) + has_path, height=2.2)
    for index, key in enumerate(keys):
        shown = canvas.top_points(comparison, lines[key], sheet, canvas.MAX_CURVES // len(keys))
        for panels, points in zip(sheet.panels, shown, strict=True):
            _draw_lines(sheet, panels[index], points, key, comparison.ranked_by)
            if has_path and key == "lambda":
                sparse = [(label, point) for label, point in points if point.is_sparse]
                _draw_lines(sheet, panels[-1], sparse, key, "n_nonzero")
    _explain_error_bars(sheet, comparison)
    return sheet.finish()


def learning(comparison: Comparison, options: FigureKeys) -> Figure:
    sheet = canvas.sheet_for(comparison, options, panels=1, height=2.2)
    shown = canvas.top_points(comparison, _label_lines(comparison, "train_size"), sheet)
    for (axes,), points in zip(sheet.panels, shown, strict=True):
        _draw_lines(sheet, axes, points, "train_size", comparison.ranked_by)
    _explain_error_bars(sheet, comparison)
    return sheet.finish()


def _label_lines(comparison: Comparison, key: str) -> canvas.Labelled:
    """Label the points so that those which differ only in `key` form one line."""
    column, metric = _AXES[key][0], comparison.ranked_by
    drawn = [p for p in comparison.points if p.mean(column) and p.mean(metric) is not None]
    return canvas.label_points(comparison, drawn, ignored=(key, "tolerance"))


def _draw_lines(sheet: Sheet, axes: Axes, points: canvas.Labelled, key: str, quantity: str) -> None:
    """Draw a metric or `n_nonzero` against `key`. Learning curves omit the validation values."""
    column, title = _AXES[key]
    y_title = f"test {METRICS[quantity]}" if quantity in METRICS else "non-zero weights"
    axes.set(xscale="log", xlabel=title, ylabel=y_title)
    for label in dict(points):
        line = [point for name, point in points if name == label]
        line.sort(key=lambda point: point.mean(column) or 0)
        # As a float, a missing number is NaN, which is not drawn.
        x, y, validation = (
            np.array([point.mean(name) for point in line], float)
            for name in (column, quantity, f"val_{quantity}")
        )
        style = sheet.style(label, marker="o")
        axes.plot(x, y, marker="o", **style)
        low, high = np.array([_error_bar(point, quantity) for point in line]).T
        axes.vlines(x, low, high, color=style["color"], linewidth=0.7)
        if key != "train_size" and np.isfinite(validation).any():
            axes.plot(x, validation, "o", color=style["color"], markerfacecolor="none")
            sheet.explain_dots("test")
            sheet.explain_dots("validation", fill="none")
            axes.set_ylabel(METRICS[quantity])
    sheet.share(axes, "x", key)
    sheet.share(axes, "y", quantity)


def _explain_error_bars(sheet: Sheet, comparison: Comparison) -> None:
    over = splits_phrase(comparison)
    bars = [f"± SD over {over}"] * bool(over)
    bars += ["95% interval"] * any(not point.runs[1:] for point in comparison.points)
    sheet.explain_bars(", else ".join(bars))


def _error_bar(point: PointResult, metric: str) -> tuple[float, float]:
    """Return the 95% interval for one split, or the mean ± SD for several."""
    if not point.runs[1:]:
        return point.first.evaluation.test.intervals.get(metric, (np.nan, np.nan))
    centre, spread = point.mean(metric) or 0.0, point.sd(metric) or 0.0
    return centre - spread, centre + spread


def resamples(comparison: Comparison, options: FigureKeys) -> Figure:
    deciding, points = comparison.ranked_by, canvas.label_points(comparison, comparison.points)
    usual = ("accuracy", "f1") if comparison.is_multiclass else ("auc", "accuracy")
    metrics = list(dict.fromkeys([deciding, *usual]))[:2]
    rows = min(len({label for label, _ in points}), canvas.MAX_CURVES)
    longest = max(len(wrap_text(label, _LABEL_WIDTH).splitlines()) for label, _ in points)
    height = 0.7 + rows * (0.1 + 0.14 * longest)
    sheet = canvas.sheet_for(comparison, options, len(metrics), height)
    blue, orange = COLOURS[:2]
    by_dataset = canvas.top_points(comparison, points, sheet)
    for panels, shown in zip(sheet.panels, by_dataset, strict=True):
        labels = [wrap_text(label, _LABEL_WIDTH) for label, _ in shown]
        for axes, metric in zip(panels, metrics, strict=True):
            for row, (_, point) in enumerate(shown):
                if values := point.values(metric):
                    axes.plot(values, [row + 0.15] * len(values), ".", color=blue, alpha=0.7)
                    centre, spread = np.mean(values), point.sd(metric)
                    axes.errorbar(centre, row - 0.15, xerr=spread, color=orange, marker="D", ms=3)
            axes.set_yticks(range(len(shown)), labels)
            axes.set(xlabel=f"test {METRICS[metric]}", ylim=(len(shown) - 0.5, -0.5))
            axes.xaxis.set_major_locator(ticker.MaxNLocator(3))
            axes.grid(visible=False, axis="y")
            sheet.share(axes, "x", metric)
    sheet.explain(f"each of {splits_phrase(comparison)}", Line2D([], [], c=blue, ls="", marker="."))
    sheet.explain("mean ± SD", Line2D([], [], color=orange, marker="D", markersize=3))
    return sheet.finish()


def heat_map(comparison: Comparison, transfer: Transfer, options: FigureKeys) -> Figure:
    metric, tests = comparison.ranked_by, transfer.tested_on
    trains = [f"{train} ({label})" for train, label in best_labels(comparison).items()]
    values = [[values_of(cell, metric) for cell in row.values()] for row in transfer.cells.values()]
    means = np.array([[np.mean(cell or np.nan) for cell in row] for row in values])
    signed = DECIDING[metric] * means
    low, high = np.fmin.reduce(signed, axis=None), np.fmax.reduce(signed, axis=None)
    shades = 0.1 + 0.7 * (signed - low) / (high - low or 1)
    texts = [[format_mean_sd(metric, cell).replace(" ±", "\n±") for cell in row] for row in values]
    titles = canvas.dataset_titles(comparison.splits)
    subject = titles[0] if len(titles) == 1 else "across datasets"
    wide = options.model_copy(update={"width": options.width or max(COLUMN, 1 + 0.55 * len(tests))})
    sheet = Sheet(wide, comparison.experiment, [subject], 1, height=0.8 + 0.5 * len(trains))
    ((axes,),) = sheet.panels
    canvas.draw_heat_map(axes, shades, texts, trains, tests)
    axes.set(xlabel="tested on", ylabel="trained on")
    spread = ", mean ± SD over the splits" * any(cell[1:] for row in values for cell in row)
    sheet.notes.append(f"Test {METRICS[metric]}{spread}. Darker is better")
    return sheet.finish()
