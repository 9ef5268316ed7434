"""The rows and the Hessian of a softmax fit. To a solver, its weights are one flat vector.

The vector holds each term's weights for all classes side by side. They add up to 0: the loss does
not see their sum, and every step leaves it alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.features.class_products import matmat, rmatmat
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.objective import Curvature, Data, curvature_of


@dataclass(frozen=True)
class SoftmaxCurvature(Curvature):
    """Row i bends by D = diag(p) − p pᵀ, of its chances p.

    The Hessian is close to `terms` ⊗ `classes`. The fields of a Curvature are those of `terms`, but
    `diagonal` has an entry for each weight: the same for all classes, and high enough for each.
    """

    chances: Floats
    terms: Curvature  # with the trace of D as each row's weight
    classes: Floats  # the sum of D, scaled to the trace 1

    def times(self, vector: Floats) -> tuple[Floats, Floats]:
        products = matmat(self.design, vector.reshape(-1, len(self.classes)))
        # The intercepts follow the weights, and so take up a part of the change.
        followed = self._inverse @ self._bend(products).sum(axis=0)
        return products, rmatmat(self.design, self._bend(products - followed)).ravel()

    def _bend(self, changes: Floats) -> Floats:
        means = np.einsum("ik,ik->i", self.chances, changes)
        return np.asarray(self.chances * (changes - means[:, None]) / len(changes))

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.classes * self.total, rcond=1e-12, hermitian=True))


@dataclass(frozen=True)
class SoftmaxData(Data):
    """`y` numbers the classes from 0."""

    n_classes: int

    @property
    def n_weights(self) -> int:
        return self.design.n_features * self.n_classes

    def products(self, weights: Floats) -> Floats:
        return matmat(self.design, weights.reshape(-1, self.n_classes))

    def all_right(self, scores: Floats) -> bool:
        return bool((scores.argmax(axis=1) == self.y).all())

    def gradient(self, scores: Floats) -> Floats:
        slopes = self.loss.slope(self.y, scores)
        return rmatmat(self.design, slopes / self.y.size).ravel() * self.varying

    def _curvature(self, scores: Floats) -> SoftmaxCurvature:
        chances = softmax(scores)
        terms = curvature_of(self.design, self.loss.curvature(scores) / self.y.size)
        classes = (np.diag(chances.sum(axis=0)) - chances.T @ chances) / self.y.size / terms.total
        flat = replace(
            terms, diagonal=terms.diagonal.repeat(self.n_classes) * np.diag(classes).max()
        )
        return SoftmaxCurvature(**vars(flat), chances=chances, terms=terms, classes=classes)
