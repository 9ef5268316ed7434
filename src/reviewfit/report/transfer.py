"""The train-by-test table."""

from reviewfit.model.transfer import Transfer, TransferResult
from reviewfit.report.columns import interval_columns
from reviewfit.report.formats import Row, Table
from reviewfit.report.tables import number, span
from reviewfit.scoring.names import METRICS, RATING_METRICS, SCORE_METRICS

_COLUMNS = (
    *("train", "test", *SCORE_METRICS, "auc_low", "auc_high", "copies_in_training", "model"),
    *("accuracy_low", "accuracy_high", "rmse_low", "rmse_high"),
    *(metric + end for metric in RATING_METRICS for end in ("", "_low", "_high")),
)


def transfer_rows(transfer: Transfer) -> list[Row]:
    def row(result: TransferResult) -> Row:
        values: Row = {
            "train": result.train,
            "test": result.test,
            "copies_in_training": result.copies_in_training,
            "model": result.model,
            **result.estimates.values,
            **interval_columns(result.estimates),
        }
        return {column: values.get(column) for column in _COLUMNS}

    return list(map(row, transfer.results))


def transfer_table(transfer: Transfer) -> Table:
    """A row for each training set, in the experiment's metric."""
    metric, results = transfer.metric, transfer.results

    def cell(result: TransferResult) -> str:
        value, interval = (
            number(metric, result.estimates.values.get(metric)),
            span(metric, result.estimates),
        )
        return f"{value} ({interval})" if interval else value

    cells = {(result.train, result.test): cell(result) for result in results}
    trains, tests = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    rows = [[train, *(cells[train, test] for test in tests)] for train in trains]
    notes = [
        f"Test {METRICS[metric]}, with its 95% interval, of the best point for each training set."
    ]
    if metric not in ("auc", "accuracy") and not all(cells.values()):
        lacking = "a logistic model" if metric == "rmse" else "a model without validation rows"
        notes.append(
            f"There is no {METRICS[metric]} for {lacking}, or between labels on different scales."
        )
    notes += [
        f"{copies:,} test rows of {result.test} have an exact copy among the training rows "
        f"of {result.train}."
        for result in results
        if (copies := result.copies_in_training)
    ]
    header = ["trained on", *(f"on {test}" for test in tests)]
    return Table(f"{transfer.experiment}: across datasets", header, rows, notes)
