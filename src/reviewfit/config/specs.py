"""What each step of a fit is asked to do: just the keys that it depends on.

The library takes these, and a node's name is a digest of them. Keys that have no effect are brought
to one form here, so that equal points share their nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from reviewfit.config import choices
from reviewfit.config.keys import Dataset, GridPoint, Join
from reviewfit.config.theme_lists import ThemeLists


@dataclass(frozen=True)
class Source:
    """Where the reviews are, and whatever about them is not left to detection."""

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
    id: str | None = None  # the column that names a study's reviews
    ids: Sequence[str] = ()  # columns that are carried through as they are
    kept: Sequence[str] = ()  # the same, but spelled exactly, and a file may lack some
    trained_on: Sequence[str] = ()  # a model's text columns, which are read if the file has them
    labelled: bool = True  # False when the rows are to be scored, not learned from
    mask: bool = True  # replace contact details in the text with placeholders
    for_themes: bool = False  # `group` and `time` are a dataset's `by` and `date`

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(
            path=dataset.path,
            format=dataset.format,
            encoding=dataset.encoding,
            text=dataset.text,
            label=dataset.label,
            positive=dataset.positive,
            negative=dataset.negative,
            join=dataset.join,
            group=dataset.split.group,
            time=dataset.split.time,
            column=dataset.split.column,
            date_order=dataset.split.date_order if dataset.split.time else None,
            folds=dataset.split.fold_column,
            id=dataset.id,
            mask=dataset.mask,
        )

    @classmethod
    def of_segments(cls, dataset: Dataset) -> Self:
        """The same rows with `by` and `date`. They are read apart, so that no fit rests on them."""
        plain = replace(cls.of(dataset), column=None, folds=None, id=None, for_themes=True)
        order = dataset.split.date_order
        # Their text is not stored, so it needs no masking.
        return replace(plain, group=dataset.by, time=dataset.date, date_order=order, mask=False)

    def key_of(self, role: str) -> str:
        """The config's name for a role."""
        return {"group": "by", "time": "date"}.get(role, role) if self.for_themes else role

    @property
    def carried(self) -> list[str]:
        return [*self.ids, *self.kept]

    @property
    def classes(self) -> list[str]:
        return [*(self.positive or ()), *(self.negative or ())]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are named, beside the text."""
        label = self.label if self.labelled else None
        named = {"label": label, "group": self.group, "time": self.time, "column": self.column}
        named |= {"folds": self.folds, "id": self.id}
        return {role: name for role, name in named.items() if name is not None}


@dataclass(frozen=True)
class LabelSpec:
    rating_scale: Sequence[float] | None = None
    neutral: choices.Neutral = "keep"
    max_malformed: float = 0.01

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(dataset.rating_scale, dataset.neutral, dataset.max_malformed)


@dataclass(frozen=True)
class PoolSpec:
    """Which reviews are used, and which are copies. Every split of a dataset shares it."""

    balance: bool = False
    sample: int | str = "all"
    duplicates: choices.Duplicates = "together"
    similarity: float = 0.7
    seed: int = 0
    supplied_parts: bool = True  # whether parts that come with the corpus are obeyed
    tested: bool = True  # False only in `reviewfit.fit`


@dataclass(frozen=True)
class SplitSpec:
    balance: bool = False
    sample: int | str = "all"
    min_tokens: int = 0
    duplicates: choices.Duplicates = "together"
    similarity: float = 0.7
    test: float = 0.1  # 0 only in `reviewfit.fit`, which has no test rows
    validation: float = 0.1
    seed: int = 0
    resample: int = 0  # with folds, the one that is tested
    by_group: bool = False
    by_time: bool = False
    folds: int = 0
    fold_names: Sequence[str] = ()  # in order, where a column holds the folds

    @classmethod
    def of(cls, dataset: Dataset, seed: int, resample: int, fold_names: Sequence[str] = ()) -> Self:
        folds = dataset.split.folds if isinstance(dataset.split.folds, int) else len(fold_names)
        return cls(
            balance=dataset.balance,
            sample=dataset.sample,
            min_tokens=dataset.min_tokens,
            duplicates=dataset.duplicates,
            similarity=dataset.similarity,
            test=1 / folds if folds else dataset.split.test,
            validation=dataset.split.validation,
            seed=seed,
            resample=resample,
            by_group=bool(dataset.split.group),
            by_time=bool(dataset.split.time),
            folds=folds,
            fold_names=fold_names,
        )

    @property
    def pool(self) -> PoolSpec:
        return PoolSpec(
            balance=self.balance,
            sample=self.sample,
            duplicates=self.duplicates,
            similarity=self.similarity,
            seed=self.seed,
            supplied_parts=not (self.by_time or self.folds),
            tested=bool(self.test),
        )

    @property
    def validation_key(self) -> str:
        """What the user sets to get more validation rows."""
        return "split.validation" if self.test else "validation"


@dataclass(frozen=True)
class TrainingRows:
    """The rows of a split that a fit learns from."""

    size: int | str = "all"  # of the training rows
    with_validation: bool = False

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
        order = max(point.ngrams, 2 if point.phrases else 1)
        return cls(point.stopwords, point.stem, order, point.subwords, point.negation, point.ending)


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
        return cls(point.ngrams, phrases, point.min_df, point.max_df, point.selection)


@dataclass(frozen=True)
class DesignSpec:
    rare: choices.Rare
    features: int | str
    tf: choices.TermFrequency
    scaling: choices.ScalingName
    row_norm: choices.RowNorm
    loss: choices.LossName  # a loss of two classes leaves the neutral rows out
    rows: TrainingRows

    @classmethod
    def of(cls, point: GridPoint) -> Self:
        weighting = point.tf, point.scaling, point.row_norm
        return cls(point.rare, point.features, *weighting, point.loss, TrainingRows.of(point))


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

    @classmethod
    def of(cls, point: GridPoint, seed: int, metric: choices.MetricName | None) -> Self:
        # The least RMSE is the least squared loss, and the logistic loss has no RMSE.
        by_metric = point.lambda_ == "tune" and (metric != "rmse" or point.loss == "multinomial")
        return cls(
            design=DesignSpec.of(point),
            # With lambda 0, every penalty gives the same fit.
            penalty=point.penalty if point.lambda_ else "ridge",
            lambda_=point.lambda_,
            solver=point.solver,
            solving=SolverSpec(
                tolerance=point.tolerance,
                max_iterations=point.max_iterations,
                early_stopping=point.early_stopping,
                precondition=point.precondition or point.solver != "gd",
                seed=seed,
            ),
            tune_on=metric if metric and by_metric else "loss",
        )

    @property
    def auto_factor(self) -> float | None:
        """The K of `lambda: K*auto`."""
        if not isinstance(self.lambda_, str) or self.lambda_ == "tune":
            return None
        return float(self.lambda_.removesuffix("auto").removesuffix("*") or 1)


@dataclass(frozen=True)
class ExternalSpec:
    path: str
    dataset: str
    alone: bool  # it is its experiment's only dataset
    resamples: int
    unit: choices.ScoreUnit | None  # None leaves it to be detected
    pretrained: bool = False


@dataclass(frozen=True)
class ThemeSpec:
    dataset: str
    lists: ThemeLists | None  # None stands for the draft
    source: str | None  # their file
    tokenizer: int
    copies_are_one: bool  # for tests and intervals. `duplicates: ignore` says that they are not
    by: str | None
    date: str | None
    period: choices.Period

    @classmethod
    def of(cls, name: str, dataset: Dataset, lists: ThemeLists | None, source: str | None) -> Self:
        reading = dataset.tokenizer, dataset.duplicates != "ignore"
        return cls(name, lists, source, *reading, dataset.by, dataset.date, dataset.period)
