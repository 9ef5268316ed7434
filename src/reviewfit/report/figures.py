"""An experiment's figures. Each has a band for each dataset."""

import math
import textwrap
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reviewfit.arrays import Floats
from reviewfit.files import Json
from reviewfit.report import canvas
from reviewfit.report.points import beside, label, merit, points_of, varying
from reviewfit.scoring.names import METRICS

MOST_CURVES = 12
Named = list[tuple[str, Json]]  # points, each after its label


def _figure(
    draw: Callable[[SubFigure, Named, str], None],
    height: float,
    wanted: Callable[[Json], bool] = lambda point: True,
    most: int = MOST_CURVES,
) -> Callable[[Json], Figure]:
    def make(comparison: Json) -> Figure:
        keys = [key for key in comparison["varying"] if key != "dataset"] or ["features"]
        metric, titles, groups = comparison["judged_by"], [], []
        for name, dataset in comparison["datasets"].items():
            own = list(filter(wanted, points_of(comparison, name)))
            ranked = sorted(own, key=lambda point: merit(point["runs"], metric), reverse=True)
            kept = {id(point) for point in ranked[:most]}
            groups.append(
                [(label(p["settings"], keys) or "no penalty", p) for p in own if id(p) in kept]
            )
            titles.append(
                f"{comparison['experiment']}: {name}"
                + " (synthetic reviews)" * dataset["split"]["accounting"]["synthetic"]
                + f", the best {most} of {len(own):,} points" * (len(own) > most)
            )
        labels = max(([name for name, _ in group][:MOST_CURVES] for group in groups), key=len)
        rows = math.ceil(len(labels) / canvas.legend_columns(labels))
        figure, bands = canvas.bands(titles, height + 0.19 * rows)
        for band, group in zip(bands, groups, strict=True):
            if group:
                draw(band, group, metric)
        return figure

    return make


def _loss_title(run: Json) -> str:
    return "RMSE" if run["loss"] == "squared" else "log loss"


def _losses(run: Json, values: list[float]) -> Floats:
    """Mean losses in the unit of `_loss_title`."""
    losses = np.array(values, float)
    return np.sqrt(losses) if run["loss"] == "squared" else losses


def _curves(band: SubFigure, points: Named, metric: str) -> None:
    runs = [point["runs"][0] for _, point in points]
    measure = " or ".join(dict.fromkeys(map(_loss_title, runs)))
    titles = {"training": f"training {measure}"}
    if "validation" in runs[0]["curve"]:
        titles["validation"] = f"validation {measure}"
    if any(run["lambda_value"] for run in runs):
        titles["objective"] = "objective"
    longest = max(run["curve"]["iteration"][-1] for run in runs)
    for axes, (series, title) in zip(canvas.panels(band, len(titles)), titles.items(), strict=True):
        starts, least = [], math.inf
        for number, ((name, _), run) in enumerate(zip(points, runs, strict=True)):
            stored = run["curve"][series]
            values = np.array(stored, float) if series == "objective" else _losses(run, stored)
            steps = run["curve"]["iteration"]
            kept = [steps.index(run["iterations"])]  # the dot marks the model that was saved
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
        if "roc" in (run := point["runs"][0]):
            whole.plot(*run["roc"], label=f"{name} (AUC {run['auc']:.3f})", **canvas.style(number))
            close.plot(*run["roc"], **canvas.style(number))
            close.plot(0.01, run["lift"] / 100, "o", color=canvas.style(number)["color"])
            highest = max(highest, float(np.interp(0.05, *run["roc"])))
    for axes in (whole, close):
        axes.plot([0, 1], [0, 1], color=canvas.GREY, linewidth=0.7)
        axes.set(xlabel="false-positive rate", ylabel="true-positive rate")
    whole.set(xlim=(-0.01, 1), ylim=(0, 1.01), title="ROC on the test rows")
    close.axvline(0.01, color=canvas.GREY, linewidth=0.7)
    close.set(
        xlim=(0, 0.05), ylim=(0, min(1.01, 1.08 * highest)), title="Around 1%: dots give the lift"
    )
    canvas.legend_below(band, whole)


def _lines(points: Named, key: str, value: str, metric: str) -> Iterator[tuple[str, list[Json]]]:
    """Sets of points that differ in `key` alone, each along that axis."""
    sets: dict[str, list[Json]] = {}
    drawn = [p for _, p in points if p["mean"][value] and p["mean"][metric] is not None]
    others = varying([beside(key, point["settings"]) for point in drawn]) if drawn else []
    for point in drawn:
        sets.setdefault(label(point["settings"], others), []).append(point)
    for name, own in sets.items():
        yield name, sorted(own, key=lambda point: point["mean"][value])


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
    axes: Axes, line: list[Json], value: str, metric: str, name: str | None, number: int
) -> None:
    style, x = canvas.style(number), [point["mean"][value] for point in line]
    axes.plot(x, [point["mean"][metric] for point in line], marker="o", label=name, **style)
    low, high = (  # as a float, a missing number is NaN, which is not drawn
        np.array([[run.get(end) for run in point["runs"]] for point in line], float).mean(axis=1)
        for end in (f"{metric}_low", f"{metric}_high")
    )
    axes.vlines(x, low, high, color=style["color"], alpha=0.35, linewidth=1)
    validation = np.array([point["mean"][f"val_{metric}"] for point in line], float)
    axes.plot(x, validation, "o", color=style["color"], markerfacecolor="none")


def _path(band: SubFigure, points: Named, metric: str) -> None:
    runs = [point["runs"][0] for _, point in points]
    titles = [METRICS.get(run["path"]["criterion"]) or _loss_title(run) for run in runs]
    panels = dict(zip(dict.fromkeys(titles), canvas.panels(band, len(set(titles))), strict=True))
    for number, ((name, _), run, title) in enumerate(zip(points, runs, titles, strict=True)):
        path = run["path"]
        panels[title].plot(
            path["lambda"],
            _losses(run, path["values"]) if path["criterion"] == "loss" else path["values"],
            label=name,
            marker="o",
            markevery=[path["lambda"].index(run["lambda_value"])],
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
        values = [[r[key] for r in p["runs"] if r.get(key) is not None] for _, p in points]
        median = {"color": canvas.COLOURS[1], "linewidth": 1.6}
        axes.boxplot(
            values, orientation="horizontal", widths=0.55, showfliers=False, medianprops=median
        )
        for index, own in enumerate(values, 1):
            axes.plot(own, [index] * len(own), ".", color=canvas.COLOURS[0], alpha=0.6)
        axes.set_xlabel(f"test {METRICS[key]} over {len(points[0][1]['runs'])} splits")
    both[0].set_yticks(range(1, len(points) + 1), [textwrap.fill(name, 44) for name, _ in points])
    both[0].invert_yaxis()


FIGURES = {
    "curves": _figure(_curves, 3.3),
    "roc": _figure(_roc, 3.9),
    "grid": _figure(_grid, 3.3, most=10_000),
    "path": _figure(_path, 3.3, wanted=lambda point: "path" in point["runs"][0]),
    "resamples": _figure(_resamples, 3.2),
}
