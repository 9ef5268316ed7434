"""A spec for each step of a fit, which contains only the keys that the step depends on.

The library's functions take these specs, and a node's name is a digest of them. A key that has no
effect is set to one fixed value, so that equivalent points share their nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Self, TypeVar

from reviewfit.config import choices
from reviewfit.config.encoders import with_revision
from reviewfit.config.keys import Dataset, Join
from reviewfit.config.points import GridPoint
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.config.values import AS_CATEGORY

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

COVARIATE = "covariate:"  # begins the role of a covariate's column
_Spec = TypeVar("_Spec", bound="DataclassInstance")


def from_keys(kind: type[_Spec], *sections: object, **overrides: object) -> _Spec:
    """Return a dataclass with its fields copied from keys of the same name, unless overridden."""
    keys = {name: value for section in sections for name, value in vars(section).items()}
    values = {key.name: keys[key.name] for key in fields(kind) if key.name in keys}
    return kind(**values | overrides)


@dataclass(frozen=True)
class Source:
    """Where the reviews are and how to read them. What is None is detected, or not used."""

    path: Sequence[str]
    format: str | None = None
    encoding: str | None = None
    text: Sequence[str] | None = None
    label: str | None = None
    positive: Sequence[str] | None = None
    negative: Sequence[str] | None = None
    join: Join | None = None
    group: str | None = None
    time: str | None = None
    column: str | None = None
    date_order: str | None = None
    folds: str | None = None
    id: str | None = None  # the column that identifies a study's reviews
    weight: str | None = None
    covariates: Sequence[str] = ()
    task: choices.Task = "rating"
    ids: Sequence[str] = ()  # columns that are copied to the output
    kept: Sequence[str] = ()  # further such columns, by their exact names; a file may lack some
    trained_on: Sequence[str] = ()  # a model's text columns, which are read if the file has them
    labelled: bool = True  # False when the rows are to be scored, or are `unrated`
    unrated: bool = False
    mask: bool = True  # replace contact details in the text with placeholders
    for_themes: bool = False  # `group` and `time` are a dataset's `by` and `date`
    by: str | None = field(default=None, compare=False)  # only errors use it, so no digest does

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        split = dataset.split
        source = from_keys(cls, dataset, split, folds=split.fold_column)
        date_order = split.date_order if split.time else None
        return replace(source, date_order=date_order, labelled=not dataset.unrated)

    @classmethod
    def of_segments(cls, dataset: Dataset) -> Self:
        """Return a separate source for `by` and `date`, so that no fit depends on those keys."""
        plain = replace(cls.of(dataset), column=None, folds=None, id=None, weight=None)
        dated = replace(plain, time=dataset.date, date_order=dataset.split.date_order)
        return replace(dated, group=dataset.by, for_themes=True, mask=False)  # it stores no text

    @classmethod
    def of_covariates(cls, dataset: Dataset, covariates: Sequence[str]) -> Self:
        """Return a separate source for covariates, so that the split does not depend on them."""
        columns = [name.removesuffix(AS_CATEGORY) for name in covariates]
        return replace(cls.of(dataset), covariates=columns, weight=None, mask=False)

    @property
    def extras(self) -> dict[str, str]:
        """Return the columns that only some rows have, by their roles, which name their fields."""
        covariates = {f"{COVARIATE}{name}": name for name in self.covariates}
        return ({"weight": self.weight} if self.weight else {}) | covariates

    def key_of(self, role: str) -> str:
        """Return the config key that names the column with this role."""
        if role.startswith(COVARIATE):
            return "covariates"
        return {"group": "by", "time": "date"}.get(role, role) if self.for_themes else role

    @property
    def carried(self) -> list[str]:
        return [*self.ids, *self.kept]

    @property
    def classes(self) -> list[str]:
        return [*(self.positive or ()), *(self.negative or ())]

    @property
    def roles(self) -> dict[str, str]:
        """Return the name of the column for each role that has one, apart from the text."""
        label = self.label if self.labelled else None
        named = {"label": label, "group": self.group, "time": self.time, "column": self.column}
        named |= {"folds": self.folds, "id": self.id, **self.extras}
        return {role: name for role, name in named.items() if name is not None}


@dataclass(frozen=True)
class LabelSpec:
    rating_scale: Sequence[float] | None = None
    neutral: choices.Neutral = "keep"
    max_malformed: float = 0.01
    unrated: bool = False
    task: choices.Task = "rating"

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return from_keys(cls, dataset)


@dataclass(frozen=True)
class _PoolKeys:
    balance: bool = False
    sample: int | str = "all"
    duplicates: choices.Duplicates = "together"
    similarity: float = 0.7
    seed: int = 0
    needs_classes: bool = True  # False for a regression on a known scale that has no test rows


@dataclass(frozen=True)
class PoolSpec(_PoolKeys):
    """Which reviews are used, and which are copies. Every split of a dataset shares it."""

    supplied_parts: bool = True  # whether a split that comes with the corpus is used
    tested: bool = True  # whether there are test rows. `reviewfit.fit` has none


@dataclass(frozen=True)
class SplitSpec(_PoolKeys):
    min_tokens: int = 0
    test: float = 0.1  # 0 only in `reviewfit.fit`, which has no test rows
    validation: float = 0.1
    resample: int = 0  # with folds, it counts through the folds of each repetition in turn
    by_group: bool = False
    by_time: bool = False
    folds: int = 0
    fold_names: Sequence[str] = ()  # in order, if a column assigns the folds
    inner_folds: int = 0
    cutoff: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, seed: int, resample: int, fold_names: Sequence[str] = ()) -> Self:
        split = dataset.split
        folds = split.folds if isinstance(split.folds, int) else len(fold_names)
        spec = from_keys(cls, dataset, split, seed=seed, resample=resample, fold_names=fold_names)
        spec = replace(spec, by_group=bool(split.group), by_time=bool(split.time))
        test = 1 / folds if folds else split.test
        return replace(spec, test=test, folds=folds, inner_folds=split.inner_folds or 0)

    @property
    def fold(self) -> int:
        """Return the number of the fold that is tested."""
        return self.resample % self.folds

    @property
    def pool(self) -> PoolSpec:
        supplied_parts = not (self.by_time or self.folds)
        return from_keys(PoolSpec, self, supplied_parts=supplied_parts, tested=bool(self.test))

    def key(self, name: str) -> str:
        """Return a split key as the user writes it: in a config, or as an argument of `fit`."""
        return f"split.{name}" if self.test else name


@dataclass(frozen=True)
class TrainingRows:
    """The rows of a split that a fit learns from."""

    size: int | str = "all"  # the number of training rows
    with_validation: bool = False
    fold: int | None = None  # an inner fold that is left out, and serves as the validation rows

    @classmethod
    def of(cls, point: GridPoint) -> Self:
        return cls(point.train_size, point.refit)


@dataclass(frozen=True)
class VocabSpec:
    stopwords: str
    stem: str
    order: int  # the most words in a term
    subwords: bool
    negation: bool
    ending: int

    @classmethod
    def of(cls, point: GridPoint) -> Self:
        return from_keys(cls, point, order=max(point.ngrams, 2 if point.phrases else 1))


@dataclass(frozen=True)
class SelectionSpec:
    ngrams: int
    phrases: int
    min_df: int | str
    max_df: int | str
    selection: choices.SelectionName

    @classmethod
    def of(cls, point: GridPoint) -> Self:
        phrases = point.phrases if point.ngrams == 1 else 0  # else every bigram is a term already
        return from_keys(cls, point, phrases=phrases)


@dataclass(frozen=True)
class EncoderSpec:
    name: str
    max_tokens: int
    precision: choices.Precision
    tokenizer: int  # it decides how markup is removed

    @classmethod
    def of(cls, point: GridPoint, tokenizer: int) -> Self:
        name = with_revision(point.encoder)
        return cls(name, point.encoder_tokens, point.encoder_precision, tokenizer)

    @classmethod
    def named(cls, name: str, tokenizer: int) -> Self:
        return cls.of(GridPoint.model_construct(encoder=name), tokenizer)


@dataclass(frozen=True)
class DesignSpec:
    rare: choices.Rare
    features: int | str
    tf: choices.TermFrequency
    scaling: choices.ScalingName
    row_norm: choices.RowNorm
    loss: choices.LossName  # a binary loss leaves the neutral rows out
    rows: TrainingRows
    class_weight: choices.ClassWeight = "none"
    covariates: Sequence[str] = ()

    @classmethod
    def of(cls, point: GridPoint) -> Self:
        term_keys = GridPoint.model_construct() if point.has_encoder else point
        shared = {key: getattr(point, key) for key in ("loss", "class_weight", "covariates")}
        return from_keys(cls, term_keys, rows=TrainingRows.of(point), **shared)


@dataclass(frozen=True)
class SolverSpec:
    tolerance: float = 1e-6
    max_iterations: int | None = None  # None leaves it to the solver
    early_stopping: bool = False
    precondition: bool = True
    seed: int = 0


@dataclass(frozen=True)
class FitSpec:
    design: DesignSpec
    penalty: choices.PenaltyName
    lambda_: float | str
    solver: choices.SolverName
    solving: SolverSpec
    tune_on: str  # `loss`, or a metric
    l1_ratio: float | None = None

    @classmethod
    def of(cls, point: GridPoint, seed: int, metric: choices.MetricName | None) -> Self:
        # Each of these two metrics either is the loss, or is not defined for it.
        is_loss = metric == "log_loss" or (metric == "rmse" and point.loss != "multinomial")
        by_metric = point.lambda_ == "tune" and not is_loss
        ends: dict[float | None, choices.PenaltyName] = {0: "ridge", 1: "l1"}  # of the elastic net
        # Without a lambda, the penalty has no effect.
        penalty = ends.get(point.l1_ratio, point.penalty) if point.lambda_ else "ridge"
        precondition = point.precondition or point.solver != "gd"
        l1_ratio = point.l1_ratio if penalty == "elasticnet" else None
        solving = from_keys(SolverSpec, point, precondition=precondition, seed=seed)
        design, tune_on = DesignSpec.of(point), metric if metric and by_metric else "loss"
        return cls(design, penalty, point.lambda_, point.solver, solving, tune_on, l1_ratio)

    @property
    def auto_factor(self) -> float | None:
        """Return the K of `lambda: K*auto`, or None for any other lambda."""
        if not isinstance(self.lambda_, str) or self.lambda_ == "tune":
            return None
        return float(self.lambda_.removesuffix("auto").removesuffix("*") or 1)


@dataclass(frozen=True)
class ExternalSpec:
    path: str
    dataset: str
    alone: bool  # whether this is the experiment's only dataset
    scores: choices.ScoreUnit | None  # their unit. None leaves it to be detected
    pretrained: bool = False


@dataclass(frozen=True)
class ThemeSpec:
    dataset: str
    lists: ThemeLists | None  # None means that they are drafted
    source: str | None  # the file that contains the lists
    match: choices.Match
    copies_are_one: bool  # whether tests and intervals treat the copies of a review as one group
    by: str | None
    date: str | None
    period: choices.Period
    since: str | None = None

    @classmethod
    def of(cls, name: str, dataset: Dataset, lists: ThemeLists | None, source: str | None) -> Self:
        grouped = dataset.duplicates != "ignore"
        keys = {"dataset": name, "lists": lists, "source": source, "copies_are_one": grouped}
        return from_keys(cls, dataset, **keys)
