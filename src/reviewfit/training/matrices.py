"""A grid point's features on one split: its design matrices, and the model that uses them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Self, TypedDict, TypeVar, cast

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName
from reviewfit.config.specs import DesignSpec
from reviewfit.corpus.partition import Partition
from reviewfit.corpus.scales import LabelKind
from reviewfit.features.covariates import Columns, Covariate, Encoded, refuse_empty
from reviewfit.features.design import Design
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.io.rows import TRAIN
from reviewfit.model.base import Model
from reviewfit.model.calibration import Calibration, RatingClasses
from reviewfit.model.file import Training
from reviewfit.sharded import divide, each
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.monitor import Solution
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data
from reviewfit.training.calibration import training_classes

Fitted = TypeVar("Fitted", bound=Model)


class ModelFields(TypedDict):
    """The fields that a model has whatever its features are."""

    loss: LossName
    rating_scale: tuple[float, float]
    label_kind: LabelKind
    training: Training
    calibration: Calibration
    mask: bool
    text_columns: list[str]
    covariates: Sequence[Covariate]
    covariate_weights: Sequence[list[float]]


@dataclass(frozen=True, kw_only=True)
class Matrices(ABC, Generic[Fitted]):
    split: Partition  # the original split. `partition` adjusts it to the spec's training rows
    spec: DesignSpec
    columns: Columns = field(default_factory=dict)  # the covariates of every row that was read

    @property
    def n_terms(self) -> int:
        """Return the number of terms that `features` can choose from, or 0 for an encoder."""
        return 0

    @abstractmethod
    def text_design(self, rows: Bools) -> Design:
        """Return the features of the marked texts. Only the training rows decide their scaling."""

    @abstractmethod
    def build_model(self, solution: Solution, coverage: float) -> Fitted:
        """Return the model with the solution's weights. It is not calibrated yet."""

    @abstractmethod
    def text_outputs(self, model: Fitted, rows: Bools) -> Floats:
        """Return the marked texts' outputs, by the code that a saved model uses for new texts."""

    def outputs(self, model: Fitted, rows: Bools) -> Floats:
        """Return the marked rows' scores or, for the multinomial loss, their logits."""
        return model.add_covariates(self.text_outputs(model, rows), self._columns_of(rows))

    def design(self, rows: Bools) -> Design:
        design = self.text_design(rows)
        if not self.covariates:
            return design
        features, values, size = Encoded.of(self.covariates, self._columns_of(rows))
        encoded = each(Encoded, divide(features, design), divide(values, design), size)
        return each(Encoded.appended_to, encoded, cast(SparseDesign, design))

    def _columns_of(self, rows: Bools) -> Columns:
        return {name: values.filter(rows) for name, values in self.columns.items()}

    @cached_property
    def covariates(self) -> list[Covariate]:
        refuse_empty(self.columns)
        columns = self._columns_of(self.partition.part == TRAIN)
        return [Covariate.learn(name, columns) for name in self.spec.covariates]

    def split_weights(self, solution: Solution) -> list[Floats]:
        """Return the weights of the text and of the covariates, each as (features, outputs)."""
        weights = solution.point.weights.reshape(-1, np.size(solution.point.intercept))
        n_covariates = sum(len(covariate.feature_names) for covariate in self.covariates)
        return np.split(weights, [len(weights) - n_covariates])

    def coverage(self) -> float:
        """Return the uses of features per token of the validation rows, or else of other rows."""
        return 1.0  # an encoder has no unknown words

    def in_fold(self, fold: int) -> Self:
        """Return the features that are learned without an inner fold, which then validates."""
        return replace(self, spec=replace(self.spec, rows=replace(self.spec.rows, fold=fold)))

    def lacks_class(self, classes: list[Bools]) -> Bools | bool:
        """Mark the features that never occur in one of these sets of training rows."""
        return False

    @cached_property
    def partition(self) -> Partition:
        return self.split.training_on(self.spec.rows)

    @cached_property
    def classes(self) -> RatingClasses:
        """Return the rating classes, which a refit and the inner folds share with the first fit."""
        first = replace(self.spec.rows, with_validation=False, fold=None)
        return training_classes(self.split.training_on(first))

    @cached_property
    def training(self) -> Data:
        return self.data(TRAIN)

    @property
    def is_weighted(self) -> bool:
        return self.spec.class_weight != "none" or self.split.weight is not None

    @cached_property
    def class_weights(self) -> Floats:
        """Return the weight of each class: negative and positive, or else those of `classes`."""
        n_classes = 2 if self.spec.loss == "logistic" else len(self.classes)
        if self.spec.class_weight == "none":
            return np.ones(n_classes)
        rows = self._rows(TRAIN)
        totals = np.bincount(self._class_numbers(rows), self._sample_weights(rows), n_classes)
        equal_share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(equal_share / np.where(totals > 0, totals, equal_share))

    def _rows(self, part: int, with_neutral: bool = False) -> Bools:
        rows: Bools = self.partition.part == part
        if LOSSES[self.spec.loss].binary and not with_neutral:
            rows &= self.split.y != self.split.midpoint
        return rows

    def _sample_weights(self, rows: Bools) -> Floats:
        return np.ones(rows.sum()) if self.split.weight is None else self.split.weight[rows]

    def _class_numbers(self, rows: Bools) -> Ints:
        y, is_binary = self.split.y[rows], LOSSES[self.spec.loss].binary
        return (y > self.split.midpoint).astype(int) if is_binary else self.classes.encode(y)

    def data(self, part: int, with_neutral: bool = False) -> Data:
        """Return a part's rows and targets. A binary loss omits neutral reviews by default."""
        rows, loss, weights = self._rows(part, with_neutral), self.spec.loss, None
        design = self.design(rows)
        if self.is_weighted:
            weights = self.class_weights[self._class_numbers(rows)] * self._sample_weights(rows)
            weights = divide(weights, design)
        y = self.split.y[rows] if loss == "squared" else self._class_numbers(rows).astype(float)
        y = divide(y, design)
        if loss == "multinomial":
            return SoftmaxData(design, y, loss, len(self.classes), sample_weight=weights)
        return Data(design, y, loss, sample_weight=weights)

    def _model_fields(self, solution: Solution) -> ModelFields:
        split, problem = self.partition.report, solution.point.problem
        return ModelFields(
            loss=self.spec.loss,
            rating_scale=split.scale,
            label_kind=split.label_kind,
            training=Training(problem.data.n_samples, problem.lambda_, solution.status),
            calibration=Calibration(self.classes),
            mask=split.masked,
            text_columns=list(split.text_columns),
            covariates=self.covariates,
            covariate_weights=self.split_weights(solution)[1].tolist(),
        )
