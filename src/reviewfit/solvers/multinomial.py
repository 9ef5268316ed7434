"""The data and the Hessian of a softmax fit. A solver sees the weights as one flat vector.

The vector has each feature's weights for all classes side by side. The loss does not depend on
their sum. That sum stays 0, unless a sparse penalty decides it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.sharded import each, total
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.objective import Curvature, Data, transposed_product


@dataclass(frozen=True)
class SoftmaxCurvature(Curvature):
    """The softmax loss's Hessian. A row with probabilities p contributes D = diag(p) − p pᵀ.

    The Hessian is approximately `features` ⊗ `classes`.
    """

    probabilities: Floats
    shares: Floats

    @cached_property
    def features(self) -> Curvature:
        """Return the Hessian of the columns, with the trace of D as each row's weight."""
        return Curvature(self.design, self.row_weights)

    @cached_property
    def classes(self) -> Floats:
        """Return the weighted sum of D over the rows, scaled to the trace 1."""
        sums = total(lambda p, w: np.diag(w @ p) - (p.T * w) @ p, self.probabilities, self.shares)
        return np.asarray(sums / self.total)

    @cached_property
    def diagonal(self) -> Floats:
        """Return an entry for each weight: the largest of its feature's, over the classes."""
        largest = float(np.diag(self.classes).max())
        return self.features.diagonal.repeat(len(self.classes)) * largest

    def multiply(self, vector: Floats) -> Floats:
        weights = vector.reshape(-1, len(self.classes))
        products = each(lambda x, w: x.matvec(w), self.design, weights)
        rows = self.probabilities, self.shares, products
        # The intercepts stay optimal as the weights move, and so absorb a part of the change.
        sums = total(lambda *rows: _apply_row_hessians(*rows).sum(axis=0), *rows)
        changes = each(_apply_row_hessians, *rows, self._intercept_inverse @ sums)
        return transposed_product(self.design, changes).ravel()

    @cached_property
    def _intercept_inverse(self) -> Floats:
        return np.asarray(np.linalg.pinv(self.classes * self.total, rcond=1e-12, hermitian=True))


def _apply_row_hessians(
    p: Floats, shares: Floats, products: Floats, absorbed: Floats | float = 0.0
) -> Floats:
    changes = products - absorbed
    means = np.einsum("ik,ik->i", p, changes)
    return np.asarray(p * shares[:, None] * (changes - means[:, None]))


@dataclass(frozen=True)
class SoftmaxData(Data):
    """Data for the multinomial loss. `y` numbers the classes from 0."""

    n_classes: int

    @property
    def n_weights(self) -> int:
        return self.n_features * self.n_classes

    def products(self, weights: Floats) -> Floats:
        return super().products(weights.reshape(-1, self.n_classes))

    def classifies_perfectly(self, scores: Floats) -> bool:
        return not total(lambda y, s: np.sum(s.argmax(axis=1) != y), self.y, scores)

    def curvature(self, scores: Floats) -> SoftmaxCurvature:
        row_weights = super().curvature(scores).row_weights
        return SoftmaxCurvature(self.design, row_weights, each(softmax, scores), self.shares)
