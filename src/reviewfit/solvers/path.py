"""`lambda: tune`: search a warm-started path of lambdas for the best validation score.

Ridge fits along the path share one growing subspace, in which the weights are a combination of a
few orthonormal directions. Each direction's products with the rows are kept, so finding the best
combination for any lambda needs no pass over the matrix. A step adds the preconditioned gradient as
a new direction, as in Davidson's method for eigenvalues. Directions that served one lambda serve
the next too, so most lambdas need only one or two steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import SolverSpec
from reviewfit.sharded import each, total
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.penalties import norm, penalty_of
from reviewfit.solvers.preconditioner import preconditioner
from reviewfit.solvers.solve import solve

_MOST_DIRECTIONS = 32  # a full subspace is replaced by its best point
_LEAST_FALL = 1e-3  # a fit ends with a step that lowers the objective by less than this fraction
_MOST_ITERATIONS = 50  # for one lambda, and for one solution within the subspace
_ROWS_AT_ONCE = 1 << 13
_PER_DECADE = 4  # steps for each factor of 10 in lambda
_STRIDE = 2  # the search moves by half decades, then tries the best lambda's two neighbours
_PATIENCE = 3  # the search ends after this many strides without a gain
_MAX_STEPS = 8 * _PER_DECADE
_MIN_GAIN = 1e-5  # a smaller rise in the score does not extend the search
_ROUGH_TOLERANCE = 0.02  # a fit on the path ends at this fraction of its first subgradient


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
        for _ in range(_MOST_ITERATIONS):
            direction = inverse(point.subgradient)
            if len(self.products) == _MOST_DIRECTIONS:
                self.products, self.coordinates = [], self.coordinates[:1]
                self._add(point.weights, norm(point.weights))
            if not self._add(direction):
                break
            previous, (objective, point) = objective, self._solve(problem)
            if not previous - objective > _LEAST_FALL * objective:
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
        products = self.data.products(direction)
        self.products.append(each(lambda values: values.astype(np.float32), products))
        self.coordinates = np.append(self.coordinates, coordinate)
        return True

    def _solve(self, problem: Problem) -> tuple[float, Iterate]:
        """Return the lowest objective in the subspace and its point, by Newton's method."""
        data, coordinates, lowest, step = self.data, self.coordinates, np.inf, 0 * self.coordinates
        ridge = np.r_[0, np.full(len(self.products), 2 * problem.lambda_)]
        for _ in range(_MOST_ITERATIONS):
            loss, gradient, hessian = total(
                _derivatives, data.loss_name, data.y, data.shares, coordinates, *self.products
            )
            if not (objective := loss + ridge @ coordinates**2 / 2) <= lowest:
                coordinates = coordinates + (step := step / 2)  # the last step was too long
                continue
            gradient, hessian = gradient + ridge * coordinates, hessian + np.diag(ridge)
            lowest, step = objective, np.linalg.solve(hessian, gradient)
            coordinates, gain = coordinates - step, float(gradient @ step) / 2
            if data.loss.quadratic or gain <= _LEAST_FALL * objective:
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


@dataclass(frozen=True)
class RegularizationPath:
    lambdas: list[float]  # descending
    scores: list[float]
    nonzero: list[float]  # the number of weights that are not 0, as a mean over the folds
    best: float
    at_edge: bool  # the best lambda is at the limit of the search


def tune(
    problems: Sequence[Problem],
    solver: str,
    settings: SolverSpec,
    evaluate: Callable[..., tuple[float, float]],
    stop_drop: float | None = None,
) -> RegularizationPath:
    """Search for the lambda with the highest score.

    There is a problem for each fold. `evaluate` takes a fit of each, and returns a score and a
    tie-breaker. The search ends early at a score that is the fraction `stop_drop` below the best.
    """
    top = _path_start(problems[0])
    settings = replace(settings, early_stopping=False)
    scores: dict[int, tuple[float, float]] = {}
    nonzero: dict[int, float] = {}
    warm_starts: dict[int, list[Floats]] = {}  # at the best step and the latest step
    is_ridge, loss = problems[0].penalty_name == "ridge", problems[0].data.loss_name
    has_subspaces = solver == "exact" and is_ridge and loss in ("squared", "logistic")
    subspaces = [Subspace.of(problem.data) for problem in problems if has_subspaces]

    def lambda_(step: int) -> float:
        return float(10 ** ((top - step) / _PER_DECADE))

    def best() -> int:
        return max(sorted(scores), key=scores.__getitem__)

    def fit_folds(step: int) -> list[Iterate]:
        at_step = [replace(problem, lambda_=lambda_(step)) for problem in problems]
        if subspaces:
            return list(map(Subspace.fit, subspaces, at_step))
        nearest = min(warm_starts, key=lambda other: abs(other - step), default=step)
        starts: Sequence[Floats | None] = warm_starts.get(nearest) or [None] * len(problems)
        pairs = zip(at_step, starts, strict=True)
        return [_fit_roughly(problem, solver, settings, start) for problem, start in pairs]

    def try_step(step: int) -> None:
        points = fit_folds(step)
        is_finite = all(np.isfinite(point.objective) for point in points)
        scores[step] = evaluate(*points) if is_finite else (-np.inf, -np.inf)
        nonzero[step] = float(np.mean([np.count_nonzero(point.weights) for point in points]))
        warm_starts[step] = [point.weights for point in points]
        for other in warm_starts.keys() - {step, best()}:
            del warm_starts[other]

    def search(stride: int) -> None:
        step, idle = 0, 0
        # Downward, the search spans three decades at least: a path often starts on a plateau.
        while abs(step) < _MAX_STEPS and (idle < _PATIENCE or 0 < step < 3 * _PER_DECADE):
            step, best_score = step + stride, scores[best()]
            try_step(step)
            gain = scores[step][0] - best_score[0] or scores[step][1] - best_score[1]
            idle = 0 if gain > _MIN_GAIN else idle + 1
            if stop_drop and best_score[0] - scores[step][0] > stop_drop * abs(best_score[0]):
                idle = _PATIENCE

    try_step(0)
    search(_STRIDE)
    if best() == 0:
        search(-_STRIDE)
    for step in (best() - 1, best() + 1):
        if min(scores) < step < max(scores):
            try_step(step)
    steps = sorted(scores)
    lambdas, path_scores = [lambda_(step) for step in steps], [scores[step][0] for step in steps]
    counts, at_edge = [nonzero[step] for step in steps], abs(best()) == _MAX_STEPS
    return RegularizationPath(lambdas, path_scores, counts, lambda_(best()), at_edge)


def _fit_roughly(problem: Problem, solver: str, spec: SolverSpec, start: Floats | None) -> Iterate:
    distance = 0.1 if start is None else problem.at(start).optimality
    tolerance = max(spec.tolerance, _ROUGH_TOLERANCE * min(distance, 0.1))
    return solve(problem, solver, replace(spec, tolerance=tolerance), start=start).point


def _path_start(problem: Problem) -> int:
    """Return the path's start, in steps: near the lambda that shrinks the weights to 0."""
    data, penalty = problem.data, penalty_of(problem.penalty_name, problem.l1_ratio)
    gradient, diagonal = data.null_gradient, data.null_curvature.diagonal
    if penalty.dual_norm is None:
        size = float(diagonal.sum()) / np.sqrt(min(diagonal.size, data.n_samples))
    else:
        size = 0.5 * penalty.dual_norm(gradient)
    return int(np.floor(_PER_DECADE * np.log10(size))) if size > 0 else 0
