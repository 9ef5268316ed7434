"""A model on the test rows of a dataset that it may not have been trained on."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.linear import Model
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Estimates, estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.store import take_rows

_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class TransferResult:
    train: str
    test: str
    estimates: Estimates
    copies_in_training: int
    model: str


@dataclass(frozen=True)
class Transfer(Record):
    """An experiment's train-by-test table."""

    experiment: str
    metric: str
    results: list[TransferResult]


def estimate_on(model: Model, partition: Partition, rows: pa.Table) -> Estimates:
    """The test metrics. Between labels on different scales there is no RMSE."""
    test, texts = np.flatnonzero(partition.part == TEST), rows.select(["text", "counted"])
    pieces = []
    for first in range(0, test.size, _ROWS_AT_ONCE):
        batch = take_rows(texts, test[first : first + _ROWS_AT_ONCE])
        counted = batch["counted"].to_numpy(zero_copy_only=False)
        pieces.append(model.score(*model.count(batch["text"], counted)))
    scores, same_scale = np.concatenate(pieces), model.rating_scale == partition.report.scale
    if not model.log_odds and not same_scale:  # line the two midpoints up, for the accuracy
        scores += partition.midpoint - sum(model.rating_scale) / 2
    scored = Scored(partition.y[test], scores, partition.midpoint, model.log_odds)
    estimates = replace(estimate(scored, partition.group[test]), replicates={})
    return estimates if same_scale else estimates.without("rmse")


def copies_in_training(trained: Partition, tested: Partition) -> int:
    """How many test rows of one dataset are exact copies of training rows of another."""
    return int(np.isin(tested.key[tested.part == TEST], trained.key[trained.part == TRAIN]).sum())
