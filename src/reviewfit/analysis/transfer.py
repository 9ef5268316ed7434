"""A model on the test rows of a dataset that it may not have been trained on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.analysis.comparison import Comparison
from reviewfit.arrays import Bools
from reviewfit.config.keys import GridPoint
from reviewfit.config.specs import TrainingRows
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Estimates, estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.ratings import Ratings
from reviewfit.store import Batches


@dataclass(frozen=True)
class TransferResult:
    """One split's model on one split's test rows."""

    train: str
    test: str
    estimates: Estimates
    copies_in_training: int
    model: str | None


@dataclass(frozen=True)
class Transfer(Record):
    """An experiment's train-by-test table."""

    experiment: str
    metric: str
    results: list[TransferResult]
    columns: list[str] | None = None  # of the experiment's tables

    @property
    def cells(self) -> dict[tuple[str, str], list[TransferResult]]:
        """By the training and the test dataset."""
        cells: dict[tuple[str, str], list[TransferResult]] = {}
        for result in self.results:
            cells.setdefault((result.train, result.test), []).append(result)
        return cells

    @property
    def datasets(self) -> tuple[list[str], list[str]]:
        """Those that were trained on, and those that were tested on."""
        trains, tests = (list(dict.fromkeys(names)) for names in zip(*self.cells, strict=True))
        return trains, tests


class SplitRows(NamedTuple):
    """A dataset's splits, and the rows that they divide."""

    partitions: list[Partition]
    rows: Batches


def across_datasets(
    comparison: Comparison, datasets: Mapping[str, SplitRows], model_of: Callable[[str], Model]
) -> Transfer:
    """The models of each dataset's best point, on the test rows of every dataset.

    Where two have equally many splits, a model meets the split of its own number, as it must
    within its own dataset. Else it meets them all.
    """
    results = []
    for train, point in comparison.best_points.items():
        for run, split in zip(point.runs, datasets[train].partitions, strict=True):
            model = model_of(run.node)
            own = point.settings if isinstance(point.settings, GridPoint) else None
            trained = split.training_on(
                TrainingRows.of(own) if own else TrainingRows(with_validation=run.fit.refitted)
            )
            for test, (partitions, rows) in datasets.items():
                alike = len(partitions) == len(point.runs)
                for tested in [partitions[run.resample]] if alike else partitions:
                    copies = copies_in_training(trained, model, tested, rows)
                    estimates = estimate_on(model, tested, rows)
                    results.append(TransferResult(train, test, estimates, copies, run.model))
    return Transfer(comparison.experiment, comparison.judged_by, results, comparison.columns)


def estimate_on(model: Model, partition: Partition, rows: Batches) -> Estimates:
    """The test metrics. Between labels on different scales there is no RMSE, and no rating."""
    test = np.flatnonzero(partition.part == TEST)
    pieces = [model.assess(*batch) for batch in _test_texts(partition, rows)]
    scores, rated = np.concatenate([piece.scores for piece in pieces]), None
    same_scale = model.rating_scale == partition.report.scale
    if same_scale and model.has_ratings and model.calibration:
        ratings = Ratings(*np.hstack([np.array(piece.ratings) for piece in pieces]))
        rated = model.calibration.classes.rated(partition.y[test], ratings)
    if not model.log_odds and not same_scale:  # line the two midpoints up, for the accuracy
        scores += partition.midpoint - sum(model.rating_scale) / 2
    scored = Scored(partition.y[test], scores, partition.midpoint, model.log_odds, rated)
    estimates = estimate(scored, partition.group[test]).without_replicates()
    return estimates if same_scale else estimates.without("rmse")


def copies_in_training(trained: Partition, model: Model, tested: Partition, rows: Batches) -> int:
    """How many test rows of one dataset are exact copies of training rows of another.

    The test rows are tokenised by the model, since their dataset may have other settings.
    """
    keys = [
        model.members[0].tokenise(texts, counted).batch["key"].to_numpy()
        for texts, counted in _test_texts(tested, rows)
    ]
    return int(np.isin(np.concatenate(keys), trained.key[trained.part == TRAIN]).sum())


def _test_texts(partition: Partition, rows: Batches) -> Iterator[tuple[pa.LargeStringArray, Bools]]:
    """In batches, each with which of its texts are `term:count` pairs."""
    for batch in rows.only("text", "counted").taking(np.flatnonzero(partition.part == TEST)):
        yield batch["text"], batch["counted"].to_numpy(zero_copy_only=False)
