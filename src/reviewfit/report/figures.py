"""An experiment's figures. Each has a band for each dataset."""

import math
import textwrap
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reviewfit.arrays import Floats
from reviewfit.model.comparison import Comparison, PointResult
from reviewfit.model.fit_report import FitReport
from reviewfit.report import canvas, rating_figures
from reviewfit.report.columns import mean
from reviewfit.report.points import label, naming_key, other_settings, varying, varying_in
from reviewfit.report.tables import dataset_title
from reviewfit.scoring.choice import ranking_key
from reviewfit.scoring.names import METRICS

MOST_CURVES = 12
Named = list[tuple[str, PointResult]]  # each point with its legend's label


def _figure(
    draw: Callable[[SubFigure, Named, str], None],
    height: float,
    wanted: Callable[[PointResult], bool] = lambda point: True,
    most: int = MOST_CURVES,
) -> Callable[[Comparison], Figure]:
    def make(comparison: Comparison) -> Figure:
        keys = [key for key in varying_in(comparison) if key != "dataset"] or [
            naming_key(comparison)
        ]
        metric, titles, groups = comparison.judged_by, [], []
        for dataset, split in comparison.splits.items():
            own = list(filter(wanted, comparison.points_of(dataset)))
            ranked = sorted(own, key=lambda p: ranking_key(p.candidates, metric), reverse=True)
            kept = {id(point) for point in ranked[:most]}
            named = [(label(p.settings.values(), keys) or "no penalty", p) for p in own]
            groups.append([(name, point) for name, point in named if id(point) in kept])
            title = f"{comparison.experiment}: {dataset_title(dataset, split)}"
            if len(own) > most:
                title += f", the best {most} of {len(own):,} points"
            titles.append(title)
        labels = max(([name for name, _ in group][:MOST_CURVES] for group in groups), key=len)
        rows = math.ceil(len(labels) / canvas.legend_columns(labels))
        figure, bands = canvas.bands(titles, height + 0.19 * rows)
        for band, group in zip(bands, groups, strict=True):
            if group:
                draw(band, group, metric)
        return figure

    return make


def _loss_title(fit: FitReport) -> str:
    return "RMSE" if fit.loss == "squared" else "log loss"


def _losses(fit: FitReport, values: list[float]) -> Floats:
    """Mean losses in the unit of `_loss_title`."""
    return np.sqrt(values) if fit.loss == "squared" else np.array(values)


def _curves(band: SubFigure, points: Named, metric: str) -> None:
    fits = [point.first.fit for _, point in points]
    measure = " or ".join(dict.fromkeys(map(_loss_title, fits)))
    series = {f"training {measure}": [_losses(fit, fit.curve.training) for fit in fits]}
    if fits[0].curve.validation:
        series[f"validation {measure}"] = [_losses(fit, fit.curve.validation) for fit in fits]
    if any(fit.lambda_value for fit in fits):
        series["objective"] = [np.array(fit.curve.objective) for fit in fits]
    longest = max(fit.curve.last_iteration for fit in fits)
    for axes, (title, curves) in zip(canvas.panels(band, len(series)), series.items(), strict=True):
        starts, least = [], math.inf
        for number, ((name, _), fit, values) in enumerate(zip(points, fits, curves, strict=True)):
            steps = fit.curve.iteration
            kept = [steps.index(fit.iterations or 0)]  # the dot marks the model that was saved
            axes.plot(steps, values, label=name, marker="o", markevery=kept, **canvas.style(number))
            starts.append(values[0])
            least = float(np.fmin.reduce(values, initial=least))
        if axes.get_ylim()[1] > 2 * max(starts):  # one blow-up must not flatten the rest
            axes.set_ylim(0.9 * least, 2 * max(starts))
        if longest > 30:
            axes.set_xscale("symlog", linthresh=1, linscale=0.4)
            axes.set_xlim(-0.15, 1.25 * longest)
            canvas.plain_log_ticks(axes.xaxis)
        else:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
        axes.set(xlabel="iteration", ylabel=title)
    canvas.legend_below(band, axes)


def _roc(band: SubFigure, points: Named, metric: str) -> None:
    whole, close = canvas.panels(band, 2)
    highest = 0.05
    for number, (name, point) in enumerate(points):
        if roc := point.first.evaluation.roc:
            test, style = point.first.test, canvas.style(number)
            whole.plot(*roc, label=f"{name} (AUC {test['auc']:.3f})", **style)
            close.plot(*roc, **style)
            close.plot(0.01, test["lift"] / 100, "o", color=style["color"])
            highest = max(highest, float(np.interp(0.05, *roc)))
    for axes in (whole, close):
        axes.plot([0, 1], [0, 1], color=canvas.GREY, linewidth=0.7)
        axes.set(xlabel="false-positive rate", ylabel="true-positive rate")
    whole.set(xlim=(-0.01, 1), ylim=(0, 1.01), title="ROC on the test rows")
    close.axvline(0.01, color=canvas.GREY, linewidth=0.7)
    close.set(
        xlim=(0, 0.05), ylim=(0, min(1.01, 1.08 * highest)), title="Around 1%: dots give the lift"
    )
    canvas.legend_below(band, whole)


def _lines(
    points: Named, key: str, column: str, metric: str
) -> Iterator[tuple[str, list[PointResult]]]:
    """Sets of points that differ in `key` alone, each along that axis."""
    sets: dict[str, list[PointResult]] = {}
    drawn = [p for _, p in points if mean(p, column) and mean(p, metric) is not None]
    others = varying([other_settings(key, point.settings) for point in drawn])
    for point in drawn:
        sets.setdefault(label(point.settings.values(), others), []).append(point)
    for name, own in sets.items():
        yield name, sorted(own, key=lambda point: mean(point, column) or 0.0)


def _grid(band: SubFigure, points: Named, metric: str) -> None:
    axes_of = {"features": "n_features", "lambda": "lambda_value"}
    lines = {key: list(_lines(points, key, value, metric)) for key, value in axes_of.items()}
    varied = [key for key, own in lines.items() if any(len(line) > 1 for _, line in own)]
    for axes, key in zip(
        canvas.panels(band, len(varied) or 1), varied or ["features"], strict=True
    ):
        for number, (name, line) in enumerate(lines[key][:MOST_CURVES]):
            _along(axes, line, axes_of[key], metric, name or None, number)
        axes.set(xscale="log", xlabel=key, ylabel=METRICS[metric])
        axes.set_title("test, with 95% interval; hollow: validation", color="#555555")
        canvas.plain_log_ticks(axes.xaxis)
        if labels := axes.get_legend_handles_labels()[1]:
            columns = max(1, canvas.legend_columns(labels) // max(len(varied), 1))
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns)


def _along(
    axes: Axes, line: list[PointResult], column: str, metric: str, name: str | None, number: int
) -> None:
    # As a float, a missing number is NaN, which is not drawn.
    x, test, validation = (
        np.array([mean(point, own) for point in line], float)
        for own in (column, metric, f"val_{metric}")
    )
    intervals = [
        [run.evaluation.test.intervals.get(metric, (np.nan, np.nan)) for run in point.runs]
        for point in line
    ]
    low, high = np.mean(intervals, axis=1).T
    style = canvas.style(number)
    axes.plot(x, test, marker="o", label=name, **style)
    axes.vlines(x, low, high, color=style["color"], alpha=0.35, linewidth=1)
    axes.plot(x, validation, "o", color=style["color"], markerfacecolor="none")


def _path(band: SubFigure, points: Named, metric: str) -> None:
    tuned = [(name, p.first.fit, p.first.fit.path) for name, p in points if p.first.fit.path]
    titles = [METRICS.get(path.criterion) or _loss_title(fit) for _, fit, path in tuned]
    panels = dict(zip(dict.fromkeys(titles), canvas.panels(band, len(set(titles))), strict=True))
    for number, ((name, fit, path), title) in enumerate(zip(tuned, titles, strict=True)):
        panels[title].plot(
            path.lambdas,
            _losses(fit, path.values) if path.criterion == "loss" else path.values,
            label=name,
            marker="o",
            markevery=[path.lambdas.index(fit.lambda_value)],
            **canvas.style(number),
        )
    for title, axes in panels.items():
        axes.set(xscale="log", xlabel="lambda", ylabel=f"validation {title}")
        axes.set_title("A dot marks the chosen lambda")
        canvas.plain_log_ticks(axes.xaxis)
    canvas.legend_below(band, *panels.values())


def _resamples(band: SubFigure, points: Named, metric: str) -> None:
    both = band.subplots(1, 2, sharey=True)
    for axes, key in zip(both, ("accuracy" if metric == "auc" else metric, "auc"), strict=True):
        values = [[run.test[key] for run in p.runs if key in run.test] for _, p in points]
        median = {"color": canvas.COLOURS[1], "linewidth": 1.6}
        axes.boxplot(
            values, orientation="horizontal", widths=0.55, showfliers=False, medianprops=median
        )
        for index, own in enumerate(values, 1):
            axes.plot(own, [index] * len(own), ".", color=canvas.COLOURS[0], alpha=0.6)
        axes.set_xlabel(f"test {METRICS[key]} over {len(points[0][1].runs)} splits")
    both[0].set_yticks(range(1, len(points) + 1), [textwrap.fill(name, 44) for name, _ in points])
    both[0].invert_yaxis()


FIGURES = {
    "curves": _figure(_curves, 3.3),
    "roc": _figure(_roc, 3.9),
    "grid": _figure(_grid, 3.3, most=10_000),
    "path": _figure(_path, 3.3, wanted=lambda point: point.first.fit.path is not None),
    "resamples": _figure(_resamples, 3.2),
    "confusion": rating_figures.confusion,
    "calibration": rating_figures.calibration,
}
