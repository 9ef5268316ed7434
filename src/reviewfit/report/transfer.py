"""The train-by-test table."""

from reviewfit.files import Json
from reviewfit.report.formats import Table
from reviewfit.report.tables import number, span
from reviewfit.scoring.names import METRICS


def transfer_table(transfer: Json) -> Table:
    """A row for each training set, in the experiment's metric."""
    metric, records = transfer["metric"], transfer["records"]

    def cell(record: Json) -> str:
        value, interval = number(metric, record[metric]), span(metric, record)
        return f"{value} ({interval})" if interval else value

    cells = {(record["train"], record["test"]): cell(record) for record in records}
    trains, tests = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    rows = [[train, *(cells[train, test] for test in tests)] for train in trains]
    notes = [
        f"Test {METRICS[metric]}, with its 95% interval, of the best point for each training set."
    ]
    if metric == "rmse" and not all(cells.values()):
        notes.append(
            "There is no RMSE for a logistic model, or between labels on different scales."
        )
    notes += [
        f"{copies:,} test rows of {record['test']} have an exact copy among the training rows "
        f"of {record['train']}."
        for record in records
        if (copies := record["copies_in_training"])
    ]
    header = ["trained on", *(f"on {test}" for test in tests)]
    return Table(f"{transfer['experiment']}: across datasets", header, rows, notes)
