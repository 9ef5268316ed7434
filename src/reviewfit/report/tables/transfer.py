"""The table of each dataset's best model on the test rows of every dataset."""

import statistics
from collections.abc import Sequence

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.transfer import Transfer, TransferResult
from reviewfit.report.prose.points import join_words, legend_labels
from reviewfit.report.tables.columns import format_with_uncertainty
from reviewfit.report.tables.formats import Row, Table
from reviewfit.scoring.names import METRICS


def values_of(results: Sequence[TransferResult], metric: str) -> list[float]:
    """Return the metric's value in each split where it is defined."""
    return [split.estimates.values[metric] for split in results if metric in split.estimates.values]


def best_labels(comparison: Comparison) -> dict[str, str]:
    """Return the label of each dataset's best point, which its row of the table uses."""
    labels = legend_labels(comparison.points, comparison.experiment)
    return {dataset: labels[point.number] for dataset, point in comparison.best_points.items()}


def transfer_rows(comparison: Comparison, transfer: Transfer) -> list[Row]:
    """Return the CSV rows. Metrics and the ends of their intervals are means over the splits."""
    rows, labels = [], best_labels(comparison)
    for train, point in comparison.best_points.items():
        for test, results in transfer.cells[train].items():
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
            row |= {"model": point.first.model, "point": point.number, "name": labels[train]}
            rows.append(row)
    return rows


def transfer_table(comparison: Comparison, transfer: Transfer) -> Table:
    """Return a row for each metric and training set."""
    chosen = [column for column in comparison.columns or () if column in METRICS]
    usual = dict.fromkeys([comparison.ranked_by, "auc", "accuracy", "rmse"])
    metrics = chosen or [m for m in usual if any(p.values(m) for p in comparison.points if p.best)]
    rows = []
    for metric in metrics:
        for train, label in best_labels(comparison).items():
            by_test = ([r.estimates for r in results] for results in transfer.cells[train].values())
            cells = (format_with_uncertainty(metric, estimates) for estimates in by_test)
            rows.append([METRICS[metric], train, label, *cells])
    notes = [
        f"Test {join_words(METRICS[metric] for metric in metrics)} of the best point for each "
        "training set, with the 95% interval or, over several splits, ± the standard deviation."
    ]
    if not all(text for row in rows for text in row):
        notes.append(
            "There is no RMSE for a logistic model, no rating for one without validation rows, and "
            "neither between labels on different scales."
        )
    for train, by_test_set in transfer.cells.items():
        for test, results in by_test_set.items():
            if copies := max(result.copies_in_training for result in results):
                notes.append(
                    f"Up to {copies:,} test rows of {test} have an exact copy among the training "
                    f"rows of {train}."
                )
    header = ["metric", "trained on", "point", *(f"on {test}" for test in transfer.tested_on)]
    if len(metrics) == 1:  # the note names it
        header, rows = header[1:], [row[1:] for row in rows]
    return Table(f"{comparison.experiment}: across datasets", header, rows, notes)
