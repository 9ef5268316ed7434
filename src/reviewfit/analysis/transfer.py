"""Evaluate models on the test rows of other datasets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reviewfit.analysis.comparison import Comparison
from reviewfit.arrays import Hashes
from reviewfit.config.points import GridPoint
from reviewfit.config.specs import TrainingRows
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Estimates, estimate
from reviewfit.scoring.metrics import Ratings, Scored
from reviewfit.store import Batches
from reviewfit.training.fit_report import FitReport


@dataclass(frozen=True)
class TransferResult:
    """The metrics of one split's model on one split's test rows."""

    estimates: Estimates
    copies_in_training: int


@dataclass(frozen=True)
class Transfer(Record):
    """An experiment's train-by-test table. Each row uses its dataset's best point."""

    cells: dict[str, dict[str, list[TransferResult]]]  # by training dataset, then by test dataset

    @property
    def tested_on(self) -> list[str]:
        return list(next(iter(self.cells.values())))


class SplitRows(NamedTuple):
    """A dataset's splits, and the rows that they divide."""

    partitions: list[Partition]
    rows: Batches


def evaluate_transfer(
    comparison: Comparison, datasets: Mapping[str, SplitRows], model_of: Callable[[str], Model]
) -> Transfer:
    """Evaluate the models of each dataset's best point on the test rows of every dataset.

    If two datasets have equally many splits, a model is tested on the split with the same number,
    as it must be within its training dataset. Otherwise it is tested on every split.
    """
    cells: dict[str, dict[str, list[TransferResult]]] = {}
    for train, point in comparison.best_points.items():
        cells[train] = {test: [] for test in datasets}
        for run, split in zip(point.runs, datasets[train].partitions, strict=True):
            model = model_of(run.node)
            trained_on = TrainingRows(with_validation=run.fit.refitted)
            if isinstance(point.settings, GridPoint):
                trained_on = TrainingRows.of(point.settings)
            seen = split.key[split.training_on(trained_on).part == TRAIN]
            for test, (partitions, rows) in datasets.items():
                paired = len(partitions) == len(point.runs)
                for tested in [partitions[run.resample]] if paired else partitions:
                    cells[train][test].append(_test(model, run.fit, seen, tested, rows))
    return Transfer(cells)


def _test(
    model: Model, fit: FitReport, seen: Hashes, partition: Partition, rows: Batches
) -> TransferResult:
    """Return the test metrics. If the label scales differ, omit RMSE and the rating metrics.

    `seen` has the keys of the training rows. Those of the test rows come from the model's tokens,
    since their dataset may have other settings.
    """
    test, pieces, keys = np.flatnonzero(partition.part == TEST), [], []
    for batch in rows.only("text", "counted").take_batches(test):
        tokens = model.tokenise(batch["text"], batch["counted"].to_numpy(zero_copy_only=False))
        pieces.append(model.assess_tokens(tokens, None))
        keys.append(tokens.batch["key"].to_numpy())
    y, scores, rated = partition.y[test], np.concatenate([piece.scores for piece in pieces]), None
    same_scale = model.rating_scale == partition.report.scale
    if same_scale and model.has_ratings:
        rated = fit.classes.rated(y, Ratings(*np.hstack([np.array(p.ratings) for p in pieces])))
    if not model.log_odds and not same_scale:  # align the two midpoints, for the accuracy
        scores += partition.midpoint - sum(model.rating_scale) / 2
    corrected = fit.calibration.unbiased(scores)
    scored = Scored(y, scores, partition.midpoint, model.log_odds, rated, corrected=corrected)
    estimates = estimate(scored, partition.group[test]).without_replicates()
    if not same_scale:
        estimates.values.pop("rmse", None)
        estimates.intervals.pop("rmse", None)
    return TransferResult(estimates, int(np.isin(np.concatenate(keys), seen).sum()))
