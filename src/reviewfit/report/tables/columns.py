"""The columns of tables: their exact values for CSV, and their headings and cells for display."""

import statistics
from collections.abc import Callable, Mapping, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.report.prose.points import format_compact, format_setting
from reviewfit.report.tables.formats import Row
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.names import METRIC_INFO, METRICS
from reviewfit.scoring.paired import Difference

Cells = dict[str, str]  # of a row for display, by column

CONTRAST = ("difference", "difference_low", "difference_high", "p_value", "p_value_unadjusted")


def interval_columns(intervals: Mapping[str, tuple[float, float]]) -> Row:
    row: Row = {}
    for name, (low, high) in intervals.items():
        row |= {f"{name}_low": low, f"{name}_high": high}
    return row


def difference_columns(name: str, difference: Difference | None) -> Row:
    """Return a difference with its interval and its p-values, as far as it has them."""
    if difference is None:
        return {}
    row: Row = {name: difference.value}
    if difference.freedom:
        row |= interval_columns({name: (difference.low, difference.high)})
    if difference.adjusted_p is not None:
        row |= {"p_value": difference.adjusted_p, "p_value_unadjusted": difference.p_value}
    return row


def format_metric(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    is_percentage = METRIC_INFO[metric].largest == 100
    decimals = 1 if is_percentage else 3
    return f"{value:.2g}" if abs(value) >= 1e5 else f"{value:.{decimals}f}"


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


def _count(value: float) -> str:
    return f"{round(value):,}"


def _magnitude(value: float) -> str:
    return _count(value) if 100 <= value < 1e7 else format_compact(value)


# The heading and the format of each column that describes a fit.
_FIT_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "n_train": ("training reviews", _count),
    "n_features": ("terms", _count),
    "n_nonzero": ("non-zero weights", _count),
    "iterations": ("iterations", _count),
    "lambda_value": ("lambda used", _magnitude),
    "weight_norm": ("‖w‖₂", _magnitude),
    "unpenalised_weight_norm": ("‖w‖₂ at 0", _magnitude),
    "condition_number": ("condition", _magnitude),
}


def headings(comparison: Comparison, columns: Sequence[str]) -> list[str]:
    deciding = comparison.ranked_by
    titles = {column: heading for column, (heading, _) in _FIT_COLUMNS.items()}
    for name, title in (METRICS | {"difference": "Δ"}).items():
        titles |= {name: title, f"val_{name}": f"validation {title}", f"{name}_sd": f"{title} SD"}
        titles |= {f"{name}_low": f"{title} low", f"{name}_high": f"{title} high"}
        titles[f"{name}_interval"] = "95% interval" if name == deciding else f"{title} 95% interval"
    titles |= {"difference": f"Δ {METRICS[deciding]}", "p_value": "p"}
    if comparison.is_multiclass:
        titles["f1"] = "macro F1"
    return [titles.get(column, column) for column in columns]


def point_cells(point: PointResult) -> Cells:
    """Return the cells of every column that `columns` may name. Empty ones may be missing."""
    cells = {key: format_setting(key, value) for key, value in point.settings.values().items()}
    rank = "best" if point.best else "≈ best" if point.tied_with_best else ""
    cells["notes"] = ", ".join(filter(None, ["external" * point.external, rank]))
    cells |= {"point": str(point.number), "status": point.status}
    for metric in METRICS:
        for column in (metric, f"val_{metric}"):
            cells[column] = format_mean_sd(metric, point.values(column))
        for end, value in zip(("low", "high"), point.intervals.get(metric, ()), strict=False):
            cells[f"{metric}_{end}"] = format_metric(metric, value)
        cells[f"{metric}_interval"] = format_interval(metric, point)
        cells[f"{metric}_sd"] = format_metric(metric, point.sd(metric))
    for column, (_, formatted) in _FIT_COLUMNS.items():
        cells[column] = "" if (mean := point.mean(column)) is None else formatted(mean)
    if not point.first.fit.terms_available:  # an encoder's features are not terms
        cells["n_features"] = ""
    if any(run.condition and not run.condition.exact for run in point.runs):
        cells["condition_number"] = "≥" + cells["condition_number"]
    if point.contrast and point.number != point.baseline:
        cells["difference"] = f"{point.contrast.value:+.3f}"
        if (p := point.contrast.adjusted_p) is not None:
            low, high = f"{point.contrast.low:+.3f}", f"{point.contrast.high:+.3f}"
            cells |= {"difference_low": low, "difference_high": high}
            cells["difference_interval"] = f"{low} to {high}"
            cells["p_value"] = "<0.001" if p < 0.001 else f"{p:.3f}"
    return cells
