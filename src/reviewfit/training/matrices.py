"""Build a grid point's design matrices from the counts that all points share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.config.specs import DesignSpec
from reviewfit.corpus.partition import Partition
from reviewfit.features.selection import RankedTerms
from reviewfit.features.sparse_design import RowBlock, slice_counts
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.io.rows import TRAIN
from reviewfit.model.calibration import RatingClasses
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data
from reviewfit.training.calibration import training_classes


@dataclass(frozen=True)
class Matrices:
    split: Partition  # the original split. `partition` adjusts it to the spec's training rows
    ranking: RankedTerms
    counts: Sequence[pa.RecordBatch]  # of all shards, in order
    spec: DesignSpec
    threads: int = 1

    @cached_property
    def partition(self) -> Partition:
        return self.split.training_on(self.spec.rows)

    @property
    def binned(self) -> bool:
        return self.spec.rare == "bin"

    @property
    def n_features(self) -> int:
        requested, ranked = self.spec.features, self.ranking.header.n_ranked
        return (ranked if requested == "all" else min(int(requested), ranked)) + self.binned

    def counts_of(self, rows: Bools) -> tuple[list[RowBlock], Ints]:
        return slice_counts(self.counts, rows, self.n_features)

    @cached_property
    def _training_counts(self) -> tuple[list[RowBlock], Ints]:
        return self.counts_of(self.partition.part == TRAIN)

    @cached_property
    def statistics(self) -> ColumnStatistics:
        tf_only = unscaled(self.spec.tf, self.n_features)
        values = tf_only.design(*self._training_counts, self.threads)
        y, midpoint = self.partition.y[self.partition.part == TRAIN], self.partition.midpoint
        return ColumnStatistics(values, y > midpoint, y < midpoint)

    @cached_property
    def weighting(self) -> Weighting:
        return learn_weighting(self.statistics, self.spec.tf, self.spec.scaling, self.spec.row_norm)

    @cached_property
    def classes(self) -> RatingClasses:
        """Return the rating classes. A refit keeps the first fit's, which its rating map uses."""
        first = replace(self.spec.rows, with_validation=False)
        return training_classes(self.split.training_on(first))

    def data(self, part: int, with_neutral: bool = False) -> Data:
        """Return a part's rows and targets. A binary loss omits neutral reviews by default."""
        partition, binary = self.partition, LOSSES[self.spec.loss].binary
        rows = partition.part == part
        if binary and not with_neutral:
            rows &= partition.y != partition.midpoint
        all_training = np.array_equal(rows, partition.part == TRAIN)
        counts = self._training_counts if all_training else self.counts_of(rows)
        y = partition.y[rows]
        design = self.weighting.design(*counts, self.threads)
        if self.spec.loss == "multinomial":
            targets = self.classes.encode(y).astype(float)
            return SoftmaxData(design, targets, self.spec.loss, len(self.classes))
        targets = (y > partition.midpoint).astype(float) if binary else y
        return Data(design, targets, self.spec.loss)
