"""The train-by-test table."""

from reviewfit.files import Json
from reviewfit.report.formats import Table
from reviewfit.report.tables import number


def transfer_table(experiment: str, records: list[Json]) -> Table:
    """A row for each training set. Numbers may be strings, as when they were read from CSV."""

    def auc(record: Json) -> str:
        value, low, high = (
            number("auc", float(record[f"auc{end}"] or "nan")) for end in ("", "_low", "_high")
        )
        return f"{value} ({low}–{high})"

    cells = {(record["train"], record["test"]): auc(record) for record in records}
    trains, tests = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    rows = [[train, *(cells[train, test] for test in tests)] for train in trains]
    notes = ["Test AUC, with its 95% interval, of the best point for each training set."]
    notes += [
        f"{int(copies):,} test rows of {record['test']} have an exact copy among the training rows "
        f"of {record['train']}."
        for record in records
        if int(copies := record["copies_in_training"])
    ]
    header = ["trained on", *(f"on {test}" for test in tests)]
    return Table(f"{experiment}: across datasets", header, rows, notes)
