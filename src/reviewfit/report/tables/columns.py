"""The columns of tables: each one's exact value for CSV, and its heading and format for display."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from reviewfit.analysis.comparison import Contrast, PointResult, Run
from reviewfit.report.prose.points import format_compact, format_setting
from reviewfit.report.tables.formats import Row
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.names import METRIC_INFO, METRICS
from reviewfit.scoring.paired import Difference

Quantity = Callable[[Run], float | None]

CONTRAST = ("difference", "difference_low", "difference_high", "p_value", "p_value_unadjusted")


def _metric_quantities(metric: str) -> dict[str, Quantity]:
    return {
        metric: lambda run: run.test.get(metric),
        f"val_{metric}": lambda run: run.evaluation.validation.get(metric),
        f"{metric}_low": lambda run: run.evaluation.test.intervals.get(metric, (None, None))[0],
        f"{metric}_high": lambda run: run.evaluation.test.intervals.get(metric, (None, None))[1],
    }


# The columns that a table averages over the splits.
QUANTITIES: dict[str, Quantity] = {
    "n_train": lambda run: run.fit.n_train,
    "iterations": lambda run: run.fit.iterations,
    "n_features": lambda run: run.fit.n_features,
    "n_nonzero": lambda run: run.fit.n_nonzero,
    "lambda_value": lambda run: run.fit.lambda_value,
    "weight_norm": lambda run: run.fit.weight_norm,
    "unpenalised_weight_norm": lambda run: run.unpenalised_weight_norm,
    "condition_number": lambda run: run.condition.number if run.condition else None,
}
for _metric in METRICS:
    QUANTITIES |= _metric_quantities(_metric)


def finite_values(point: PointResult, column: str) -> list[float]:
    by_split = map(QUANTITIES[column], point.runs)
    return [value for value in by_split if value is not None and math.isfinite(value)]


def mean(point: PointResult, column: str) -> float | None:
    """Return the mean over the splits. Lambda spans orders of magnitude, so it gets the median."""
    if not (values := finite_values(point, column)):
        return None
    return statistics.median_low(values) if column == "lambda_value" else statistics.mean(values)


def sd(point: PointResult, column: str) -> float | None:
    values = finite_values(point, column)
    return statistics.stdev(values) if len(values) > 1 else None


def run_columns(run: Run) -> Row:
    return {
        **{column: quantity(run) for column, quantity in QUANTITIES.items()},
        **_gap_columns("auc_gap", run.auc_gap),
        **_gap_columns("metric_gap", run.metric_gap),
        **contrast_columns(run.contrast),
        "status": run.fit.status,
        "objective": run.fit.objective,
        "optimality": run.fit.optimality,
        "empty_share": run.fit.empty_share,
        "tied_with_best": run.tied_with_best,
        "model": run.model,
    }


def contrast_columns(contrast: Contrast | None) -> Row:
    if contrast is None:
        return {}
    unadjusted = None if contrast.p_value is None else contrast.difference.p_value
    tests: Row = {"p_value": contrast.p_value, "p_value_unadjusted": unadjusted}
    return _gap_columns("difference", contrast.difference) | tests


def _gap_columns(name: str, gap: Difference | None) -> Row:
    if gap is None:
        return {}
    ends: Row = {f"{name}_low": gap.low, f"{name}_high": gap.high} if gap.freedom else {}
    return {name: gap.value, **ends}


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[PointResult], str]


def format_metric(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2g}" if abs(value) >= 1e5 else f"{value:.{METRIC_INFO[metric].decimals}f}"


def format_interval(metric: str, estimates: Estimates | PointResult) -> str:
    """Return the metric's 95% interval, or an empty string if it has none."""
    return "–".join(format_metric(metric, end) for end in estimates.intervals.get(metric, ()))


def format_mean_sd(metric: str, values: Sequence[float]) -> str:
    """Return `mean ± SD`, or only the value if there is one."""
    if len(values) < 2:
        return format_metric(metric, values[0] if values else None)
    average, deviation = statistics.mean(values), statistics.stdev(values)
    return f"{format_metric(metric, average)} ± {format_metric(metric, deviation)}"


def format_with_uncertainty(metric: str, splits: Sequence[Estimates]) -> str:
    """Return `value (interval)` for one split, or `mean ± SD` for several."""
    text = format_mean_sd(metric, [s.values[metric] for s in splits if metric in s.values])
    interval = format_interval(metric, splits[0]) if len(splits) == 1 else ""
    return f"{text} ({interval})" if interval else text


def mean_sd_cell(column: str, point: PointResult) -> str:
    return format_mean_sd(column.removeprefix("val_"), finite_values(point, column))


def table_columns(deciding: str) -> dict[str, Column]:
    """Return what `columns` may name, except the experiment keys, `name`, `point` and `notes`."""
    columns = {
        "n_train": Column("training reviews", partial(_count, "n_train")),
        "n_features": Column("terms", _terms),
        "n_nonzero": Column("non-zero weights", partial(_count, "n_nonzero")),
        "iterations": Column("iterations", partial(_count, "iterations")),
        "lambda_value": Column("lambda used", _lambda_used),
        "weight_norm": Column("‖w‖₂", partial(_magnitude, "weight_norm")),
        "unpenalised_weight_norm": Column(
            "‖w‖₂ at 0", partial(_magnitude, "unpenalised_weight_norm")
        ),
        "condition_number": Column("condition", _condition),
        "status": Column("status", status_cell),
        "difference": Column(f"Δ {METRICS[deciding]}", partial(_signed, "difference")),
        "difference_low": Column("Δ low", partial(_signed, "difference_low")),
        "difference_high": Column("Δ high", partial(_signed, "difference_high")),
        "difference_interval": Column("Δ 95% interval", _difference_interval),
        "p_value": Column("p", _p_value),
    }
    for metric, title in METRICS.items():
        heading = "95% interval" if metric == deciding else f"{title} 95% interval"
        columns |= {
            metric: Column(title, partial(mean_sd_cell, metric)),
            f"val_{metric}": Column(f"validation {title}", partial(mean_sd_cell, f"val_{metric}")),
            f"{metric}_interval": Column(heading, partial(format_interval, metric)),
            f"{metric}_low": Column(f"{title} low", partial(_interval_end, metric, 0)),
            f"{metric}_high": Column(f"{title} high", partial(_interval_end, metric, 1)),
            f"{metric}_sd": Column(f"{title} SD", partial(_deviation, metric)),
        }
    return columns


def setting_column(key: str) -> Column:
    def cell(point: PointResult) -> str:
        settings = point.settings.values()
        return format_setting(key, settings[key]) if key in settings else ""

    return Column(key, cell)


def status_cell(point: PointResult) -> str:
    return "; ".join(dict.fromkeys(run.fit.status for run in point.runs if run.fit.status))


def _interval_end(metric: str, end: int, point: PointResult) -> str:
    interval = point.intervals.get(metric)
    return format_metric(metric, interval[end] if interval else None)


def _deviation(metric: str, point: PointResult) -> str:
    return format_metric(metric, sd(point, metric))


def _count(column: str, point: PointResult) -> str:
    value = mean(point, column)
    return "" if value is None else f"{round(value):,}"


def _terms(point: PointResult) -> str:
    """Return the number of terms. An encoder's features are not terms, so its cell is empty."""
    return _count("n_features", point) if point.first.fit.terms_available else ""


def _lambda_used(point: PointResult) -> str:
    values, median = finite_values(point, "lambda_value"), _magnitude("lambda_value", point)
    if len(set(values)) < 2:
        return median
    return f"{median} ({format_compact(min(values), 2)} to {format_compact(max(values), 2)})"


def _condition(point: PointResult) -> str:
    is_lower_bound = any(run.condition and not run.condition.exact for run in point.runs)
    return "≥" * is_lower_bound + _magnitude("condition_number", point)


def _signed(column: str, point: PointResult) -> str:
    """Return a difference from the baseline. The baseline's cell is empty."""
    value = contrast_columns(point.contrast).get(column)
    return "" if value is None or point.is_baseline else f"{value:+.3f}"


def _difference_interval(point: PointResult) -> str:
    low, high = (_signed(f"difference_{end}", point) for end in ("low", "high"))
    return f"{low} to {high}" if low else ""


def _p_value(point: PointResult) -> str:
    if point.contrast is None or (p := point.contrast.p_value) is None:
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _magnitude(column: str, point: PointResult) -> str:
    if (value := mean(point, column)) is None:
        return ""
    return f"{value:,.0f}" if 100 <= value < 1e7 else format_compact(value)
