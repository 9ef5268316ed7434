"""The lists of strongest terms."""

from dataclasses import asdict

from reviewfit.model.comparison import Comparison
from reviewfit.model.terms import Term
from reviewfit.report.formats import Row, Table
from reviewfit.report.points import description
from reviewfit.report.tables import synthetic_note


def term_columns(comparison: Comparison) -> list[str]:
    columns = ["dataset", "rank", "term", "weight", "reviews"]
    stemmed = any(point.settings.stem != "none" for point in comparison.points)
    return [*columns, "spelling"] if stemmed else columns


def term_rows(by_dataset: dict[str, list[Term]]) -> list[Row]:
    return [
        {"dataset": dataset, "rank": rank, **asdict(term)}
        for dataset, terms in by_dataset.items()
        for rank, term in enumerate(terms, 1)
    ]


def term_table(comparison: Comparison, sign: str, rows: list[Row]) -> Table:
    columns = term_columns(comparison)
    if "spelling" in columns:
        columns.insert(columns.index("term") + 1, columns.pop())
    styles = {"weight": ".4g", "reviews": ","}
    cells = [[format(row[name], styles.get(name, "")) for name in columns] for row in rows]
    notes = [
        " ".join([f"{name}: {description(point)}.", *synthetic_note(comparison.splits[name])])
        for name, point in comparison.best_points.items()
    ]
    return Table(f"{comparison.experiment}: the strongest {sign} terms", columns, cells, notes)
