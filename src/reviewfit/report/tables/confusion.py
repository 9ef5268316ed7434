"""The confusion matrix of a point, summed over its splits."""

import numpy as np

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.arrays import Ints
from reviewfit.report.tables.formats import Table
from reviewfit.report.tables.notes import splits_phrase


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
