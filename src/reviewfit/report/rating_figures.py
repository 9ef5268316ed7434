"""How the ratings and chances of an experiment's best point came true on the test rows."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reviewfit.arrays import Floats
from reviewfit.model.comparison import Comparison
from reviewfit.report import canvas
from reviewfit.report.tables import dataset_title
from reviewfit.scoring.evaluation import RatingChecks
from reviewfit.scoring.ratings import Reliability

_Z = 1.96


def confusion(comparison: Comparison) -> Figure:
    return _of_best_points(comparison, _confusion, 3.9)


def calibration(comparison: Comparison) -> Figure:
    return _of_best_points(comparison, _calibration, 3.7)


def _of_best_points(
    comparison: Comparison, draw: Callable[[SubFigure, RatingChecks], None], height: float
) -> Figure:
    titles = [
        f"{comparison.experiment}: {dataset_title(dataset, split)}, the best point on "
        f"{split.sizes.test:,} test reviews"
        for dataset, split in comparison.splits.items()
    ]
    figure, bands = canvas.bands(titles, height)
    for band, point in zip(bands, comparison.best_points.values(), strict=True):
        if checks := point.first.evaluation.checks:
            draw(band, checks)
        else:
            reason = "It gives no ratings: it had no validation rows, or its fit diverged."
            band.text(0.5, 0.5, reason, ha="center")
    return figure


def _confusion(band: SubFigure, checks: RatingChecks) -> None:
    (axes,), counts = canvas.panels(band, 1), np.array(checks.confusion.counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    places = np.arange(len(counts))
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
    for (true, likely), count in np.ndenumerate(counts):
        colour = "white" if shares[true, likely] > 0.55 else "black" if count else canvas.GREY
        axes.text(
            likely, true, f"{count:,}", ha="center", va="center", color=colour, in_layout=False
        )
    names = [f"{value:.3g}" for value in checks.confusion.values]
    axes.set_xticks(places, names)
    axes.set_yticks(places, names)
    axes.set(xlabel="likely rating", ylabel="true rating", aspect=0.6)
    axes.set_title("Reviews; the shade is their share of the row", color="#555555")
    axes.invert_yaxis()
    axes.grid(False)


def _calibration(band: SubFigure, checks: RatingChecks) -> None:
    chances, ratings = canvas.panels(band, 2)
    _against_diagonal(chances, checks.negative, 0, 1)
    chances.vlines(checks.negative.predicted, *_wilson(checks.negative), alpha=0.5, linewidth=1)
    chances.set(xlabel="p_negative", ylabel="share that is negative")
    chances.set_title("Bins of reviews, with 95% intervals", color="#555555")
    values = checks.confusion.values
    _against_diagonal(ratings, checks.expected, values[0], values[-1])
    ratings.set(xlabel="expected_rating", ylabel="mean true rating")
    ratings.set_title("On the diagonal, a model is right on average", color="#555555")


def _against_diagonal(axes: Axes, bins: Reliability, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=canvas.GREY, linewidth=0.7)
    axes.plot(bins.predicted, bins.observed, marker="o", **canvas.style(0))


def _wilson(bins: Reliability) -> tuple[Floats, Floats]:
    """The ends of each observed share's interval."""
    share, rows = np.array(bins.observed), np.array(bins.rows)
    centre = (share * rows + _Z**2 / 2) / (rows + _Z**2)
    half = _Z * np.sqrt(rows * share * (1 - share) + _Z**2 / 4) / (rows + _Z**2)
    return centre - half, centre + half
