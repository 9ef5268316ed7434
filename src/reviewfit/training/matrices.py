"""A grid point's design matrices, over the shared counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.config.specs import DesignSpec
from reviewfit.corpus.partition import Partition
from reviewfit.features.selection import RankedTerms
from reviewfit.features.sparse_design import RowBlock, slice_counts
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.io.rows import TRAIN
from reviewfit.model.rating_classes import RatingClasses
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data
from reviewfit.store import read_table


@dataclass(frozen=True)
class Matrices:
    split: Partition  # as it was made. `partition` has the rows that the spec trains on
    ranking: RankedTerms
    counts: Sequence[pa.RecordBatch]  # of all shards, in order
    spec: DesignSpec
    threads: int = 1

    @classmethod
    def load(
        cls, parts: Path, ranking: Path, counts: Sequence[Path], spec: DesignSpec, threads: int
    ) -> Self:
        batches = [batch for shard in counts for batch in read_table(shard).to_batches()]
        return cls(Partition.load(parts), RankedTerms.load(ranking), batches, spec, threads)

    @cached_property
    def partition(self) -> Partition:
        return self.split.training_on(self.spec.rows)

    @property
    def binned(self) -> bool:
        return self.spec.rare == "bin"

    @property
    def n_features(self) -> int:
        wanted, ranked = self.spec.features, self.ranking.header.n_ranked
        return (ranked if wanted == "all" else min(int(wanted), ranked)) + self.binned

    def sliced(self, rows: Bools) -> tuple[list[RowBlock], Ints]:
        return slice_counts(self.counts, rows, self.n_features)

    @cached_property
    def _training(self) -> tuple[list[RowBlock], Ints]:
        return self.sliced(self.partition.part == TRAIN)

    @cached_property
    def statistics(self) -> ColumnStatistics:
        values = unscaled(self.spec.tf, self.n_features).design(*self._training, self.threads)
        y, midpoint = self.partition.y[self.partition.part == TRAIN], self.partition.midpoint
        return ColumnStatistics(values, y > midpoint, y < midpoint)

    @cached_property
    def weighting(self) -> Weighting:
        return learn_weighting(self.statistics, self.spec.tf, self.spec.scaling, self.spec.row_norm)

    @cached_property
    def classes(self) -> RatingClasses:
        """A refit keeps those of its first fit, to which the rating map belongs."""
        first = replace(self.spec.rows, with_validation=False)
        return RatingClasses.trained_on(self.split.training_on(first))

    def data(self, part: int, with_neutral: bool = False) -> Data:
        """A part's rows and targets. A loss of two classes has no use for neutral reviews."""
        partition, binary = self.partition, LOSSES[self.spec.loss].binary
        rows = partition.part == part
        if binary and not with_neutral:
            rows &= partition.y != partition.midpoint
        all_training = np.array_equal(rows, partition.part == TRAIN)
        counts = self._training if all_training else self.sliced(rows)
        y = partition.y[rows]
        design = self.weighting.design(*counts, self.threads)
        if self.spec.loss == "multinomial":
            numbers = self.classes.numbers(y).astype(float)
            return SoftmaxData(design, numbers, self.spec.loss, len(self.classes))
        targets = (y > partition.midpoint).astype(float) if binary else y
        return Data(design, targets, self.spec.loss)
