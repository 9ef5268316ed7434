"""Results under the names of their CSV columns."""

from reviewfit.model.comparison import PointResult, Quantity, Run
from reviewfit.report.formats import Row
from reviewfit.scoring.choice import Difference
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.names import METRICS


def _test(metric: str) -> Quantity:
    return lambda run: run.test.get(metric)


def _validation(metric: str) -> Quantity:
    return lambda run: run.evaluation.validation.get(metric)


# The columns that a table averages over the splits.
QUANTITIES: dict[str, Quantity] = {
    **{metric: _test(metric) for metric in METRICS},
    **{f"val_{metric}": _validation(metric) for metric in METRICS},
    "n_features": lambda run: run.fit.n_features,
    "lambda_value": lambda run: run.fit.lambda_value,
    "weight_norm": lambda run: run.fit.weight_norm,
    "unpenalised_weight_norm": lambda run: run.unpenalised_weight_norm,
    "condition_number": lambda run: run.condition.number if run.condition else None,
}


def mean(point: PointResult, column: str) -> float | None:
    return point.mean(QUANTITIES[column])


def sd(point: PointResult, column: str) -> float | None:
    return point.sd(QUANTITIES[column])


def interval_columns(estimates: Estimates) -> Row:
    return {
        f"{metric}_{end}": value
        for metric, ends in estimates.intervals.items()
        for end, value in zip(("low", "high"), ends, strict=True)
    }


def run_columns(run: Run) -> Row:
    return {
        **{column: quantity(run) for column, quantity in QUANTITIES.items()},
        **interval_columns(run.evaluation.test),
        **_gap_columns("auc_gap", run.auc_gap),
        **_gap_columns("metric_gap", run.metric_gap),
        "status": run.fit.status,
        "iterations": run.fit.iterations,
        "objective": run.fit.objective,
        "optimality": run.fit.optimality,
        "empty_share": run.fit.empty_share,
        "tied_with_best": run.tied_with_best,
        "model": run.model,
    }


def _gap_columns(name: str, gap: Difference | None) -> Row:
    return {name: gap.value, f"{name}_low": gap.low, f"{name}_high": gap.high} if gap else {}
