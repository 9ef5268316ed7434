"""An experiment's tables: exact values for CSV, and rounded cells for display."""

import math
import statistics
from dataclasses import replace
from functools import partial

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.config.points import GridPoint
from reviewfit.report.prose.cautions import NOTES, point_notes
from reviewfit.report.prose.points import group_by_name, legend_labels, varying_settings
from reviewfit.report.tables import columns, notes
from reviewfit.report.tables.columns import Column, mean, sd
from reviewfit.report.tables.confusion import confusion_tables
from reviewfit.report.tables.formats import CHOSEN, Row, Table
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS

_DEFAULT_METRICS = ("auc", "rmse", "lift", "accuracy")
_CONSTANT = "constant"


def _constant_metrics(comparison: Comparison, dataset: str) -> dict[str, float | None]:
    """Return the metrics of the constant predictor, for the largest `train_size` in the grid."""

    def size(point: PointResult) -> float:
        train_size = point.settings.values().get("train_size")
        return train_size if isinstance(train_size, int) else math.inf

    points = comparison.points_of(dataset)
    largest = max(map(size, points))
    runs = [run for point in points if size(point) == largest for run in point.runs]
    constants = [run.evaluation.constant for run in runs]

    def average(metric: str) -> float | None:
        values = [constant[metric] for constant in constants if metric in constant]
        return statistics.mean(values) if values else None

    return {metric: average(metric) for metric in METRICS}


def experiment_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for dataset in comparison.splits:
        constant = _constant_metrics(comparison, dataset)
        rows.append({"predictor": _CONSTANT, "dataset": dataset, **constant})
        rows += [_point_row(comparison, point) for point in comparison.points_of(dataset)]
    suffixes = ["", "_low", "_high", *["_sd"] * (comparison.resamples > 1)]
    header = ["predictor", "point", "name", *varying_settings(comparison.points)]
    header += ["n_train", "n_features", "n_nonzero", "lambda_value"]
    header += [metric + suffix for metric in METRICS for suffix in suffixes]
    header += [*(f"val_{metric}" for metric in DECIDING), *columns.CONTRAST]
    header += ["weight_norm", "unpenalised_weight_norm", "condition_number"]
    header += ["status", "best", "tied_with_best", "notes"]
    return [{name: row.get(name) for name in header} for row in rows]


def _point_row(comparison: Comparison, point: PointResult) -> Row:
    intervals = {metric: point.intervals.get(metric, (None, None)) for metric in METRICS}
    return {
        "predictor": "external" if point.external else "model",
        "point": comparison.number_of(point),
        "name": point.name,
        **point.settings.values(),
        **{name: mean(point, name) for name in columns.QUANTITIES},
        **{f"{metric}_low": low for metric, (low, _) in intervals.items()},
        **{f"{metric}_high": high for metric, (_, high) in intervals.items()},
        **{f"{metric}_sd": sd(point, metric) for metric in METRICS},
        **columns.contrast_columns(point.contrast),
        "status": columns.status_cell(point),
        "best": point.best,
        "tied_with_best": point.tied_with_best,
        "notes": " ".join(NOTES[note].replace("`", "") for note in point_notes(point)),
    }


def experiment_table(comparison: Comparison) -> Table:
    """Return the main table. In one laid out for print, LaTeX hides the notes on the data."""
    if comparison.dataset_columns:
        shown = _value_columns(comparison)
        table = _wide_table(comparison, shown)
    else:
        shown = _named_columns(comparison) if comparison.columns else _default_columns(comparison)
        table = _table(comparison, comparison.experiment, shown)
    about_table = [*notes.legend(comparison, shown), *notes.footnotes(comparison)]
    about_table += notes.synthetic_notes(comparison)
    about_data = notes.dataset_notes(comparison, any("lift" in name for name in shown))
    if comparison.columns or comparison.dataset_columns:
        return replace(table, notes=about_table, asides=about_data)
    return replace(table, notes=[*about_table, *about_data])


def further_tables(comparison: Comparison) -> list[Table]:
    """Return the table of the rating metrics, or the confusion matrices of unordered classes."""
    if comparison.columns or all(mean(p, "rating_rmse") is None for p in comparison.points):
        return confusion_tables(comparison)

    def cell(metric: str, point: PointResult) -> str:
        return columns.format_with_uncertainty(metric, [run.evaluation.test for run in point.runs])

    scores = {name: Column(METRICS[name], partial(cell, name)) for name in RATING_METRICS}
    spread = "± the standard deviation" if comparison.resamples > 1 else "with 95% intervals"
    note = (
        f"On all test rows, {spread}. RMSE is that of the expected rating; MAE, accuracy and F1 "
        "(the mean over the ratings) are those of the likely one."
    )
    title = f"{comparison.experiment}: ratings"
    return [replace(_table(comparison, title, _label_columns(comparison) | scores), notes=[note])]


def _table(comparison: Comparison, title: str, shown: dict[str, Column]) -> Table:
    """Return a row for each point, after the constant's row if some column can label it."""
    labels = [name for name in shown if name in ("name", *GridPoint.keys()) and name != "dataset"]
    rows: list[list[str]] = []
    for dataset in comparison.splits:
        if labels:
            constant = _constant_metrics(comparison, dataset)
            row = {name: columns.format_metric(name, value) for name, value in constant.items()}
            row |= {"dataset": dataset, "name" if "name" in labels else labels[0]: _CONSTANT}
            rows.append([row.get(name, "") for name in shown])
        rows += [
            [column.cell(p) for column in shown.values()] for p in comparison.points_of(dataset)
        ]
    return Table(title, [column.heading for column in shown.values()], rows)


def _wide_table(comparison: Comparison, shown: dict[str, Column]) -> Table:
    """Return a row for each label of a point, with the `shown` columns once for each dataset."""
    labels = legend_labels(comparison.points, comparison.experiment)
    by_cell = {
        (label, p.settings.dataset): p for label, p in zip(labels, comparison.points, strict=True)
    }
    header, constants = ["name"], [_CONSTANT]
    rows = {label: [label] for label in labels}
    for dataset in comparison.splits:
        constant = _constant_metrics(comparison, dataset)
        for name, column in shown.items():
            header.append(f"{dataset} {column.heading}" if len(shown) > 1 else dataset)
            constants.append(columns.format_metric(name, constant.get(name)))
            for label, row in rows.items():
                row.append(
                    column.cell(by_cell[label, dataset]) if (label, dataset) in by_cell else ""
                )
    return Table(comparison.experiment, header, [constants, *rows.values()])


def _value_columns(comparison: Comparison) -> dict[str, Column]:
    """Return the config's `columns` that hold results, or else the deciding metric and its test."""
    offered = _offered_columns(comparison)
    names = [name for name in comparison.columns or () if name in offered]
    names = names or [comparison.ranked_by, *["difference", "p_value"] * bool(comparison.baseline)]
    shown = {name: offered[name] for name in names}
    return (
        shown if "notes" in shown else shown | {names[0]: _with_marks(shown[names[0]], comparison)}
    )


def _label_columns(comparison: Comparison) -> dict[str, Column]:
    """Return the columns that identify a row: its name, and the keys that vary within a name."""
    groups, several = group_by_name(comparison.points), len(comparison.splits) > 1
    within_names = {key for group in groups.values() for key in varying_settings(group)}
    within_names.discard("dataset")
    keys = [key for key in varying_settings(comparison.points) if key in within_names]
    shown = {"dataset": columns.setting_column("dataset")} if several else {}
    if any(groups) or not keys:
        unnamed = "" if keys else comparison.experiment
        shown["name"] = Column("name", lambda point: point.name or unnamed)
    return shown | {key: columns.setting_column(key) for key in keys}


def _default_columns(comparison: Comparison) -> dict[str, Column]:
    """Return the columns to show if the config names none. Empty columns are left out."""
    points, deciding = comparison.points, comparison.ranked_by
    settings = [point.settings.values() for point in points if not point.external]
    has_all_terms = any("all_terms" in point_notes(point) for point in points)
    has_stars = any(split.label_kind == "stars" for split in comparison.splits.values())
    names = []
    if any(values.get("train_size", "all") != "all" for values in settings):
        names.append("n_train")
    if has_all_terms or any(values.get("features", "all") == "all" for values in settings):
        names.append("n_features")
    if any(isinstance(values.get("lambda"), str) for values in settings):
        names.append("lambda_value")
    if any(point.is_sparse for point in points):
        names.append("n_nonzero")
    metrics = [*_DEFAULT_METRICS, *["rating_rmse"] * has_stars]
    if comparison.is_multiclass or any(v.get("class_weight") == "balanced" for v in settings):
        metrics += ["f1", "negative_f1", "log_loss"]
    for metric in (*metrics, deciding):
        names.append(metric)
        if metric == deciding:
            names += [f"{metric}_interval", "difference", "difference_interval", "p_value"]
    names += ["weight_norm", "unpenalised_weight_norm", "condition_number", "notes"]
    offered = _offered_columns(comparison)
    filled = {name: offered[name] for name in names if any(map(offered[name].cell, points))}
    return _label_columns(comparison) | filled


def _named_columns(comparison: Comparison) -> dict[str, Column]:
    """Return the config's `columns`, adding the dataset and the marks where needed."""
    labels = legend_labels(comparison.points, comparison.experiment, comparison.columns or ())
    offered = _offered_columns(comparison) | {
        "name": Column("name", lambda point: labels[comparison.number_of(point)]),
        "point": Column("point", lambda point: str(comparison.number_of(point))),
    }
    names = list(comparison.columns or ())
    if len(comparison.splits) > 1 and "dataset" not in names:
        names.insert(0, "dataset")
    shown = {name: offered.get(name) or columns.setting_column(name) for name in names}
    if "notes" not in shown:
        marked = "name" if "name" in shown else names[-1]
        shown[marked] = _with_marks(shown[marked], comparison)
    return shown


def _offered_columns(comparison: Comparison) -> dict[str, Column]:
    notes_column = _with_marks(Column("notes", _rank_cell), comparison)
    offered = columns.table_columns(comparison.ranked_by) | {"notes": notes_column}
    if comparison.is_multiclass:
        offered["f1"] = replace(offered["f1"], heading="macro F1")
    return offered


def _rank_cell(point: PointResult) -> str:
    verdict = "best" if point.best else "≈ best" if point.tied_with_best else ""
    return ", ".join(filter(None, ["external" * point.external, verdict]))


def _with_marks(column: Column, comparison: Comparison) -> Column:
    """Return the column with the best point's symbol and the footnotes' letters in its cells."""
    letters = notes.note_letters(comparison)

    def cell(point: PointResult) -> str:
        marks = sorted(f"({letters[note]})" for note in point_notes(point) if note in letters)
        return " ".join([column.cell(point), *[CHOSEN] * point.best, *marks]).strip()

    return Column(column.heading, cell)
