"""A grid point's features on one split: its design matrices, and the model that uses them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypedDict, TypeVar

from reviewfit.arrays import Bools, Floats
from reviewfit.config.choices import LossName
from reviewfit.config.specs import DesignSpec
from reviewfit.corpus.partition import Partition
from reviewfit.corpus.scales import LabelKind
from reviewfit.features.design import Design
from reviewfit.io.rows import TRAIN
from reviewfit.model.base import Model
from reviewfit.model.calibration import Calibration, RatingClasses
from reviewfit.model.file import Training
from reviewfit.scoring.metrics import Ratings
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


@dataclass(frozen=True, kw_only=True)
class Matrices(ABC, Generic[Fitted]):
    split: Partition  # the original split. `partition` adjusts it to the spec's training rows
    spec: DesignSpec

    @property
    def n_terms(self) -> int:
        """Return the number of terms that `features` can choose from, or 0 for an encoder."""
        return 0

    @abstractmethod
    def design(self, rows: Bools) -> Design:
        """Return the features of the marked rows. Only the training rows decide their scaling."""

    @abstractmethod
    def build_model(self, solution: Solution, coverage: float) -> Fitted:
        """Return the model with the solution's weights. It is not calibrated yet."""

    @abstractmethod
    def score(self, model: Fitted, rows: Bools) -> tuple[Floats, Ratings | None]:
        """Score the marked rows with the same code that the saved model uses for new texts."""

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

    def data(self, part: int, with_neutral: bool = False) -> Data:
        """Return a part's rows and targets. A binary loss omits neutral reviews by default."""
        partition, binary = self.partition, LOSSES[self.spec.loss].binary
        rows = partition.part == part
        if binary and not with_neutral:
            rows &= partition.y != partition.midpoint
        y, design = partition.y[rows], self.design(rows)
        if self.spec.loss == "multinomial":
            targets = self.classes.encode(y).astype(float)
            return SoftmaxData(design, targets, self.spec.loss, len(self.classes))
        targets = (y > partition.midpoint).astype(float) if binary else y
        return Data(design, targets, self.spec.loss)

    def _model_fields(self, solution: Solution) -> ModelFields:
        split, problem = self.partition.report, solution.point.problem
        return ModelFields(
            loss=self.spec.loss,
            rating_scale=split.scale,
            label_kind=split.label_kind,
            training=Training(problem.data.y.size, problem.lambda_, solution.status),
            calibration=Calibration(self.classes),
            mask=split.masked,
            text_columns=list(split.text_columns),
        )
