"""Rough ridge fits for many lambdas, in one growing subspace of the weights.

The weights are a combination of a few orthonormal directions. Each direction's products with the
rows are kept, so finding the best combination for any lambda needs no pass over the matrix. A
step adds the preconditioned gradient as a new direction, as in Davidson's method for eigenvalues.
Directions that served one lambda serve the next too, so most lambdas need only one or two steps.
"""

from dataclasses import dataclass, field

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.sharded import each, total
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.penalties import norm
from reviewfit.solvers.preconditioner import preconditioner

_MOST_DIRECTIONS = 32  # a full subspace is replaced by its best point
_MIN_GAIN = 1e-3  # a fit ends with a step that lowers the objective by less than this fraction
_MAX_STEPS = 50  # for one lambda, and for one solution within the subspace
_ROWS_AT_ONCE = 1 << 13


def is_applicable(problem: Problem) -> bool:
    return problem.penalty_name == "ridge" and problem.data.loss_name in ("squared", "logistic")


@dataclass
class Subspace:
    data: Data
    directions: Floats  # room for the directions, as rows. Single precision halves the memory
    coordinates: Floats  # the intercept, and then the multiple of each direction
    products: list[Floats] = field(default_factory=list)  # X v for each direction v

    @classmethod
    def of(cls, data: Data) -> "Subspace":
        room = np.empty((_MOST_DIRECTIONS, data.n_weights), np.float32)
        return cls(data, room, np.array([data.null_intercept]))

    def fit(self, problem: Problem) -> Iterate:
        """Return a point that is close enough to the optimum to compare lambdas."""
        data, invert = self.data, preconditioner(self.data.null_curvature, problem)
        inverse = invert(np.full(data.n_weights, 2 * problem.lambda_), data.varying)
        objective, point = self._solve(problem)
        for _ in range(_MAX_STEPS):
            direction = inverse(point.subgradient)
            if len(self.products) == _MOST_DIRECTIONS:
                self.products, self.coordinates = [], self.coordinates[:1]
                self._add(point.weights, norm(point.weights))
            if not self._add(direction):
                break
            previous, (objective, point) = objective, self._solve(problem)
            if not previous - objective > _MIN_GAIN * objective:
                break
        return point

    def _add(self, vector: Floats, coordinate: float = 0.0) -> bool:
        """Add the part of a vector that is outside the subspace. Return False if there is none."""
        basis = self.directions[: len(self.products)]
        direction = (vector / (norm(vector) or 1)).astype(np.float32)
        for _ in range(2):  # rounding errors matter only if most of the vector was removed
            direction -= (basis @ direction) @ basis
            if not (size := norm(direction)) > 1e-4:
                return False
            direction /= size
            if size > 0.1:
                break
        self.directions[len(basis)] = direction
        products = self.data.products(direction.astype(float))
        self.products.append(each(lambda values: values.astype(np.float32), products))
        self.coordinates = np.append(self.coordinates, coordinate)
        return True

    def _solve(self, problem: Problem) -> tuple[float, Iterate]:
        """Return the lowest objective in the subspace and its point, by Newton's method."""
        data, coordinates, lowest, step = self.data, self.coordinates, np.inf, 0 * self.coordinates
        ridge = np.r_[0, np.full(len(self.products), 2 * problem.lambda_)]
        for _ in range(_MAX_STEPS):
            loss, gradient, hessian = total(
                _derivatives, data.loss_name, data.y, data.shares, coordinates, *self.products
            )
            if not (objective := loss + ridge @ coordinates**2 / 2) <= lowest:
                coordinates = coordinates + (step := step / 2)  # the last step was too long
                continue
            gradient, hessian = gradient + ridge * coordinates, hessian + np.diag(ridge)
            lowest, step = objective, np.linalg.solve(hessian, gradient)
            coordinates, gain = coordinates - step, float(gradient @ step) / 2
            if data.loss.quadratic or gain <= _MIN_GAIN * objective:
                lowest -= gain
                break
        self.coordinates = coordinates
        weights = coordinates[1:].astype(np.float32) @ self.directions[: len(self.products)]
        products = each(_combine, data.y, coordinates[1:], *self.products)
        return lowest, Iterate(problem, weights.astype(float), products, float(coordinates[0]))


def _combine(y: Floats, multiples: Floats, *products: Floats) -> Floats:
    return sum(map(np.multiply, multiples, products), np.zeros(y.size))


def _derivatives(
    loss_name: str, y: Floats, shares: Floats, coordinates: Floats, *products: Floats
) -> tuple[float, Floats, Floats]:
    """Return the mean loss, with its gradient and Hessian with respect to the coordinates."""
    loss, size = LOSSES[loss_name], coordinates.size
    value, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
    for rows in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, y.size, _ROWS_AT_ONCE)):
        basis = np.array([np.ones(y[rows].size), *(values[rows] for values in products)])
        scores = coordinates @ basis
        value += float(shares[rows] @ loss.value(y[rows], scores))
        gradient += basis @ (shares[rows] * loss.slope(y[rows], scores))
        basis *= np.sqrt(shares[rows] * loss.curvature(scores))
        hessian += basis @ basis.T
    return value, gradient, hessian
