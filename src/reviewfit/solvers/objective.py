"""The objective that every solver minimises: mean loss + lambda x penalty.

The design, and every array with an entry for each row, may be `Sharded`.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.features.design import Design
from reviewfit.sharded import each, total
from reviewfit.solvers.losses import LOSSES, Intercept, Loss, RowWeights
from reviewfit.solvers.penalties import Penalty, norm, penalty_of


@dataclass(frozen=True)
class Curvature:
    """The loss's Hessian, intercept eliminated: Xᵀ diag(row_weights) X − total x means meansᵀ."""

    design: Design
    row_weights: Floats
    # The preconditioner's columns and their Hessian, by the limit on their number.
    blocks: dict[int, tuple[Ints, Floats]] = field(default_factory=dict, kw_only=True)

    @cached_property
    def total(self) -> float:
        return float(total(np.sum, self.row_weights))

    @cached_property
    def means(self) -> Floats:
        """Return the weighted mean of each column."""
        return transposed_product(self.design, self.row_weights) / self.total

    @cached_property
    def diagonal(self) -> Floats:
        """Return the diagonal, which is exactly 0 for a constant column."""
        squares = total(lambda x, h: x.column_squares(h), self.design, self.row_weights)
        diagonal = squares - self.total * self.means**2
        return np.where(diagonal > 1e-10 * squares, diagonal, 0.0)

    def multiply(self, vector: Floats) -> Floats:
        operands = self.design, vector, self.row_weights
        product: Floats = total(lambda x, v, h: x.gram_matvec(v, h), *operands)
        product -= self.total * (self.means @ vector) * self.means
        return product

    def submatrix(self, columns: Ints) -> Floats:
        gram = total(lambda x, c, h: x.gram(c, h), self.design, columns, self.row_weights)
        return np.asarray(gram - self.total * np.outer(self.means[columns], self.means[columns]))


def transposed_product(design: Design, values: Floats) -> Floats:
    return np.asarray(total(lambda x, r: x.rmatvec(r), design, values))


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

    @cached_property
    def n_samples(self) -> int:
        return total(len, self.y)

    @cached_property
    def n_features(self) -> int:
        return int(total(lambda x: x.n_features, self.design, combine=max))

    @property
    def n_weights(self) -> int:
        return self.n_features

    @cached_property
    def total_weight(self) -> float:
        weights = self.sample_weight
        return float(self.n_samples if weights is None else total(np.sum, weights))

    @cached_property
    def shares(self) -> Floats:
        """Return each row's share of the total weight."""

        def shares(y: Floats, weights: RowWeights, whole: float) -> Floats:
            return np.broadcast_to(1 / whole, y.shape) if weights is None else weights / whole

        return each(shares, self.y, self.sample_weight, self.total_weight or 1.0)

    def products(self, weights: Floats) -> Floats:
        """Return X w."""

        def multiply(design: Design, weights: Floats) -> Floats:
            shape = design.n_samples, *weights.shape[1:]
            return design.matvec(weights) if weights.any() else np.zeros(shape)

        return each(multiply, self.design, weights)

    def scores(self, weights: Floats, intercept: Intercept) -> Floats:
        return each(np.add, self.products(weights), intercept)

    def mean_loss(self, scores: Floats) -> float:
        value = self.loss.value
        return float(total(lambda y, s, w: np.sum(w * value(y, s)), self.y, scores, self.shares))

    def best_intercept(self, products: Floats, guess: Intercept = 0.0) -> Intercept:
        return self.loss.best_intercept(self.y, products, guess, self.sample_weight)

    def loss_at(self, point: "Iterate | Estimate") -> float:
        """Return the mean loss on these rows of a point that was fitted to other rows."""
        return self.mean_loss(self.scores(point.weights, point.intercept))

    def classifies_perfectly(self, scores: Floats) -> bool:
        """Return True if the loss has classes and the scores put every row in the correct one."""
        errors = total(lambda y, s: np.sum(~((2 * y - 1) * s > 0)), self.y, scores)
        return self.loss.binary and not errors

    @cached_property
    def null_intercept(self) -> Intercept:
        """Return the intercept of the null model, whose weights are all 0."""
        return self.best_intercept(self.products(np.zeros(self.n_weights)))

    @cached_property
    def null_curvature(self) -> Curvature:
        return self.curvature(self.scores(np.zeros(self.n_weights), self.null_intercept))

    @cached_property
    def varying(self) -> Bools:
        """Return a mask of the columns that are not constant. The others keep the weight 0."""
        return self.null_curvature.diagonal > 0

    @cached_property
    def null_gradient(self) -> Floats:
        return self.gradient(self.scores(np.zeros(self.n_weights), self.null_intercept))

    @cached_property
    def null_gradient_norm(self) -> float:
        """Return the norm of `null_gradient`, or 0 if it is only a rounding error."""
        mean_square = total(lambda y: y @ y, self.y) / self.n_samples
        rounding = 1e-13 * np.sqrt(self.null_curvature.diagonal.sum() * mean_square)
        return size if (size := norm(self.null_gradient)) > rounding else 0.0

    def gradient(self, scores: Floats) -> Floats:
        slope = self.loss.slope
        slopes = each(lambda y, s, w: (slope(y, s).T * w).T, self.y, scores, self.shares)
        return transposed_product(self.design, slopes).ravel() * self.varying

    def curvature(self, scores: Floats) -> Curvature:
        curvature = self.loss.curvature
        return Curvature(self.design, each(lambda s, w: w * curvature(s), scores, self.shares))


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

    def at(self, weights: Floats, guess: Intercept = 0.0) -> "Iterate":
        """Return the point with these weights and their best intercept."""
        products = self.data.products(weights)
        return Iterate(self, weights, products, self.data.best_intercept(products, guess))

    def step_from_zero(self) -> "Iterate":
        """Take a steepest-descent step from w = 0, where `l2norm` is not differentiable."""
        direction = -self.at(np.zeros(self.data.n_weights)).subgradient
        curvature = direction @ self.data.null_curvature.multiply(direction)
        return self.at(float(direction @ direction / curvature) * direction)


class Estimate(NamedTuple):
    """What a loss curve needs of a point, if a solver knows that without a pass over the rows."""

    weights: Floats
    intercept: Intercept
    loss: float
    objective: float


@dataclass(frozen=True)
class Iterate:
    """A point in a solver's search: weights, and values that are derived from them on demand."""

    problem: Problem
    weights: Floats
    products: Floats
    intercept: Intercept
    has_exact_products: bool = True  # False if they were interpolated, with rounding errors

    @property
    def scores(self) -> Floats:
        return each(np.add, self.products, self.intercept)

    @property
    def curvature(self) -> Curvature:
        data = self.problem.data
        is_null = data.loss.quadratic or not self.weights.any()
        return data.null_curvature if is_null else data.curvature(self.scores)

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
        null_norm = self.problem.data.null_gradient_norm
        return norm(self.subgradient) / null_norm if null_norm else 0.0

    def interpolate(self, other: "Iterate", fraction: float) -> "Iterate":
        """Return the point at this fraction of the way to `other`, with no pass over the matrix."""

        def between(start: Floats, end: Floats) -> Floats:
            return start + fraction * (end - start)

        products = each(between, self.products, other.products)
        intercept = self.problem.data.best_intercept(products, self.intercept)
        weights = between(self.weights, other.weights)
        return Iterate(self.problem, weights, products, intercept, has_exact_products=False)
