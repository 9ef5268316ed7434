"""The train-by-test table."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from reviewfit.analysis.transfer import Transfer, TransferResult
from reviewfit.report.prose.points import listed
from reviewfit.report.tables.cells import mean_and_spread, span
from reviewfit.report.tables.columns import interval_columns
from reviewfit.report.tables.formats import Row, Table
from reviewfit.scoring.names import METRICS

_COLUMNS = (
    *("train", "test", "resamples"),
    *(metric + end for metric in METRICS for end in ("", "_low", "_high", "_sd")),
    *("copies_in_training", "model"),
)


def values_of(results: Sequence[TransferResult], metric: str) -> list[float]:
    """Of the splits that have it."""
    return [own.estimates.values[metric] for own in results if metric in own.estimates.values]


def transfer_rows(transfer: Transfer) -> list[Row]:
    """Scores and the ends of their intervals are means over the splits."""

    def row(results: list[TransferResult]) -> Row:
        first, numbers = results[0], defaultdict[str, list[float]](list)
        for result in results:
            for name, value in (
                result.estimates.values | interval_columns(result.estimates)
            ).items():
                numbers[name].append(value)
        values: Row = {
            "train": first.train,
            "test": first.test,
            "copies_in_training": max(result.copies_in_training for result in results),
            "model": first.model,
            "resamples": len(results),
            **{name: statistics.mean(own) for name, own in numbers.items()},
            **{f"{name}_sd": statistics.stdev(own) for name, own in numbers.items() if own[1:]},
        }
        return {column: values.get(column) for column in _COLUMNS}

    return list(map(row, transfer.cells.values()))


def transfer_table(transfer: Transfer, metrics: Sequence[str] = ()) -> Table:
    """For each metric, a row for each training set. `columns` may have chosen the metrics."""
    chosen = [column for column in transfer.columns or () if column in METRICS]
    usual = [m for m in ("auc", "accuracy", "rmse") if values_of(transfer.results, m)]
    metrics = list(dict.fromkeys(metrics or chosen or [transfer.metric, *usual]))
    cells = transfer.cells

    def cell(metric: str, results: list[TransferResult]) -> str:
        value = mean_and_spread(metric, values_of(results, metric))
        interval = "" if results[1:] else span(metric, results[0].estimates)
        return f"{value} ({interval})" if interval else value

    trains, tests = transfer.datasets
    first = 0 if metrics[1:] else 1  # one metric needs no column of its own
    header = ["metric", "trained on", *(f"on {test}" for test in tests)][first:]
    rows = [
        [METRICS[metric], train, *(cell(metric, cells[train, test]) for test in tests)][first:]
        for metric in metrics
        for train in trains
    ]
    notes = [_legend(transfer, metrics)]
    if not all(text for row in rows for text in row):
        notes.append(
            "There is no RMSE for a logistic model, no rating for one without validation rows, and "
            "neither between labels on different scales."
        )
    for (train, test), results in cells.items():
        if copies := max(result.copies_in_training for result in results):
            notes.append(
                f"{'In one split, as many as ' if results[1:] else ''}{copies:,} test rows of "
                f"{test} have an exact copy among the training rows of {train}."
            )
    return Table(f"{transfer.experiment}: across datasets", header, rows, notes)


def _legend(transfer: Transfer, metrics: Sequence[str]) -> str:
    counts = sorted({len(results) for results in transfer.cells.values()})
    spreads = ["with the 95% interval"] * (counts[0] == 1)
    if several := [str(count) for count in counts if count > 1]:
        spreads.append(f"as mean ± standard deviation over {listed(several, 'or')} splits")
    titles = listed(METRICS[metric] for metric in metrics)
    return f"Test {titles} of the best point for each training set, {' or '.join(spreads)}."
