"""The lists of strongest terms."""

from reviewfit.files import Json
from reviewfit.report.formats import Table
from reviewfit.report.points import best_points, description
from reviewfit.report.tables import SYNTHETIC


def term_columns(comparison: Json) -> list[str]:
    stemmed = any(point["settings"]["stem"] != "none" for point in comparison["points"])
    return ["dataset", "rank", "term", "weight", "reviews", *["spelling"] * stemmed]


def term_records(terms: dict[str, list[Json]]) -> list[Json]:
    return [
        {"dataset": dataset, "rank": rank, **term}
        for dataset, own in terms.items()
        for rank, term in enumerate(own, 1)
    ]


def term_table(comparison: Json, sign: str, records: list[Json]) -> Table:
    columns = term_columns(comparison)
    if "spelling" in columns:
        columns.insert(columns.index("term") + 1, columns.pop())
    styles = {"weight": ".4g", "reviews": ","}
    rows = [[format(record[name], styles.get(name, "")) for name in columns] for record in records]
    notes = []
    for name, point in best_points(comparison).items():
        synthetic = comparison["datasets"][name]["split"]["accounting"]["synthetic"]
        notes.append(f"{name}: {description(point)}." + f" {SYNTHETIC}" * synthetic)
    return Table(f"{comparison['experiment']}: the strongest {sign} terms", columns, rows, notes)
