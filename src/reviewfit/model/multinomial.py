"""A softmax model of unordered classes or ratings. For ratings, it scores the expected rating."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.model import file
from reviewfit.model.calibration import Calibration
from reviewfit.model.linear import LinearModel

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

    def for_class(self, number: int) -> LinearModel:
        model = super().for_class(number)
        shared = {field.name: getattr(model, field.name) for field in fields(LinearModel)}
        weights, intercept = self.class_weights[:, number].copy(), self.class_intercepts[number]
        return replace(LinearModel(**shared), weights=weights, intercept=float(intercept))

    def serialise(self) -> tuple[pa.Table, file.ModelHeader]:
        table, header = super().serialise()
        features, classes = self.class_weights.shape
        offsets = np.minimum(np.arange(len(table) + 1), features) * classes
        lists = pa.LargeListArray.from_arrays(offsets, self.class_weights.ravel())
        table = table.append_column(file.CLASS_WEIGHTS, lists)
        return table, replace(header, class_intercepts=self.class_intercepts.tolist())

    def outputs(self, design: SparseDesign) -> Floats:
        return design.matvec(self.class_weights) + self.class_intercepts

    def _gradients(self, logits: Floats) -> Floats:
        """Return the gradient of the expected rating with respect to each row of logits."""
        p = self.calibration.probabilities(logits)
        values = np.array(self.calibration.classes.values)
        return np.asarray(p * (values - (p @ values)[:, None]))

    def _linearise(self, design: SparseDesign) -> tuple[Floats, float]:
        """Linearise by integrated gradients: the mean slope from an empty text to this one."""
        start, end = self.class_intercepts, self.outputs(design)[0]
        change = end - start
        midpoints = (np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS
        slope = self._gradients(start + np.outer(midpoints, change)).mean(axis=0)
        empty, score = self.interpret(np.array([start, end]))[0]
        if change.any():  # correct the integration error, so that the contributions add up exactly
            slope += change * (score - empty - slope @ change) / (change @ change)
        return self.class_weights @ slope, float(empty)
