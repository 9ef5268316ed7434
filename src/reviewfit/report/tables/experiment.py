"""An experiment's tables: exact values for CSV, rounded cells, and the confusion matrix."""

import math
import statistics
from dataclasses import replace

import numpy as np

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.arrays import Ints
from reviewfit.config.points import GridPoint
from reviewfit.report.prose.cautions import NOTES, point_notes
from reviewfit.report.prose.points import group_by_name, legend_labels, varying_settings
from reviewfit.report.tables import columns, notes
from reviewfit.report.tables.columns import Cells, format_metric, headings, point_cells
from reviewfit.report.tables.formats import CHOSEN, Row, Table
from reviewfit.report.tables.notes import splits_phrase
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS

_CONSTANT = "constant"
_LABELS = ("name", "point", *GridPoint.keys())  # the columns that are not results


def _constant_metrics(comparison: Comparison, dataset: str) -> dict[str, float]:
    """Return the metrics of the constant predictor, for the largest `train_size` in the grid."""

    def size(point: PointResult) -> float:
        train_size = point.settings.values().get("train_size")
        return train_size if isinstance(train_size, int) else math.inf

    points = comparison.points_of(dataset)
    largest = max(map(size, points))
    constants = [run.evaluation.constant for p in points if size(p) == largest for run in p.runs]
    values = {metric: [c[metric] for c in constants if metric in c] for metric in METRICS}
    return {metric: statistics.mean(values[metric]) for metric in METRICS if values[metric]}


def experiment_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for dataset in comparison.splits:
        constant = _constant_metrics(comparison, dataset)
        rows.append({"predictor": _CONSTANT, "dataset": dataset, **constant})
        rows += map(_point_row, comparison.points_of(dataset))
    suffixes = ["", "_low", "_high", *["_sd"] * any(p.runs[1:] for p in comparison.points)]
    header = ["predictor", "point", "name", *varying_settings(comparison.points)]
    header += ["n_train", "n_features", "n_nonzero", "lambda_value"]
    header += [metric + suffix for metric in METRICS for suffix in suffixes]
    header += [*(f"val_{metric}" for metric in DECIDING), *columns.CONTRAST]
    header += ["weight_norm", "unpenalised_weight_norm", "condition_number"]
    header += ["status", "best", "tied_with_best", "notes"]
    return [{name: row.get(name) for name in header} for row in rows]


def _point_row(point: PointResult) -> Row:
    return {
        "predictor": "external" if point.external else "model",
        "point": point.number,
        "name": point.name,
        **point.settings.values(),
        **{name: point.mean(name) for name in {name for run in point.runs for name in run.numbers}},
        **{f"{metric}_sd": point.sd(metric) for metric in METRICS},
        **columns.interval_columns(point.intervals),
        **columns.difference_columns("difference", point.contrast),
        "status": point.status,
        "best": point.best,
        "tied_with_best": point.tied_with_best,
        "notes": " ".join(NOTES[note].replace("`", "") for note in point_notes(point)),
    }


def experiment_table(comparison: Comparison) -> Table:
    """Return the main table. In one laid out for print, LaTeX hides the notes on the data."""
    if comparison.dataset_columns:
        shown = [name for name in comparison.columns or () if name not in _LABELS]
        tests = ["difference", "p_value"] if comparison.baseline else []
        shown = shown or [comparison.ranked_by, *tests]
        marked, layout = shown[0], _wide_table
    else:
        shown = comparison.columns or _default_columns(comparison)
        if len(comparison.splits) > 1 and "dataset" not in shown:
            shown = ["dataset", *shown]
        marked, layout = "name" if "name" in shown else shown[-1], _long_table
    cells = _labelled_cells(comparison, shown)
    _add_marks(comparison, cells, "notes" if "notes" in shown else marked)
    table = layout(comparison, shown, cells)
    about_table = [*notes.legend(comparison, shown), *notes.footnotes(comparison)]
    about_table += notes.synthetic_notes(comparison)
    about_data = notes.dataset_notes(comparison)
    if comparison.columns or comparison.dataset_columns:
        return replace(table, notes=about_table, asides=about_data)
    return replace(table, notes=[*about_table, *about_data])


def further_tables(comparison: Comparison) -> list[Table]:
    """Return the table of the rating metrics, or the confusion matrices of unordered classes."""
    if comparison.columns or not any(point.values("rating_rmse") for point in comparison.points):
        return confusion_tables(comparison)
    shown = [*_label_columns(comparison), *RATING_METRICS]
    cells = _labelled_cells(comparison, shown)
    for point, row in zip(comparison.points, cells, strict=True):
        tests = [run.evaluation.test for run in point.runs]
        row |= {name: columns.format_with_uncertainty(name, tests) for name in RATING_METRICS}
    spread = "± the standard deviation" if notes.splits_phrase(comparison) else "with 95% intervals"
    note = (
        f"On all test rows, {spread}. RMSE is that of the expected rating; MAE, accuracy and F1 "
        "(the mean over the ratings) are those of the likely one."
    )
    table = _long_table(comparison, shown, cells)
    return [replace(table, title=f"{comparison.experiment}: ratings", notes=[note])]


def _labelled_cells(comparison: Comparison, shown: list[str]) -> list[Cells]:
    """Return each point's cells. Its `name` includes the settings that vary and are not shown."""
    labels = legend_labels(comparison.points, comparison.experiment, ignored=shown)
    pairs = zip(comparison.points, labels, strict=True)
    return [point_cells(point) | {"name": label} for point, label in pairs]


def _add_marks(comparison: Comparison, cells: list[Cells], column: str) -> None:
    """Add the best point's symbol and the footnotes' letters to a column."""
    letters = notes.note_letters(comparison)
    for point, row in zip(comparison.points, cells, strict=True):
        marks = sorted(f"({letters[note]})" for note in point_notes(point) if note in letters)
        row[column] = " ".join([row.get(column, ""), *[CHOSEN] * point.best, *marks]).strip()


def _constant_cells(comparison: Comparison, dataset: str) -> Cells:
    metrics = _constant_metrics(comparison, dataset)
    return {metric: format_metric(metric, value) for metric, value in metrics.items()}


def _long_table(comparison: Comparison, shown: list[str], cells: list[Cells]) -> Table:
    """Return a row for each point, after the constant's row if some column can label it."""
    labels = [name for name in shown if name in _LABELS and name not in ("point", "dataset")]
    rows = []
    for dataset in comparison.splits:
        if labels:
            label = {"dataset": dataset, "name" if "name" in labels else labels[0]: _CONSTANT}
            rows.append(_constant_cells(comparison, dataset) | label)
        rows += [row for row in cells if row["dataset"] == dataset]
    texts = [[row.get(name, "") for name in shown] for row in rows]
    return Table(comparison.experiment, headings(comparison, shown), texts)


def _wide_table(comparison: Comparison, shown: list[str], cells: list[Cells]) -> Table:
    """Return a row for each label of a point, with the `shown` columns once for each dataset."""
    datasets = comparison.splits
    by_label = [(_CONSTANT, {name: _constant_cells(comparison, name) for name in datasets})]
    for label in dict.fromkeys(row["name"] for row in cells):
        by_label.append((label, {row["dataset"]: row for row in cells if row["name"] == label}))
    rows = [
        [label, *(row.get(dataset, {}).get(name, "") for dataset in datasets for name in shown)]
        for label, row in by_label
    ]
    titles = [f"{name} {heading}" for name in datasets for heading in headings(comparison, shown)]
    return Table(comparison.experiment, ["name", *(titles if shown[1:] else datasets)], rows)


def _label_columns(comparison: Comparison) -> list[str]:
    """Return the columns that identify a row: its name, and the keys that vary within a name."""
    groups = group_by_name(comparison.points)
    varying = {key for group in groups.values() for key in varying_settings(group)} - {"dataset"}
    keys = [key for key in varying_settings(comparison.points) if key in varying]
    return ["dataset"] * (len(comparison.splits) > 1) + ["name"] * (any(groups) or not keys) + keys


def _default_columns(comparison: Comparison) -> list[str]:
    """Return the columns to show if the config names none. Empty columns are left out."""
    points, deciding = comparison.points, comparison.ranked_by
    settings = [point.settings.values() for point in points if not point.external]
    has_all_terms = any("all_terms" in point_notes(point) for point in points)
    is_useful = {
        "n_train": any(values.get("train_size", "all") != "all" for values in settings),
        "n_features": has_all_terms or any(v.get("features", "all") == "all" for v in settings),
        "lambda_value": any(isinstance(values.get("lambda"), str) for values in settings),
        "n_nonzero": any(point.is_sparse for point in points),
    }
    names = [name for name in is_useful if is_useful[name]] + ["auc", "rmse", "lift", "accuracy"]
    if any(split.label_kind == "stars" for split in comparison.splits.values()):
        names.append("rating_rmse")
    if comparison.is_multiclass or any(v.get("class_weight") == "balanced" for v in settings):
        names += ["f1", "negative_f1", "log_loss"]
    names += [deciding] * (deciding not in names)
    after = names.index(deciding) + 1
    names[after:after] = [f"{deciding}_interval", "difference", "difference_interval", "p_value"]
    names += ["weight_norm", "unpenalised_weight_norm", "condition_number", "notes"]
    filled = {name for point in points for name, cell in point_cells(point).items() if cell}
    return [*_label_columns(comparison), *(name for name in names if name in filled)]


def total_confusion(point: PointResult) -> tuple[list[str], Ints] | None:
    """Return the names of the classes or ratings, and the counts by the true and the predicted one.

    Deciles vary by split, so each is counted with the nearest one of the first split.
    """
    matrices = [run.evaluation.confusion for run in point.runs if run.evaluation.confusion]
    if not matrices:
        return None
    classes = point.first.fit.classes
    counted = matrices[:1] if classes.deciles else matrices
    values = np.unique(np.concatenate([matrix.values for matrix in counted]))
    counts = np.zeros((values.size, values.size), int)
    for matrix in matrices:
        nearest = np.abs(np.subtract.outer(matrix.values, values)).argmin(axis=1)
        np.add.at(counts, np.ix_(nearest, nearest), matrix.counts)
    return [classes.names[int(v)] if classes.names else f"{v:.3g}" for v in values], counts


def confusion_note(comparison: Comparison) -> str:
    over = splits_phrase(comparison)
    return f"The best model's predictions for the test reviews{over and f', summed over {over}'}"


def confusion_tables(comparison: Comparison) -> list[Table]:
    """Return a table for each dataset of unordered classes, with each class's own metrics."""
    tables = []
    for dataset, point in comparison.best_points.items():
        if comparison.is_multiclass and (confusion := total_confusion(point)):
            names, counts = confusion
            hits, true, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
            shares = hits[:, None] / np.maximum([predicted, true, (true + predicted) / 2], 0.5).T
            rows = [
                [name, *(f"{count:,}" for count in row), *(f"{share:.3f}" for share in metrics)]
                for name, row, metrics in zip(names, counts, shares, strict=True)
            ]
            header = ["true class", *(f"as {name}" for name in names), "precision", "recall", "F1"]
            title = f"{comparison.experiment}: the classes of {dataset}"
            tables.append(Table(title, header, rows, [f"{confusion_note(comparison)}."]))
    return tables
