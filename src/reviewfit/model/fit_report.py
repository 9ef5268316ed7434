"""What a fit leaves beside its model: how it went, and its scores for the held-out rows."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.choices import LossName
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, VALIDATION
from reviewfit.model.rating_classes import RatingClasses
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Evaluation, evaluate
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.ratings import Ratings
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.monitor import Curve, Status
from reviewfit.store import column, read_with_header, write_table


@dataclass(frozen=True)
class TuningPath:
    lambdas: list[float]  # descending
    criterion: str  # `loss`, or a metric
    values: list[float]  # on the validation rows


@dataclass(frozen=True)
class FitReport(Record):
    """A blend's has NaN for the numbers that only a solver gives."""

    loss: LossName
    n_features: int
    terms_available: int
    lambda_value: float
    status: Status
    iterations: int | None
    objective: float
    optimality: float
    training_loss: float
    weight_norm: float
    penalty_values: dict[str, float]  # of these weights, for `lambda: auto`
    constant_score: float
    row_scale: float  # the median over the training rows that hold a term
    empty_share: float  # of the training rows, those without any feature
    curve: Curve
    path: TuningPath | None
    flags: list[str]  # what a reader should be told; report/cautions.py has the words
    members: list[str] = field(default_factory=list)  # of a blend, the nodes of their fits

    @property
    def log_odds(self) -> bool:
        """Whether the scores are log odds, and not in the label's units."""
        return LOSSES[self.loss].binary


@dataclass(frozen=True)
class FitResult:
    scores: Floats  # of the validation and test rows, in their order
    ratings: Ratings | None  # of the same rows
    report: FitReport

    def save(self, path: Path) -> None:
        ratings = self.ratings._asdict() if self.ratings else {}
        write_table(path, {"score": self.scores, **ratings}, self.report)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, report = read_with_header(path, FitReport)
        scores, *ratings = (column(table, name) for name in table.column_names)
        return cls(scores, Ratings(*ratings) if ratings else None, report)

    def scores_by_row(self, partition: Partition) -> Floats:
        """A score for every row that was read; NaN unless it is held out."""
        scores = np.full(partition.part.size, np.nan)
        scores[partition.held_out] = self.scores
        return scores

    def evaluate(self, partition: Partition) -> Evaluation:
        classes = RatingClasses.trained_on(partition)
        test, validation = (self._scored(partition, classes, part) for part in (TEST, VALIDATION))
        constant = replace(test, scores=np.full(test.y.size, self.report.constant_score))
        if self.ratings:
            usual = classes.ratings(np.tile(classes.shares, (test.y.size, 1)))
            constant = replace(constant, rated=classes.rated(test.y, usual))
        test_groups, groups = (
            partition.group[partition.part == part] for part in (TEST, VALIDATION)
        )
        return evaluate(test, test_groups, validation, groups, constant)

    def _scored(self, partition: Partition, classes: RatingClasses, part: int) -> Scored:
        rows, y = partition.part[partition.held_out] == part, partition.y[partition.part == part]
        rated = self.ratings and classes.rated(y, Ratings(*(own[rows] for own in self.ratings)))
        return Scored(y, self.scores[rows], partition.midpoint, self.report.log_odds, rated)
