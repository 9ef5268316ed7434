"""Figures of an experiment's fits: their loss curves, and the search for lambda."""

from collections.abc import Callable

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reviewfit.analysis.comparison import Comparison, PointResult, Run
from reviewfit.arrays import Floats
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import canvas
from reviewfit.report.figures.canvas import LineStyle, Sheet
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.names import METRICS
from reviewfit.training.fit_report import FitReport, TuningPath

_LINEAR_UNTIL = 30  # iterations
_OBJECTIVE, _NONZERO = "objective", "non-zero weights"


def _loss_title(fit: FitReport) -> str:
    return "RMSE" if fit.loss == "squared" else "log loss"


def _losses(fit: FitReport, values: list[float]) -> Floats:
    """Convert mean losses to the unit that `_loss_title` names."""
    return np.sqrt(values) if fit.loss == "squared" else np.array(values)


def _series(fit: FitReport) -> dict[str, Floats]:
    """Return the fit's curves by panel title. A refit has no validation curve."""
    parts = {"training": fit.curve.training, "validation": fit.curve.validation}
    unit = _loss_title(fit)
    losses = {f"{part} {unit}": _losses(fit, values) for part, values in parts.items() if values}
    return losses | {_OBJECTIVE: np.array(fit.curve.objective)}


def loss_curves(comparison: Comparison, options: FigureKeys) -> Figure:
    points = [point for point in comparison.points if not point.external]
    fits = [run.fit for point in points for run in point.runs]
    titles = list(dict.fromkeys(t for fit in fits for t in _series(fit) if t != _OBJECTIVE))
    titles += [_OBJECTIVE] * any(fit.lambda_value for fit in fits)
    sheet = canvas.sheet_for(comparison, options, len(titles), height=1.85)
    steps = {"epoch" if p.settings.values()["solver"] == "sgd" else "iteration" for p in points}
    step = min(steps) if len(steps) == 1 else "iteration; for sgd, epoch"
    longest = max(fit.curve.last_iteration for fit in fits)
    shown = canvas.top_points(comparison, canvas.label_points(comparison, points), sheet)
    for panels, dataset_points in zip(sheet.panels, shown, strict=True):
        for axes, title in zip(panels, titles, strict=True):
            _draw_losses(sheet, axes, title, dataset_points)
            if longest > _LINEAR_UNTIL:
                axes.set_xscale("symlog", linthresh=1, linscale=0.4)
                axes.set_xlim(-0.15, 1.25 * longest)
            else:
                axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
            axes.set(xlabel=step, ylabel=title)
            sheet.share(axes, "x", "steps")
            sheet.share(axes, "y", title.partition(" ")[2])  # the unit
    sheet.explain_dots("the saved model")
    sheet.explain_bands(splits_phrase(comparison))
    return sheet.finish()


def _draw_losses(sheet: Sheet, axes: Axes, title: str, points: canvas.Labelled) -> None:
    starts, lowest = [], np.inf
    for label, point in points:
        style, fits = sheet.style(label), [run.fit for run in point.runs]
        fits = [fit for fit in fits if title in _series(fit)]
        if not fits:
            continue
        curves = [(fit.curve.iteration, _series(fit)[title]) for fit in fits]
        # A split that stopped sooner than the others keeps its last value.
        iterations = np.unique(np.concatenate([x for x, _ in curves]))
        mean = canvas.draw_mean_curve(axes, curves, iterations, style)
        saved_at = [fit.iterations or 0 for fit in fits]
        saved = [values[x.index(at)] for at, (x, values) in zip(saved_at, curves, strict=True)]
        axes.plot(saved_at, saved, "o", color=style["color"], markersize=3)
        starts.append(mean[0])
        lowest = np.fmin.reduce(mean, initial=lowest)
    if starts and axes.get_ylim()[1] > 2 * max(starts):  # a diverged fit must not flatten the rest
        axes.set_ylim(0.9 * lowest, 2 * max(starts))


def tuning_paths(comparison: Comparison, options: FigureKeys) -> Figure:
    points = [point for point in comparison.points if point.first.fit.path]
    titles = list(dict.fromkeys(map(_criterion_title, points)))
    is_sparse = any(point.is_sparse for point in points)
    sheet = canvas.sheet_for(comparison, options, len(titles) + is_sparse, height=2.2)
    shown = canvas.top_points(comparison, canvas.label_points(comparison, points), sheet)
    for panels, dataset_points in zip(sheet.panels, shown, strict=True):
        for label, point in dataset_points:
            axes = panels[titles.index(_criterion_title(point))]
            _draw_path(axes, point.runs, _criterion_values, sheet.style(label))
            if point.is_sparse:
                _draw_path(panels[-1], point.runs, _nonzero_weights, sheet.style(label))
        for axes, title in zip(panels, [*titles, *[_NONZERO] * is_sparse], strict=True):
            axes.set(xscale="log", xlabel="lambda", ylabel=title)
            sheet.share(axes, "x", "lambda")
            sheet.share(axes, "y", title)
    sheet.notes.append("Lines: the search's rough fits. The table has the full fit")
    sheet.explain_dots("full fit at the chosen lambda")
    sheet.explain_bands(splits_phrase(comparison))
    return sheet.finish()


def _criterion_title(point: PointResult) -> str:
    fit = point.first.fit
    return f"validation {(fit.path and METRICS.get(fit.path.criterion)) or _loss_title(fit)}"


def _criterion_values(run: Run, path: TuningPath) -> list[float]:
    if path.criterion == "loss":
        return list(_losses(run.fit, [*path.values, path.final_loss]))
    return [*path.values, run.evaluation.validation.get(path.criterion, np.nan)]


def _nonzero_weights(run: Run, path: TuningPath) -> list[float]:
    return [*path.nonzero, run.fit.n_nonzero or 0]


def _draw_path(
    axes: Axes, runs: list[Run], curve: Callable[[Run, TuningPath], list[float]], style: LineStyle
) -> None:
    """Draw the values that `curve` gives: those along the path, and then that of the full fit."""
    curves, final = [], []
    for run in runs:
        assert run.fit.path is not None
        *values, final_value = curve(run, run.fit.path)
        curves.append((run.fit.path.lambdas[::-1], values[::-1]))
        final.append(final_value)
    tried = np.unique(np.concatenate([lambdas for lambdas, _ in curves]))
    low, high = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    canvas.draw_mean_curve(axes, curves, tried[(tried >= low) & (tried <= high)], style)
    axes.plot([run.fit.lambda_value for run in runs], final, "o", c=style["color"], markersize=3)
