"""The function that draws each kind of figure. The kind is the last part of the file name."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures import best_points, fits, scores

_EXPERIMENT_FIGURES = {
    "curves": fits.loss_curves,
    "path": fits.tuning_paths,
    "roc": best_points.roc,
    "grid": scores.grid,
    "learning": scores.learning,
    "resamples": scores.resamples,
    "confusion": best_points.confusion,
    "calibration": best_points.calibration,
}


def draw(
    kind: str, comparisons: Sequence[Comparison], transfer: Transfer | None, options: FigureKeys
) -> Figure:
    """Draw a transfer table, an overview of several experiments, or one experiment's figure."""
    if transfer:
        return scores.heat_map(comparisons[0], transfer, options)
    if comparisons[1:]:
        return best_points.best_of_each(comparisons, options)
    return _EXPERIMENT_FIGURES[kind](comparisons[0], options)
