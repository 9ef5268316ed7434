"""A grid point's features on one split: its design matrices, and the model that uses them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Self, cast

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import DesignSpec
from reviewfit.corpus.partition import Partition
from reviewfit.encoder.embedding import EncoderInfo, vectors_of
from reviewfit.features.covariates import Columns, Covariate, Encoded, refuse_empty
from reviewfit.features.design import DenseDesign, Design, with_row_access
from reviewfit.features.selection import RankedCounts, RankedTerms
from reviewfit.features.sparse_design import RowBlock, SparseDesign, slice_counts
from reviewfit.features.vocabulary import Lexicon
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.blend import SingleModel
from reviewfit.model.calibration import RatingClasses
from reviewfit.model.embedding import EmbeddingModel
from reviewfit.model.file import Training, stemmer_version
from reviewfit.model.linear import RARE, LinearModel, known_uses
from reviewfit.sharded import divide, each, gather, total
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.monitor import Solution
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data
from reviewfit.store import Batches
from reviewfit.text.lexicon import spell
from reviewfit.training.calibration import training_classes

Counts = tuple[list[RowBlock], Ints]  # the result of `slice_counts`


@dataclass(frozen=True)
class Matrices(ABC):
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

    def _model_input(self, rows: Bools) -> Design | Floats:
        """Return the marked texts in the form that the model's `outputs` takes."""
        return self.text_design(rows)

    @abstractmethod
    def _constructor(self) -> Callable[..., SingleModel]:
        """Return a function that makes the model from the fields that all models have."""

    def build_model(self, solution: Solution, coverage: float) -> SingleModel:
        """Return the model with the solution's weights. It is not calibrated yet."""
        split, point = self.partition.report, solution.point
        by_output = point.weights.reshape(-1, np.size(point.intercept))
        n_covariates = sum(len(covariate.feature_names) for covariate in self.covariates)
        weights, covariate_weights = np.split(by_output, [len(by_output) - n_covariates])
        is_multinomial = self.spec.loss == "multinomial"
        return self._constructor()(
            weights=weights if is_multinomial else weights.ravel(),
            intercept=point.intercept if is_multinomial else float(point.intercept),
            loss=self.spec.loss,
            rating_scale=split.scale,
            label_kind=split.label_kind,
            coverage=coverage,
            training=Training(self.training.n_samples, point.problem.lambda_, solution.status),
            mask=split.masked,
            text_columns=list(split.text_columns),
            covariates=self.covariates,
            covariate_weights=covariate_weights.tolist(),
        )

    def outputs(self, model: SingleModel, rows: Bools) -> Floats:
        """Return the marked rows' scores or logits, by the code that a saved model uses."""
        of_texts = gather(type(model).outputs, model, self._model_input(rows))
        return model.add_covariates(of_texts, self._columns_of(rows))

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

    def coverage(self) -> float:
        """Return the uses of features per token of the validation rows, or else of other rows."""
        return 1.0  # an encoder has no unknown words

    def in_fold(self, fold: int) -> Self:
        """Return the features that are learned without an inner fold, which then validates."""
        return replace(self, spec=replace(self.spec, rows=replace(self.spec.rows, fold=fold)))

    def has_unbounded_terms(self, varying: Bools) -> bool:
        """Return True if the loss has classes, and one of them never uses a `varying` term."""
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
        rows = self.rows(TRAIN)
        totals = np.bincount(self._class_numbers(rows), self._sample_weights(rows), n_classes)
        equal_share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(equal_share / np.where(totals > 0, totals, equal_share))

    def rows(self, part: int, with_neutral: bool = False) -> Bools:
        """Mark a part's rows. A binary loss omits neutral reviews by default."""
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
        """Return the features and the targets of `rows`."""
        rows, loss, weights = self.rows(part, with_neutral), self.spec.loss, None
        design = self.design(rows)
        if self.is_weighted:
            weights = self.class_weights[self._class_numbers(rows)] * self._sample_weights(rows)
            weights = divide(weights, design)
        y = self.split.y[rows] if loss == "squared" else self._class_numbers(rows).astype(float)
        y = divide(y, design)
        if loss == "multinomial":
            return SoftmaxData(design, y, loss, len(self.classes), sample_weight=weights)
        return Data(design, y, loss, sample_weight=weights)


@dataclass(frozen=True, kw_only=True)
class TermMatrices(Matrices):
    """Features that are terms, weighted from the counts that all points share."""

    counts: RankedCounts  # these two may be `Sharded`
    fold_counts: Sequence[RankedCounts] = ()  # for each inner fold
    # What the columns of `counts` mean. Only a fit whose model is saved needs it.
    terms: tuple[RankedTerms, Lexicon] | None = None
    threads: int = 1

    @property
    def binned(self) -> bool:
        return self.spec.rare == "bin" and self.spec.features != 0

    @cached_property
    def n_terms(self) -> int:
        return total(attrgetter("n_ranked"), self.counts, combine=max) if self.spec.features else 0

    @property
    def n_features(self) -> int:
        requested, ranked = self.spec.features, self.n_terms
        return (ranked if requested == "all" else min(int(requested), ranked)) + self.binned

    def counts_of(self, rows: Bools) -> Counts:
        batches = each(attrgetter("batches"), self.counts)
        return each(slice_counts, batches, divide(rows, self.counts), self.n_features)

    def _weighted(self, weighting: Weighting, counts: Counts) -> SparseDesign:
        return each(lambda w, counts, n: w.design(*counts, n), weighting, counts, self.threads)

    @cached_property
    def _training_counts(self) -> Counts:
        return self.counts_of(self.partition.part == TRAIN)

    @cached_property
    def statistics(self) -> ColumnStatistics:
        tf_only = unscaled(self.spec.tf, self.n_features)
        values = self._weighted(tf_only, self._training_counts)
        account = self.split.report.accounting
        strata = account.strata(self.split.y[self.partition.part == TRAIN])
        classes = [strata == value for value in account.stratum_names]
        return ColumnStatistics(values, classes, self.n_features)

    @cached_property
    def weighting(self) -> Weighting:
        return learn_weighting(self.statistics, self.spec.tf, self.spec.scaling, self.spec.row_norm)

    def text_design(self, rows: Bools) -> SparseDesign:
        all_training = np.array_equal(rows, self.partition.part == TRAIN)
        counts = self._training_counts if all_training else self.counts_of(rows)
        return self._weighted(self.weighting, counts)

    def in_fold(self, fold: int) -> Self:
        counts = self.fold_counts[fold]
        return replace(super().in_fold(fold), counts=counts, fold_counts=(), terms=None)

    def has_unbounded_terms(self, varying: Bools) -> bool:
        if self.spec.loss == "squared":
            return False
        training = self.partition.part == TRAIN
        numbers = np.where(self.rows(TRAIN)[training], self._class_numbers(training), -1)
        counts = (self.statistics.frequency_in(numbers == k) for k in range(numbers.max() + 1))
        return any(((count == 0) & varying[: count.size]).any() for count in counts)

    def coverage(self) -> float:
        parts = (self.partition.part == part for part in (VALIDATION, TEST, TRAIN))
        counts = self.counts_of(next(rows for rows in parts if rows.any()))
        uses, tokens = total(_uses_and_tokens, counts, self.n_features, self.binned)
        return float(uses / max(tokens, 1))

    def _constructor(self) -> Callable[..., LinearModel]:
        assert self.terms is not None
        ranking, lexicon = self.terms
        listed = slice(None) if self.binned else slice(self.n_features)
        terms = spell(lexicon.words, ranking.terms[listed])
        spellings = spell(lexicon.spellings, ranking.terms[listed])
        reviews, families = ranking.reviews[listed], ranking.families[listed]
        if self.binned:
            rare = pa.array([RARE], terms.type)
            terms, spellings = pa.concat_arrays([rare, terms]), pa.concat_arrays([rare, spellings])
            reviews = np.r_[int(self.statistics.document_frequency[0]), reviews]
            families = np.r_[reviews[0], families]  # the bin is never listed
        return partial(
            LinearModel,
            terms=terms,
            spellings=spellings,
            reviews=reviews,
            families=families.astype(np.uint32),
            wording=ranking.header.wording,
            binned=self.binned,
            weighting=self.weighting,
            stemmer=stemmer_version(ranking.header.wording),
        )


def _uses_and_tokens(counts: Counts, n_features: int, binned: bool) -> tuple[float, int]:
    return known_uses(*counts, n_features, binned).sum(), counts[1].sum()


@dataclass(frozen=True, kw_only=True)
class EmbeddingMatrices(Matrices):
    """Features that are an encoder's embeddings, centred on the mean of the training rows."""

    encoder: EncoderInfo
    shards: Sequence[Batches]  # of stored embeddings
    needs_row_access: bool = False

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self._model_input(self.partition.part == TRAIN).mean(axis=0, dtype=float))

    def _model_input(self, rows: Bools) -> Floats:
        return vectors_of(self.shards, np.flatnonzero(rows))

    def text_design(self, rows: Bools) -> Design:
        as_design = with_row_access if self.needs_row_access or self.covariates else DenseDesign
        return as_design(self._model_input(rows) - self.centre)

    def _constructor(self) -> Callable[..., EmbeddingModel]:
        return partial(EmbeddingModel, encoder=self.encoder, centre=self.centre)
