"""Features that are terms, weighted from the counts that all points share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.features.selection import RankedCounts, RankedTerms
from reviewfit.features.sparse_design import RowBlock, SparseDesign, slice_counts
from reviewfit.features.vocabulary import Lexicon
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.file import stemmer_version
from reviewfit.model.linear import RARE, LinearModel, known_uses
from reviewfit.model.multinomial import MultinomialModel
from reviewfit.sharded import divide, each, gather, total
from reviewfit.solvers.monitor import Solution
from reviewfit.text.lexicon import spell
from reviewfit.training.matrices import Matrices

Counts = tuple[list[RowBlock], Ints]  # the result of `slice_counts`


@dataclass(frozen=True, kw_only=True)
class TermMatrices(Matrices[LinearModel]):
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
        return ColumnStatistics(values, [strata == value for value in account.stratum_names])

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

    def lacks_class(self, classes: list[Bools]) -> Bools | bool:
        absent = [self.statistics.frequency_in(rows) == 0 for rows in classes]
        return np.asarray(np.any(absent, axis=0))

    def coverage(self) -> float:
        parts = (self.partition.part == part for part in (VALIDATION, TEST, TRAIN))
        counts = self.counts_of(next(rows for rows in parts if rows.any()))
        uses, tokens = total(_uses_and_tokens, counts, self.n_features, self.binned)
        return float(uses / max(tokens, 1))

    def text_outputs(self, model: LinearModel, rows: Bools) -> Floats:
        return gather(type(model).outputs, model, self.text_design(rows))

    def build_model(self, solution: Solution, coverage: float) -> LinearModel:
        assert self.terms is not None
        (ranking, lexicon), point = self.terms, solution.point
        weights = self.split_weights(solution)[0].ravel()
        listed = slice(None) if self.binned else slice(self.n_features)
        terms = spell(lexicon.words, ranking.terms[listed])
        spellings = spell(lexicon.spellings, ranking.terms[listed])
        reviews, families = ranking.reviews[listed], ranking.families[listed]
        if self.binned:
            rare = pa.array([RARE], terms.type)
            terms, spellings = pa.concat_arrays([rare, terms]), pa.concat_arrays([rare, spellings])
            reviews = np.r_[int(self.statistics.document_frequency[0]), reviews]
            families = np.r_[reviews[0], families]  # the bin is never listed
        model = LinearModel(
            terms=terms,
            spellings=spellings,
            reviews=reviews,
            families=families.astype(np.uint32),
            weights=weights,
            intercept=float(np.ravel(point.intercept)[0]),
            wording=ranking.header.wording,
            binned=self.binned,
            weighting=self.weighting,
            coverage=coverage,
            stemmer=stemmer_version(ranking.header.wording),
            **self._model_fields(solution),
        )
        if model.loss == "multinomial":
            return MultinomialModel.from_linear(model, weights, np.asarray(point.intercept))
        return model


def _uses_and_tokens(counts: Counts, n_features: int, binned: bool) -> tuple[float, int]:
    return known_uses(*counts, n_features, binned).sum(), counts[1].sum()
