"""The data and the Hessian of a softmax fit. A solver sees the weights as one flat vector.

The vector has each feature's weights for all classes side by side. The loss does not depend on
their sum. That sum stays 0, unless a sparse penalty decides it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.objective import Curvature, Data


@dataclass(frozen=True)
class SoftmaxCurvature(Curvature):
    """The softmax loss's Hessian. A row with probabilities p contributes D = diag(p) − p pᵀ.

    The Hessian is approximately `features` ⊗ `classes`. The inherited fields are those of
    `features`, except that `diagonal` has an entry for each weight: the largest over the classes.
    """

    probabilities: Floats
    weighted: Floats  # the probabilities, times each row's share of the total weight
    features: Curvature  # with the trace of D as each row's weight
    classes: Floats  # the sum of D over the rows, scaled to the trace 1

    def multiply(self, vector: Floats) -> tuple[Floats, Floats]:
        products = self.design.matmat(vector.reshape(-1, len(self.classes)))
        # The intercepts stay optimal as the weights move, and so absorb a part of the change.
        absorbed = self._intercept_inverse @ self._apply_row_hessians(products).sum(axis=0)
        return products, self.design.rmatmat(self._apply_row_hessians(products - absorbed)).ravel()

    def _apply_row_hessians(self, changes: Floats) -> Floats:
        means = np.einsum("ik,ik->i", self.probabilities, changes)
        return np.asarray(self.weighted * (changes - means[:, None]))

    @cached_property
    def _intercept_inverse(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.classes * self.total, rcond=1e-12, hermitian=True))


@dataclass(frozen=True)
class SoftmaxData(Data):
    """Data for the multinomial loss. `y` numbers the classes from 0."""

    n_classes: int

    @property
    def n_weights(self) -> int:
        return self.design.n_features * self.n_classes

    def products(self, weights: Floats) -> Floats:
        return self.design.matmat(weights.reshape(-1, self.n_classes))

    def classifies_perfectly(self, scores: Floats) -> bool:
        return bool((scores.argmax(axis=1) == self.y).all())

    def gradient(self, scores: Floats) -> Floats:
        slopes = self.loss.slope(self.y, scores)
        return self.design.rmatmat(self.scale_by_share(slopes)).ravel() * self.varying

    def _curvature(self, scores: Floats) -> SoftmaxCurvature:
        p = softmax(scores)
        features, weighted = super()._curvature(scores), self.scale_by_share(p)
        classes = (np.diag(weighted.sum(axis=0)) - p.T @ weighted) / features.total
        diagonal = features.diagonal.repeat(self.n_classes) * np.diag(classes).max()
        inherited = vars(replace(features, diagonal=diagonal))
        return SoftmaxCurvature(
            **inherited, probabilities=p, weighted=weighted, features=features, classes=classes
        )
