"""A softmax over the ratings. Its score is the expected rating."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.features.class_products import matmat
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.model import file
from reviewfit.model.calibration import Calibration
from reviewfit.model.linear import LinearModel
from reviewfit.scoring.ratings import Ratings
from reviewfit.solvers.losses import softmax

_STEPS = 256


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultinomialModel(LinearModel):
    """`weights` and `intercept` are those of the highest class minus those of the lowest."""

    class_weights: Floats  # (features, classes)
    class_intercepts: Floats

    @classmethod
    def extending(cls, model: LinearModel, weights: Floats, intercepts: Floats) -> Self:
        """With all else from `model`. `weights` may be flat."""
        by_class = weights.reshape(-1, intercepts.size)
        contrast = by_class[:, -1] - by_class[:, 0]
        model = replace(model, weights=contrast, intercept=float(intercepts[-1] - intercepts[0]))
        return cls(**vars(model), class_weights=by_class, class_intercepts=intercepts)

    @property
    def has_ratings(self) -> bool:
        return True

    @property
    def slopes(self) -> Floats:
        return np.asarray(self.class_weights @ self._gradients(self.class_intercepts[None])[0])

    def stored(self) -> tuple[pa.Table, file.ModelHeader]:
        table, header = super().stored()
        features, classes = self.class_weights.shape
        offsets = np.minimum(np.arange(len(table) + 1), features) * classes
        lists = pa.LargeListArray.from_arrays(offsets, self.class_weights.ravel())
        intercepts = self.class_intercepts.tolist()
        table = table.append_column(file.CLASS_WEIGHTS, lists)
        return table, replace(header, class_intercepts=intercepts)

    @property
    def _calibration(self) -> Calibration:
        assert self.calibration is not None
        return self.calibration

    def _logits(self, design: SparseDesign) -> Floats:
        return matmat(design, self.class_weights) + self.class_intercepts

    def _judge(self, design: SparseDesign) -> tuple[Floats, Ratings]:
        ratings = self._calibration.classes.ratings(softmax(self._logits(design)))
        return ratings.expected_rating, self._calibration.with_corrected_p_negative(ratings)

    def _gradients(self, logits: Floats) -> Floats:
        """Of the expected rating, by each row's logits."""
        chances, values = softmax(logits), np.array(self._calibration.classes.values)
        return np.asarray(chances * (values - (chances @ values)[:, None]))

    def _as_linear(self, design: SparseDesign) -> tuple[Floats, float]:
        """By integrated gradients: the mean slope on the way from an empty text to this one."""
        start, end = self.class_intercepts, self._logits(design)[0]
        way = end - start
        midpoints = (np.arange(_STEPS) + 0.5) / _STEPS
        slope = self._gradients(start + np.outer(midpoints, way)).mean(axis=0)
        empty, score = self._calibration.classes.ratings(
            softmax(np.array([start, end]))
        ).expected_rating
        if way.any():  # take up the sum's error, so that the shares add up exactly
            slope += way * (score - empty - slope @ way) / (way @ way)
        return self.class_weights @ slope, float(empty)
