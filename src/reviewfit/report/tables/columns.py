"""The exact values of runs and points, by the names of their CSV columns."""

import statistics

from reviewfit.analysis.comparison import Contrast, PointResult, Quantity, Run
from reviewfit.report.tables.formats import Row
from reviewfit.scoring.names import METRICS
from reviewfit.scoring.paired import Difference


def _test(metric: str) -> Quantity:
    return lambda run: run.test.get(metric)


def _validation(metric: str) -> Quantity:
    return lambda run: run.evaluation.validation.get(metric)


def _interval_end(metric: str, end: int) -> Quantity:
    return lambda run: run.evaluation.test.intervals.get(metric, (None, None))[end]


CONTRAST = ("difference", "difference_low", "difference_high", "p_value", "p_value_unadjusted")

# The columns that a table averages over the splits.
QUANTITIES: dict[str, Quantity] = {
    **{metric: _test(metric) for metric in METRICS},
    **{f"val_{metric}": _validation(metric) for metric in METRICS},
    **{f"{metric}_low": _interval_end(metric, 0) for metric in METRICS},
    **{f"{metric}_high": _interval_end(metric, 1) for metric in METRICS},
    "n_train": lambda run: run.fit.n_train,
    "iterations": lambda run: run.fit.iterations,
    "n_features": lambda run: run.fit.n_features,
    "lambda_value": lambda run: run.fit.lambda_value,
    "weight_norm": lambda run: run.fit.weight_norm,
    "unpenalised_weight_norm": lambda run: run.unpenalised_weight_norm,
    "condition_number": lambda run: run.condition.number if run.condition else None,
}


def mean(point: PointResult, column: str) -> float | None:
    """Return the mean over the splits. Lambda spans orders of magnitude, so it gets the median."""
    if column == "lambda_value" and (values := point.values(QUANTITIES[column])):
        return statistics.median_low(values)
    return point.mean(QUANTITIES[column])


def sd(point: PointResult, column: str) -> float | None:
    return point.sd(QUANTITIES[column])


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
