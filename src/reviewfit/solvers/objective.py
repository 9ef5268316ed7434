"""The objective that every solver minimises: mean loss + lambda x penalty."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.features.design import Design, RowAccess
from reviewfit.features.row_access import RowIndex
from reviewfit.solvers.losses import LOSSES, Intercept, Loss, RowWeights, weighted_mean
from reviewfit.solvers.penalties import Penalty, norm, penalty_of


@dataclass(frozen=True)
class Curvature:
    """The loss's Hessian, intercept eliminated: Xᵀ diag(row_weights) X − total x means meansᵀ."""

    design: Design
    row_weights: Floats
    total: float  # of the row weights
    means: Floats  # of the columns, weighted
    diagonal: Floats  # exactly 0 for a constant column

    def multiply(self, vector: Floats) -> tuple[Floats, Floats]:
        """Return X v, and the Hessian's product with v."""
        products, gram_product = self.design.gram_matvec(vector, self.row_weights)
        return products, gram_product - self.total * (self.means @ vector) * self.means

    def submatrix(self, columns: Ints) -> Floats:
        means = self.means[columns]
        return self.design.gram(columns, self.row_weights) - self.total * np.outer(means, means)


def curvature_of(design: Design, row_weights: Floats) -> Curvature:
    total = float(row_weights.sum())
    means, squares = design.rmatvec(row_weights) / total, design.column_squares(row_weights)
    diagonal = squares - total * means**2
    diagonal = np.where(diagonal > 1e-10 * squares, diagonal, 0.0)
    return Curvature(design, row_weights, total, means, diagonal)


@dataclass(frozen=True)
class Data:
    """A design matrix with its targets and loss. It caches what does not depend on lambda."""

    design: Design
    y: Floats
    loss_name: str
    sample_weight: RowWeights = field(default=None, kw_only=True)  # positive, on any scale

    @property
    def loss(self) -> Loss:
        return LOSSES[self.loss_name]

    @property
    def n_weights(self) -> int:
        return self.design.n_features

    def products(self, weights: Floats) -> Floats:
        """Return X w."""
        return self.design.matvec(weights) if weights.any() else np.zeros(self.y.size)

    @cached_property
    def total_weight(self) -> float:
        return float(self.y.size if self.sample_weight is None else self.sample_weight.sum())

    def scale_by_share(self, values: Floats) -> Floats:
        """Return each row's values times its share of the total weight."""
        if self.sample_weight is not None:
            values = (values.T * self.sample_weight).T
        return values / self.total_weight

    def mean_loss(self, scores: Floats) -> float:
        return weighted_mean(self.loss.value(self.y, scores), self.sample_weight)

    def best_intercept(self, products: Floats, guess: Intercept = 0.0) -> Intercept:
        return self.loss.best_intercept(self.y, products, guess, self.sample_weight)

    def loss_at(self, point: "Iterate") -> float:
        """Return the mean loss on these rows of a point that was fitted to other rows."""
        return self.mean_loss(self.products(point.weights) + point.intercept)

    def classifies_perfectly(self, scores: Floats) -> bool:
        """Return True if the loss has classes and the scores put every row in the correct one."""
        return self.loss.binary and bool(((2 * self.y - 1) * scores > 0).all())

    @cached_property
    def row_access(self) -> RowAccess:
        """Return the design, for a solver that has checked that it supports row access."""
        assert isinstance(self.design, RowAccess)
        return self.design

    @cached_property
    def row_index(self) -> RowIndex:
        return RowIndex.of(self.row_access, self.y)

    @cached_property
    def null_scores(self) -> Floats:
        """Return the scores of the null model, which has only an intercept."""
        zeros = self.products(np.zeros(self.n_weights))
        return zeros + self.best_intercept(zeros)

    @cached_property
    def null_curvature(self) -> Curvature:
        return self._curvature(self.null_scores)

    @cached_property
    def varying(self) -> Bools:
        """Return a mask of the columns that are not constant. The others keep the weight 0."""
        return self.null_curvature.diagonal > 0

    @cached_property
    def null_gradient(self) -> Floats:
        return self.gradient(self.null_scores)

    def gradient(self, scores: Floats) -> Floats:
        slopes = self.loss.slope(self.y, scores)
        return self.design.rmatvec(self.scale_by_share(slopes)) * self.varying

    def curvature(self, scores: Floats) -> Curvature:
        if self.loss.quadratic or (scores == scores[0]).all():
            return self.null_curvature
        return self._curvature(scores)

    def _curvature(self, scores: Floats) -> Curvature:
        return curvature_of(self.design, self.scale_by_share(self.loss.curvature(scores)))


@dataclass(frozen=True)
class Problem:
    data: Data
    penalty_name: str = "ridge"
    lambda_: float = 0.0
    l1_ratio: float | None = None  # of the elastic net

    @cached_property
    def penalty(self) -> Penalty:
        """Return the penalty. With lambda 0 all are equivalent, and ridge is the simplest."""
        return penalty_of(self.penalty_name if self.lambda_ else "ridge", self.l1_ratio)

    def at(
        self, weights: Floats, products: Floats | None = None, guess: Intercept = 0.0
    ) -> "Iterate":
        """Return the point with these weights and their best intercept. Pass X w, if known."""
        is_exact = products is None
        if products is None:
            products = self.data.products(weights)
        return Iterate(self, weights, products, self.data.best_intercept(products, guess), is_exact)

    def step_from_zero(self) -> "Iterate":
        """Take a steepest-descent step from w = 0, where `l2norm` is not differentiable."""
        direction = -self.at(np.zeros(self.data.n_weights)).subgradient
        products, hessian_product = self.data.null_curvature.multiply(direction)
        step = float(direction @ direction / (direction @ hessian_product))
        return self.at(step * direction, step * products)


@dataclass(frozen=True)
class Iterate:
    """A point in a solver's search: weights, and values that are derived from them on demand."""

    problem: Problem
    weights: Floats
    products: Floats
    intercept: Intercept
    has_exact_products: bool  # False if they were updated step by step, with rounding errors

    @property
    def scores(self) -> Floats:
        return self.products + self.intercept

    @cached_property
    def loss(self) -> float:
        return self.problem.data.mean_loss(self.scores)

    @cached_property
    def objective(self) -> float:
        return self.loss + self.problem.lambda_ * self.problem.penalty.value(self.weights)

    @cached_property
    def gradient(self) -> Floats:
        """Return the gradient of the loss, without the penalty."""
        data = self.problem.data
        return data.gradient(self.scores) if self.weights.any() else data.null_gradient

    @cached_property
    def subgradient(self) -> Floats:
        """Return the objective's subgradient of least norm, which is 0 only at an optimum."""
        return self.problem.penalty.subgradient(self.weights, self.gradient, self.problem.lambda_)

    @property
    def optimality(self) -> float:
        """Return ‖subgradient‖ / ‖the loss's gradient at w = 0‖, where 0/0 counts as 0."""
        data = self.problem.data
        null_norm = norm(data.null_gradient)
        rounding = 1e-13 * np.sqrt(data.null_curvature.diagonal.sum() * np.mean(data.y**2))
        return norm(self.subgradient) / null_norm if null_norm > rounding else 0.0

    def interpolate(self, other: "Iterate", fraction: float) -> "Iterate":
        """Return the point at this fraction of the way to `other`, with no pass over the matrix."""
        weights = self.weights + fraction * (other.weights - self.weights)
        products = self.products + fraction * (other.products - self.products)
        return self.problem.at(weights, products, self.intercept)
