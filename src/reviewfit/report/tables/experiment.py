"""An experiment's table: exact rows for CSV, and rounded cells for people."""

import math
from dataclasses import replace
from functools import partial

from reviewfit.analysis.comparison import Comparison, PointResult, mean_over
from reviewfit.config.keys import GridPoint
from reviewfit.report.prose.cautions import NOTES, point_notes
from reviewfit.report.prose.points import by_name, legend_labels, varying_in
from reviewfit.report.tables.cells import (
    Column,
    number,
    setting_column,
    span,
    statuses,
    table_columns,
    with_spread,
)
from reviewfit.report.tables.columns import (
    CONTRAST,
    QUANTITIES,
    contrast_columns,
    interval_columns,
    mean,
    sd,
)
from reviewfit.report.tables.formats import Row, Table
from reviewfit.report.tables.notes import (
    dataset_notes,
    footnotes,
    legend,
    note_letters,
    synthetic_notes,
)
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS

_MAIN = ("auc", "rmse", "lift", "accuracy")
_CONSTANT = "constant"


def _constant(comparison: Comparison, dataset: str, metric: str) -> float | None:
    """As learned from the most rows that any point has."""

    def size(point: PointResult) -> float:
        given = point.settings.values().get("train_size")
        return given if isinstance(given, int) else math.inf

    points = comparison.points_of(dataset)
    most = max(map(size, points))
    runs = [run for point in points if size(point) == most for run in point.runs]
    return mean_over(runs, lambda run: run.evaluation.constant.get(metric))


def experiment_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for dataset in comparison.splits:
        constant = {metric: _constant(comparison, dataset, metric) for metric in METRICS}
        rows.append({"predictor": _CONSTANT, "dataset": dataset, **constant})
        rows += [_point_row(comparison, point) for point in comparison.points_of(dataset)]
    counts = {len(point.runs) for point in comparison.points}
    ends = ["", *["_low", "_high"] * (1 in counts), *["_sd"] * (max(counts) > 1)]
    columns = ["predictor", "point", "name", *varying_in(comparison.points)]
    columns += ["n_train", "n_features", "lambda_value"]
    columns += [metric + end for metric in METRICS for end in ends]
    columns += [*(f"val_{metric}" for metric in DECIDING), *CONTRAST]
    columns += ["weight_norm", "unpenalised_weight_norm", "condition_number"]
    columns += ["status", "best", "tied_with_best", "notes"]
    return [{name: row.get(name) for name in columns} for row in rows]


def _point_row(comparison: Comparison, point: PointResult) -> Row:
    return {
        "predictor": "external" if point.external else "model",
        "point": comparison.number_of(point),
        "name": point.name,
        **point.settings.values(),
        **({} if point.runs[1:] else interval_columns(point.first.evaluation.test)),
        **{column: mean(point, column) for column in QUANTITIES},
        **{f"{metric}_sd": sd(point, metric) for metric in METRICS},
        **contrast_columns(point.contrast),
        "status": statuses(point),
        "best": point.best,
        "tied_with_best": point.tied_with_best,
        "notes": " ".join(NOTES[note].replace("`", "") for note in point_notes(point)),
    }


def experiment_table(comparison: Comparison) -> Table:
    """With `columns`, it is meant for print, and what is said of the data is set aside."""
    columns = _named_columns(comparison) if comparison.columns else _usual_columns(comparison)
    table = _table(comparison, comparison.experiment, columns)
    notes = [*legend(comparison, columns), *footnotes(comparison), *synthetic_notes(comparison)]
    about_data = dataset_notes(comparison, any("lift" in name for name in columns))
    if comparison.columns:
        return replace(table, notes=notes, asides=about_data)
    return replace(table, notes=[*notes, *about_data])


def ratings_table(comparison: Comparison) -> Table | None:
    """The four rating metrics, if any point gives ratings and `columns` has not chosen."""
    if comparison.columns or all(mean(p, "rating_rmse") is None for p in comparison.points):
        return None

    def cell(metric: str, point: PointResult) -> str:
        interval = "" if point.runs[1:] else span(metric, point.first.evaluation.test)
        return with_spread(metric, point) + (f" ({interval})" if interval else "")

    scores = {name: Column(title, partial(cell, name)) for name, title in RATING_METRICS.items()}
    spread = "± the standard deviation" if comparison.resamples > 1 else "with 95% intervals"
    note = (
        f"On all test rows, {spread}. RMSE is that of the expected rating; MAE, accuracy and F1 "
        "(the mean over the ratings) are those of the likely one."
    )
    title = f"{comparison.experiment}: ratings"
    return replace(_table(comparison, title, _labels(comparison) | scores), notes=[note])


def _table(comparison: Comparison, title: str, columns: dict[str, Column]) -> Table:
    """Each dataset's points, under the constant if a column can say what that row is."""
    labels = [name for name in columns if name in ("name", *GridPoint.keys()) and name != "dataset"]
    rows: list[list[str]] = []
    strong = set()
    for dataset in comparison.splits:
        if labels:
            cells = {name: number(name, _constant(comparison, dataset, name)) for name in METRICS}
            cells |= {"dataset": dataset, "name" if "name" in labels else labels[0]: _CONSTANT}
            rows.append([cells.get(name, "") for name in columns])
        for point in comparison.points_of(dataset):
            if point.best:
                strong.add(len(rows))
            rows.append([column.cell(point) for column in columns.values()])
    header = [column.heading for column in columns.values()]
    return Table(title, header, rows, strong=frozenset(strong))


def _labels(comparison: Comparison) -> dict[str, Column]:
    """The columns that tell the rows apart: the name, and what varies among those of one name."""
    groups, several = by_name(comparison.points), len(comparison.splits) > 1
    among_namesakes = {key for own in groups.values() for key in varying_in(own)} - {"dataset"}
    keys = [key for key in varying_in(comparison.points) if key in among_namesakes]
    columns = {"dataset": setting_column("dataset")} if several else {}
    if any(groups) or not keys:
        unnamed = "" if keys else comparison.experiment
        columns["name"] = Column("name", lambda point: point.name or unnamed)
    return columns | {key: setting_column(key) for key in keys}


def _usual_columns(comparison: Comparison) -> dict[str, Column]:
    offered, points, judged_by = (
        table_columns(comparison.judged_by),
        comparison.points,
        comparison.judged_by,
    )
    settings = [point.settings.values() for point in points if not point.external]
    notes = {note for point in points for note in point_notes(point)}
    starred = any(split.label_kind == "stars" for split in comparison.splits.values())
    wanted = {
        "n_train": any(own.get("train_size", "all") != "all" for own in settings),
        "n_features": "all_terms" in notes
        or any(o.get("features", "all") == "all" for o in settings),
        "lambda_value": any(isinstance(own.get("lambda"), str) for own in settings),
    }
    for metric in (*_MAIN, *["rating_rmse"] * starred, judged_by):
        wanted[metric] = True
        if metric == judged_by:
            wanted[f"{metric}_interval"] = comparison.resamples == 1
            wanted |= dict.fromkeys(("difference", "difference_interval", "p_value"), True)
    wanted |= dict.fromkeys(("weight_norm", "unpenalised_weight_norm", "condition_number"), True)
    columns = {name: offered[name] for name in filter(wanted.__getitem__, wanted)}
    columns["notes"] = Column("notes", partial(_notes, note_letters(comparison)))

    def is_filled(name: str) -> bool:
        return any(map(columns[name].cell, points))

    return _labels(comparison) | {name: columns[name] for name in filter(is_filled, columns)}


def _named_columns(comparison: Comparison) -> dict[str, Column]:
    """Several datasets are always named, and a row's notes are marked even without `notes`."""
    labels = legend_labels(comparison.points, comparison.experiment, comparison.columns or ())
    offered = table_columns(comparison.judged_by) | {
        "name": Column("name", lambda point: labels[comparison.number_of(point)]),
        "point": Column("point", lambda point: str(comparison.number_of(point))),
        "notes": Column("notes", partial(_notes, note_letters(comparison))),
    }
    names = list(comparison.columns or ())
    if len(comparison.splits) > 1 and "dataset" not in names:
        names.insert(0, "dataset")
    columns = {name: offered.get(name) or setting_column(name) for name in names}
    if "notes" not in columns:
        marked = "name" if "name" in columns else names[-1]
        plain, letters = columns[marked], note_letters(comparison)

        def with_letters(point: PointResult) -> str:
            return " ".join([plain.cell(point), *_letters(letters, point)]).strip()

        columns[marked] = replace(plain, cell=with_letters)
    return columns


def _notes(letters: dict[str, str], point: PointResult) -> str:
    verdict = "best" if point.best else "≈ best" if point.tied_with_best else ""
    words = ["external" * point.external, verdict]
    return " ".join([", ".join(filter(None, words)), *_letters(letters, point)]).strip()


def _letters(letters: dict[str, str], point: PointResult) -> list[str]:
    return sorted(f"({letters[note]})" for note in point_notes(point) if note in letters)
