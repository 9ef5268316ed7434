"""A softmax over the ratings. Its score is the expected rating."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.model import file
from reviewfit.model.calibration import Calibration
from reviewfit.model.linear import LinearModel
from reviewfit.scoring.metrics import Ratings
from reviewfit.solvers.losses import softmax

_INTEGRATION_STEPS = 256


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultinomialModel(LinearModel):
    """A softmax model. `weights` and `intercept` are the highest class's minus the lowest's."""

    class_weights: Floats  # (features, classes)
    class_intercepts: Floats
    calibration: Calibration  # never None, as it holds the classes

    @classmethod
    def from_linear(cls, model: LinearModel, weights: Floats, intercepts: Floats) -> Self:
        """Return `model` with weights and an intercept for each class. `weights` may be flat."""
        by_class = weights.reshape(-1, intercepts.size)
        contrast = by_class[:, -1] - by_class[:, 0]
        model = replace(model, weights=contrast, intercept=float(intercepts[-1] - intercepts[0]))
        return cls(**vars(model), class_weights=by_class, class_intercepts=intercepts)

    @property
    def slopes(self) -> Floats:
        return np.asarray(self.class_weights @ self._gradients(self.class_intercepts[None])[0])

    def serialise(self) -> tuple[pa.Table, file.ModelHeader]:
        table, header = super().serialise()
        features, classes = self.class_weights.shape
        offsets = np.minimum(np.arange(len(table) + 1), features) * classes
        lists = pa.LargeListArray.from_arrays(offsets, self.class_weights.ravel())
        table = table.append_column(file.CLASS_WEIGHTS, lists)
        return table, replace(header, class_intercepts=self.class_intercepts.tolist())

    def _logits(self, design: SparseDesign) -> Floats:
        return design.matmat(self.class_weights) + self.class_intercepts

    def _score(self, design: SparseDesign) -> tuple[Floats, Ratings]:
        ratings = self.calibration.classes.ratings(softmax(self._logits(design)))
        return ratings.expected_rating, self.calibration.correct_p_negative(ratings)

    def _gradients(self, logits: Floats) -> Floats:
        """Return the gradient of the expected rating with respect to each row of logits."""
        p, values = softmax(logits), np.array(self.calibration.classes.values)
        return np.asarray(p * (values - (p @ values)[:, None]))

    def _linearise(self, design: SparseDesign) -> tuple[Floats, float]:
        """Linearise by integrated gradients: the mean slope from an empty text to this one."""
        start, end = self.class_intercepts, self._logits(design)[0]
        change = end - start
        midpoints = (np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS
        slope = self._gradients(start + np.outer(midpoints, change)).mean(axis=0)
        end_ratings = self.calibration.classes.ratings(softmax(np.array([start, end])))
        empty, score = end_ratings.expected_rating
        if change.any():  # correct the integration error, so that the contributions add up exactly
            slope += change * (score - empty - slope @ change) / (change @ change)
        return self.class_weights @ slope, float(empty)
