"""Features that are an encoder's embeddings, centred on the mean of the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.encoder.vectors import vectors_of
from reviewfit.features.design import DenseDesign, Design, with_row_access
from reviewfit.io.rows import TRAIN
from reviewfit.model.embedding import EmbeddingModel
from reviewfit.solvers.monitor import Solution
from reviewfit.store import Batches
from reviewfit.training.matrices import Matrices


@dataclass(frozen=True, kw_only=True)
class EmbeddingMatrices(Matrices[EmbeddingModel]):
    encoder: EncoderInfo
    shards: Sequence[Batches]  # of stored embeddings
    needs_row_access: bool = False

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self._vectors(self.partition.part == TRAIN).mean(axis=0, dtype=float))

    def _vectors(self, rows: Bools) -> Floats:
        return vectors_of(self.shards, np.flatnonzero(rows))

    def text_design(self, rows: Bools) -> Design:
        centred = self._vectors(rows) - self.centre
        return (
            with_row_access(centred)
            if self.needs_row_access or self.covariates
            else DenseDesign(centred)
        )

    def text_outputs(self, model: EmbeddingModel, rows: Bools) -> Floats:
        return model.outputs(self._vectors(rows))

    def build_model(self, solution: Solution, coverage: float) -> EmbeddingModel:
        return EmbeddingModel(
            encoder=self.encoder,
            centre=self.centre,
            weights=self.split_weights(solution)[0].T.copy(),
            intercepts=np.ravel(solution.point.intercept),
            coverage=coverage,
            **self._model_fields(solution),
        )
