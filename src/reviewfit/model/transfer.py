"""A model on the test rows of a dataset that it may not have been trained on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Estimates, estimate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.ratings import Ratings
from reviewfit.store import take_rows
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import tokenize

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
    estimates = replace(estimate(scored, partition.group[test]), replicates={})
    return estimates if same_scale else estimates.without("rmse")


def copies_in_training(
    trained: Partition, tokenizer: int, tested: Partition, rows: pa.Table
) -> int:
    """How many test rows of one dataset are exact copies of training rows of another.

    The test rows are read by the `tokenizer` of the training rows, as their own may be another.
    """
    keys = [
        tokenize(texts, Dictionary(), counted, tokenizer)["key"].to_numpy()
        for texts, counted in _test_texts(tested, rows)
    ]
    return int(np.isin(np.concatenate(keys), trained.key[trained.part == TRAIN]).sum())


def _test_texts(
    partition: Partition, rows: pa.Table
) -> Iterator[tuple[pa.LargeStringArray, Bools]]:
    """In batches, each with which of its texts are `term:count` pairs."""
    test, texts = np.flatnonzero(partition.part == TEST), rows.select(["text", "counted"])
    for first in range(0, test.size, _ROWS_AT_ONCE):
        batch = take_rows(texts, test[first : first + _ROWS_AT_ONCE])
        yield batch["text"], batch["counted"].to_numpy(zero_copy_only=False)
