"""A grid point's design matrices, over the stored counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.features.design import RowBlock, slice_counts
from reviewfit.features.weighting import ColumnStatistics, Weighting, learn_weighting, unscaled
from reviewfit.files import Json
from reviewfit.io.rows import TRAIN
from reviewfit.solvers.objective import Data
from reviewfit.store import read_table
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import Parts, read_parts


@dataclass(frozen=True)
class Matrices:
    job: Job
    parts: Parts
    counts: list[pa.RecordBatch]
    ranking: pa.Table
    header: Json  # of the ranking

    @property
    def binned(self) -> bool:
        return bool(self.job.settings["rare"] == "bin")

    @property
    def n_features(self) -> int:
        wanted, ranked = self.job.settings["features"], int(self.header["ranked"])
        return (ranked if wanted == "all" else min(int(wanted), ranked)) + self.binned

    def sliced(self, rows: Bools) -> tuple[list[RowBlock], Ints]:
        return slice_counts(self.counts, rows, self.n_features)

    def fitted_rows(self, part: int) -> Bools:
        """The logistic loss has no use for neutral reviews."""
        rows: Bools = self.parts.part == part
        if self.job.settings["loss"] == "logistic":
            rows &= self.parts.y != self.parts.midpoint
        return rows

    @cached_property
    def _training(self) -> tuple[list[RowBlock], Ints]:
        return self.sliced(self.parts.part == TRAIN)

    @cached_property
    def columns(self) -> ColumnStatistics:
        values = unscaled(self.job.settings["tf"], self.n_features)
        y, midpoint = self.parts.y[self.parts.part == TRAIN], self.parts.midpoint
        return ColumnStatistics(
            values.design(*self._training, self.job.threads), y > midpoint, y < midpoint
        )

    @cached_property
    def weighting(self) -> Weighting:
        keys = (self.job.settings[key] for key in ("tf", "scaling", "row_norm"))
        return learn_weighting(self.columns, *keys)

    def data(self, part: int) -> Data:
        rows, loss = self.fitted_rows(part), self.job.settings["loss"]
        counts = (
            self._training if np.array_equal(rows, self.parts.part == TRAIN) else self.sliced(rows)
        )
        y = self.parts.y[rows]
        targets = (y > self.parts.midpoint) * 1.0 if loss == "logistic" else y
        return Data(self.weighting.design(*counts, self.job.threads), targets, loss)


def open_matrices(job: Job) -> Matrices:
    counts = [batch for path in job.each("counts") for batch in read_table(path)[0].to_batches()]
    return Matrices(job, read_parts(job.input("parts")), counts, *read_table(job.input("ranking")))
