"""The table of each dataset's best model on the test rows of every dataset."""

import statistics
from collections.abc import Sequence

from reviewfit.analysis.transfer import Transfer, TransferResult
from reviewfit.report.prose.points import join_words
from reviewfit.report.tables.columns import format_with_uncertainty
from reviewfit.report.tables.formats import Row, Table
from reviewfit.scoring.names import METRICS


def values_of(results: Sequence[TransferResult], metric: str) -> list[float]:
    """Return the metric's value in each split where it is defined."""
    return [split.estimates.values[metric] for split in results if metric in split.estimates.values]


def transfer_rows(transfer: Transfer) -> list[Row]:
    """Return the CSV rows. Metrics and the ends of their intervals are means over the splits."""
    rows = []
    for (train, test), results in transfer.cells.items():
        row: Row = {"train": train, "test": test, "resamples": len(results)}
        intervals = [result.estimates.intervals for result in results]
        for metric in METRICS:
            values = values_of(results, metric)
            ends = [by_metric[metric] for by_metric in intervals if metric in by_metric]
            row[metric] = statistics.mean(values) if values else None
            row[f"{metric}_low"] = statistics.mean(low for low, _ in ends) if ends else None
            row[f"{metric}_high"] = statistics.mean(high for _, high in ends) if ends else None
            row[f"{metric}_sd"] = statistics.stdev(values) if len(values) > 1 else None
        row["copies_in_training"] = max(result.copies_in_training for result in results)
        row["model"] = results[0].model
        row["point"], row["name"] = transfer.points[train]
        rows.append(row)
    return rows


def transfer_table(transfer: Transfer, metrics: Sequence[str] = ()) -> Table:
    """Return a row for each metric and training set. `metrics` takes precedence over `columns`."""
    chosen = [column for column in transfer.columns or () if column in METRICS]
    default = [m for m in ("auc", "accuracy", "rmse") if values_of(transfer.results, m)]
    metrics = list(dict.fromkeys(metrics or chosen or [transfer.metric, *default]))
    cells = transfer.cells

    def cell(metric: str, results: list[TransferResult]) -> str:
        return format_with_uncertainty(metric, [result.estimates for result in results])

    trains, tests = transfer.datasets
    start = 0 if metrics[1:] else 1  # one metric needs no column of its own
    header = ["metric", "trained on", "point", *(f"on {test}" for test in tests)][start:]
    rows = [
        [METRICS[metric], train, transfer.points[train][1]][start:]
        + [cell(metric, cells[train, test]) for test in tests]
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
        spreads.append(f"as mean ± standard deviation over {join_words(several, 'or')} splits")
    titles = join_words(METRICS[metric] for metric in metrics)
    return f"Test {titles} of the best point for each training set, {' or '.join(spreads)}."
