"""What a fit leaves beside its model: how it went, and its scores for the held-out rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, VALIDATION
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Evaluation, evaluate
from reviewfit.scoring.metrics import Scored
from reviewfit.solvers.monitor import Curve, Status
from reviewfit.store import column, read_with_header, write_table


@dataclass(frozen=True)
class TuningPath:
    lambdas: list[float]  # descending
    criterion: str  # `loss`, or a metric
    values: list[float]  # on the validation rows


@dataclass(frozen=True)
class FitReport(Record):
    log_odds: bool  # the scores are log odds, and not in the label's units
    n_features: int
    terms_available: int
    lambda_value: float
    status: Status
    iterations: int
    objective: float
    optimality: float
    training_loss: float
    weight_norm: float
    penalty_values: dict[str, float]  # of these weights, for `lambda: auto`
    constant_score: float
    empty_share: float  # of the training rows, those without any feature
    curve: Curve
    path: TuningPath | None
    flags: list[str]  # what a reader should be told; report/cautions.py has the words


@dataclass(frozen=True)
class FitResult:
    scores: Floats  # of the validation and test rows, in their order
    report: FitReport

    def save(self, path: Path) -> None:
        write_table(path, {"score": self.scores}, self.report)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, report = read_with_header(path, FitReport)
        return cls(column(table, "score"), report)

    def scores_by_row(self, partition: Partition) -> Floats:
        """A score for every row that was read; NaN unless it is held out."""
        scores = np.full(partition.part.size, np.nan)
        scores[partition.held_out] = self.scores
        return scores

    def evaluate(self, partition: Partition) -> Evaluation:
        scores = self.scores_by_row(partition)
        test, validation = (
            Scored(partition.y[rows], scores[rows], partition.midpoint, self.report.log_odds)
            for rows in (partition.part == TEST, partition.part == VALIDATION)
        )
        groups = partition.group[partition.part == TEST]
        return evaluate(test, groups, validation, self.report.constant_score)
