"""A fit's results other than its model: a report, and scores for the held-out rows."""

from dataclasses import dataclass, field, replace
from math import nan

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName
from reviewfit.corpus.partition import Partition
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.calibration import Calibration, RatingClasses
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Evaluation, evaluate
from reviewfit.scoring.metrics import Classified, Ratings, Scored
from reviewfit.scoring.names import Candidate
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.monitor import Curve, Status
from reviewfit.store import StoredColumns

NO_VALIDATION_SCORES = "no_validation_scores"  # a flag


def constant_score(loss: LossName, partition: Partition) -> float:
    """Return the best score to give every review, with each training row counting once."""
    y, midpoint = partition.y[partition.part == TRAIN], partition.midpoint
    is_binary = LOSSES[loss].binary
    return float(np.log(np.sum(y > midpoint) / np.sum(y < midpoint)) if is_binary else y.mean())


@dataclass(frozen=True)
class TuningPath:
    lambdas: list[float]  # descending
    criterion: str  # `loss`, or a metric
    values: list[float]  # on the validation rows, of the search's rough fits
    final_loss: float  # the validation loss of the full fit with the chosen lambda
    nonzero: list[float]  # the number of weights that are not 0, in the rough fits


@dataclass(frozen=True, kw_only=True)
class FitReport(Record):
    """How a fit went. For a blend or external scores, a solver's numbers are NaN or None."""

    loss: LossName
    calibration: Calibration
    n_train: int | None = None  # the number of training reviews, including neutral ones
    # With inner folds, only this sample of the training rows has out-of-fold scores.
    train_size: int | str = "all"
    n_features: int | None = None  # of the text
    n_nonzero: int | None = None  # weights, including those of covariates
    covariates: dict[str, str] = field(default_factory=dict)  # how each column was read, in words
    terms_available: int = 0  # it is 0 for an encoder
    encoders: list[EncoderInfo] = field(default_factory=list)  # that the model needs
    lambda_value: float = nan
    status: Status | None = None
    iterations: int | None = None
    objective: float = nan
    optimality: float = nan
    training_loss: float = nan
    weight_norm: float = nan
    penalty_values: dict[str, float] = field(default_factory=dict)  # for `lambda: auto`
    constant_score: float
    row_scale: float = nan  # the median over the training rows that contain a term
    empty_share: float = nan  # the share of training rows without any feature
    curve: Curve = field(default_factory=Curve)
    path: TuningPath | None = None
    flags: list[str] = field(default_factory=list)  # warnings, worded in report/prose/cautions.py
    members: list[str] = field(default_factory=list)  # the nodes of a blend's term models
    blend_weights: dict[str, float] = field(default_factory=dict)  # by experiment, adding up to 1
    coverage: float = nan  # copied from the model, for a refit to reuse
    refitted: bool = False  # if True, the validation scores come from the first fit
    threshold: float = 0.0  # a higher score predicts positive, unless scores are labels

    @property
    def classes(self) -> RatingClasses:
        return self.calibration.classes

    @property
    def log_odds(self) -> bool:
        """Return True if the scores are log odds, and not in the label's units."""
        return LOSSES[self.loss].binary

    def candidate(self, evaluation: Evaluation) -> Candidate:
        diverged = self.status == "diverged"
        return Candidate(diverged, evaluation.validation, evaluation.test.values, self.refitted)


@dataclass(frozen=True)
class FitResult(StoredColumns):
    rows: Ints  # the test rows and the validation rows that were scored, ascending
    outputs: Floats  # their scores or, for the multinomial loss, their logits
    report: FitReport

    def interpret(self) -> tuple[Floats, Ratings | None]:
        """Return the rows' scores and ratings. See `Assessment`."""
        return self.report.calibration.interpret(self.outputs)

    def scores_by_row(self, split: Partition) -> Floats:
        """Return a score for every row that was read, with NaN for those not held out."""
        scores = self.interpret()[0]
        by_row = np.full((split.part.size, *scores.shape[1:]), np.nan)
        by_row[self.rows] = scores
        return by_row

    def evaluate(self, partition: Partition) -> Evaluation:
        classes = self.report.classes
        test = self._scored(partition, partition.part == TEST)
        scores = np.full(test.y.size, self.report.constant_score)
        if classes.names:
            scores = np.tile(np.log(np.maximum(classes.shares, 1e-9)), (test.y.size, 1))
        constant = replace(test, scores=scores, threshold=0.0, corrected=None)
        if test.rated:
            base_rates = classes.ratings(np.tile(classes.shares, (test.y.size, 1)))
            constant = replace(constant, rated=classes.rated(test.y, base_rates))
        groups = partition.group[partition.part == TEST]
        return evaluate(test, groups, self._scored(partition, partition.validating), constant)

    def _scored(self, partition: Partition, part: Bools) -> Scored:
        """Return a part's labels with their scores."""
        report, rows = self.report, self.rows[part[self.rows]]
        scores, ratings = report.calibration.interpret(self.outputs[part[self.rows]])
        y, midpoint = partition.y[rows], partition.midpoint
        rated = ratings and report.classes.rated(y, ratings)
        corrected = report.calibration.unbiased(scores)
        kind = Classified if report.classes.names else Scored
        return kind(y, scores, midpoint, report.log_odds, rated, report.threshold, corrected)
