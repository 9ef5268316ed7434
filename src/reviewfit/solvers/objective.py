"""The objective that every solver minimises: mean loss + lambda x penalty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.features.row_access import RowPlaces
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.solvers.losses import LOSSES, Intercept, Loss
from reviewfit.solvers.penalties import PENALTIES, Penalty, norm


@dataclass(frozen=True)
class Curvature:
    """The loss's Hessian once the intercept is eliminated: Xᵀ diag(rows) X − total x means²."""

    design: SparseDesign
    rows: Floats
    total: float
    means: Floats
    diagonal: Floats  # exactly 0 for a constant column

    def times(self, vector: Floats) -> tuple[Floats, Floats]:
        """X v, and the Hessian's product with v."""
        products, bent = self.design.gram_matvec(vector, self.rows)
        return products, bent - self.total * (self.means @ vector) * self.means


def curvature_of(design: SparseDesign, rows: Floats) -> Curvature:
    total = float(rows.sum())
    means, squares = design.rmatvec(rows) / total, design.column_squares(rows)
    diagonal = squares - total * means**2
    diagonal = np.where(diagonal > 1e-10 * squares, diagonal, 0.0)
    return Curvature(design, rows, total, means, diagonal)


@dataclass(frozen=True)
class Data:
    """Rows to fit or to validate on, and what fits at every lambda share."""

    design: SparseDesign
    y: Floats
    loss_name: str

    @property
    def loss(self) -> Loss:
        return LOSSES[self.loss_name]

    @property
    def n_weights(self) -> int:
        return self.design.n_features

    def products(self, weights: Floats) -> Floats:
        """X w."""
        return self.design.matvec(weights) if weights.any() else np.zeros(self.y.size)

    def loss_at(self, point: "Iterate") -> float:
        """The mean loss on these rows, of weights that were fitted to others."""
        return self.loss.mean(self.y, self.products(point.weights) + point.intercept)

    def all_right(self, scores: Floats) -> bool:
        """Whether the scores put every row in its class. Never, if the loss has no classes."""
        return self.loss.binary and bool(((2 * self.y - 1) * scores > 0).all())

    @cached_property
    def row_places(self) -> RowPlaces:
        return RowPlaces.of(self.design, self.y)

    @cached_property
    def null_scores(self) -> Floats:
        """The scores of the best constant."""
        zeros = self.products(np.zeros(self.n_weights))
        return zeros + self.loss.best_intercept(self.y, zeros, 0.0)

    @cached_property
    def null_curvature(self) -> Curvature:
        return self._curvature(self.null_scores)

    @cached_property
    def varying(self) -> Bools:
        """The columns that are not constant. The others keep the weight 0."""
        return self.null_curvature.diagonal > 0

    @cached_property
    def null_gradient(self) -> Floats:
        return self.gradient(self.null_scores)

    def gradient(self, scores: Floats) -> Floats:
        slopes = self.loss.slope(self.y, scores)
        return self.design.rmatvec(slopes / self.y.size) * self.varying

    def curvature(self, scores: Floats) -> Curvature:
        if self.loss.quadratic or (scores == scores[0]).all():
            return self.null_curvature
        return self._curvature(scores)

    def _curvature(self, scores: Floats) -> Curvature:
        return curvature_of(self.design, self.loss.curvature(scores) / self.y.size)


@dataclass(frozen=True)
class Problem:
    data: Data
    penalty_name: str = "ridge"
    lambda_: float = 0.0

    @property
    def penalty(self) -> Penalty:
        """With lambda 0 all penalties are one, and ridge is the simplest."""
        return PENALTIES[self.penalty_name if self.lambda_ else "ridge"]

    def at(
        self, weights: Floats, products: Floats | None = None, guess: Intercept = 0.0
    ) -> "Iterate":
        """The point with these weights and their best intercept. `products` is X w, if known."""
        data = self.data
        known = data.products(weights) if products is None else products
        intercept = data.loss.best_intercept(data.y, known, guess)
        return Iterate(self, weights, known, intercept, afresh=products is None)

    def leave_zero(self) -> "Iterate":
        """A first step down the gradient, off the corner that `l2norm` has at w = 0."""
        data = self.data
        zero = self.at(np.zeros(data.n_weights))
        direction = -zero.subgradient
        products, bent = data.null_curvature.times(direction)
        step = float(direction @ direction / (direction @ bent))
        return self.at(step * direction, step * products)


@dataclass(frozen=True)
class Iterate:
    """Weights, and all that follows from them, computed when first asked for."""

    problem: Problem
    weights: Floats
    products: Floats
    intercept: Intercept
    afresh: bool  # the products are from the weights alone, with no rounding of earlier steps

    @property
    def scores(self) -> Floats:
        return self.products + self.intercept

    @cached_property
    def loss(self) -> float:
        return self.problem.data.loss.mean(self.problem.data.y, self.scores)

    @cached_property
    def objective(self) -> float:
        return self.loss + self.problem.lambda_ * self.problem.penalty.value(self.weights)

    @cached_property
    def gradient(self) -> Floats:
        """Of the loss."""
        data = self.problem.data
        return data.gradient(self.scores) if self.weights.any() else data.null_gradient

    @cached_property
    def subgradient(self) -> Floats:
        """The objective's subgradient of least norm: 0 at an optimum, and nowhere else."""
        return self.problem.penalty.subgradient(self.weights, self.gradient, self.problem.lambda_)

    @property
    def optimality(self) -> float:
        """‖subgradient‖ over the norm of the loss's gradient at w = 0; 0/0 counts as 0."""
        data = self.problem.data
        size = norm(data.null_gradient)
        rounding = 1e-13 * np.sqrt(data.null_curvature.diagonal.sum() * np.mean(data.y**2))
        return norm(self.subgradient) / size if size > rounding else 0.0

    def toward(self, other: "Iterate", share: float) -> "Iterate":
        """The point at this share of the way to `other`. It costs no pass over the matrix."""
        weights = self.weights + share * (other.weights - self.weights)
        products = self.products + share * (other.products - self.products)
        return self.problem.at(weights, products, self.intercept)
