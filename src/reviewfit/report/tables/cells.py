"""The columns of a table for people: each one's heading, and its rounded cell for a point."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from reviewfit.analysis.comparison import PointResult, Run
from reviewfit.report.prose.points import compact, shown
from reviewfit.report.tables.columns import QUANTITIES, contrast_columns, interval_columns, mean
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.names import METRICS

_LEAST_P = 0.001


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[PointResult], str]


def number(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    if abs(value) >= 1e5:
        return f"{value:.2g}"
    return f"{value:.1f}" if metric.endswith("lift") else f"{value:.3f}"


def span(metric: str, estimates: Estimates) -> str:
    """A metric's 95% interval."""
    return "–".join(number(metric, end) for end in estimates.intervals.get(metric, ()))


def mean_and_spread(metric: str, values: Sequence[float]) -> str:
    """With the standard deviation, if there are several."""
    if len(values) < 2:
        return number(metric, values[0] if values else None)
    return " ± ".join(number(metric, of(values)) for of in (statistics.mean, statistics.stdev))


def with_spread(column: str, point: PointResult) -> str:
    return mean_and_spread(column, point.values(QUANTITIES[column]))


def table_columns(judged_by: str) -> dict[str, Column]:
    """All that `columns` may name but for the experiment keys, `name`, `point` and `notes`."""
    delta = f"Δ {METRICS[judged_by]}"
    columns = {
        "n_train": Column("training reviews", partial(_count, "n_train")),
        "n_features": Column("terms", partial(_count, "n_features")),
        "iterations": Column("iterations", partial(_count, "iterations")),
        "lambda_value": Column("lambda used", _lambda_used),
        "weight_norm": Column("‖w‖₂", lambda point: _size(mean(point, "weight_norm"))),
        "unpenalised_weight_norm": Column(
            "‖w‖₂ at 0", lambda point: _size(mean(point, "unpenalised_weight_norm"))
        ),
        "condition_number": Column("condition", _condition),
        "status": Column("status", statuses),
        "difference": Column(delta, partial(_signed, "difference")),
        "difference_low": Column("Δ low", partial(_signed, "difference_low")),
        "difference_high": Column("Δ high", partial(_signed, "difference_high")),
        "difference_interval": Column("Δ 95% interval", _difference_interval),
        "p_value": Column("p", _p_value),
    }
    for metric, title in METRICS.items():
        of = "95% interval" if metric == judged_by else f"{title} 95% interval"
        columns |= {
            metric: Column(title, partial(with_spread, metric)),
            f"val_{metric}": Column(f"validation {title}", partial(with_spread, f"val_{metric}")),
            f"{metric}_interval": Column(of, partial(_ends, metric, ("low", "high"))),
            f"{metric}_low": Column(f"{title} low", partial(_ends, metric, ("low",))),
            f"{metric}_high": Column(f"{title} high", partial(_ends, metric, ("high",))),
            f"{metric}_sd": Column(f"{title} SD", partial(_deviation, metric)),
        }
    return columns


def setting_column(key: str) -> Column:
    def cell(point: PointResult) -> str:
        settings = point.settings.values()
        return shown(key, settings[key]) if key in settings else ""

    return Column(key, cell)


def statuses(point: PointResult) -> str:
    return "; ".join(dict.fromkeys(run.fit.status for run in point.runs if run.fit.status))


def _ends(metric: str, ends: Sequence[str], point: PointResult) -> str:
    """Of the 95% interval. Over several splits, each is the mean of theirs."""

    def end_of(end: str, run: Run) -> float | None:
        return interval_columns(run.evaluation.test).get(f"{metric}_{end}")

    return "–".join(filter(None, (number(metric, point.mean(partial(end_of, e))) for e in ends)))


def _deviation(metric: str, point: PointResult) -> str:
    return number(metric, point.sd(QUANTITIES[metric]))


def _count(column: str, point: PointResult) -> str:
    value = mean(point, column)
    return "" if value is None else f"{round(value):,}"


def _lambda_used(point: PointResult) -> str:
    values, median = point.values(QUANTITIES["lambda_value"]), _size(mean(point, "lambda_value"))
    if len(set(values)) < 2:
        return median
    return f"{median} ({compact(min(values), 2)} to {compact(max(values), 2)})"


def _condition(point: PointResult) -> str:
    bounded = any(run.condition and not run.condition.exact for run in point.runs)
    return "≥" * bounded + _size(mean(point, "condition_number"))


def _signed(column: str, point: PointResult) -> str:
    """The baseline's own cell is empty."""
    value = contrast_columns(point.contrast).get(column)
    return "" if value is None or point.is_baseline else f"{value:+.3f}"


def _difference_interval(point: PointResult) -> str:
    low, high = (_signed(f"difference_{end}", point) for end in ("low", "high"))
    return f"{low} to {high}" if low else ""


def _p_value(point: PointResult) -> str:
    if point.contrast is None or (p := point.contrast.p_value) is None:
        return ""
    return f"<{_LEAST_P}" if p < _LEAST_P else f"{p:.3f}"


def _size(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= value < 1e7 else compact(value)
