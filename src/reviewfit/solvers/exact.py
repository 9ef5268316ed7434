"""`exact`: Newton's method, each step by preconditioned conjugate gradients, matrix-free.

An iteration is one product with the Hessian. Least squares and ridge regression need a single
Newton step. For `l1` a step is taken within one orthant, where the objective is smooth.
"""

from collections.abc import Callable, Iterator

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Curvature, Iterate
from reviewfit.solvers.penalties import norm
from reviewfit.solvers.preconditioner import dense_block, preconditioner

MAX_ITERATIONS = 5000
_STEPS_BETWEEN_CHECKS = 50  # of a Newton step that is only a model of the objective


def minimise(point: Iterate, monitor: Monitor) -> Iterate:
    problem, data = point.problem, point.problem.data
    curvature = block = None
    damping = 1e-2 if problem.kind == "l1" else 0.0
    while monitor.should_continue(point):
        if problem.kind == "l2norm" and not point.weights.any():
            point = problem.leave_zero()
            monitor.iterations += 1
            continue
        if curvature is None or block is None or not data.loss.quadratic:
            curvature = data.curvature(point.scores)
            block = dense_block(data.design, curvature)
        free = _free_columns(point) & (curvature.diagonal > 0)
        extra = problem.penalty.stiffness(point.weights, problem.lambda_)
        extras = extra + damping * curvature.diagonal
        inverse = preconditioner(block, curvature.diagonal, extras, free)
        target = _newton_step(
            point, _conjugate_steps(point, curvature, extras, free, inverse), monitor
        )
        point, share = _line_search(point, target)
        if problem.kind == "l1":  # Levenberg-Marquardt: trust the model as far as it proves good
            damping = max(damping / 4, 1e-12) if share == 1 else min(damping * 4 / share, 1e3)
        elif share == 0:
            break
    return point


def _free_columns(point: Iterate) -> Bools:
    """The weights that may move. For `l1`, the support at most doubles, by the steepest columns."""
    if point.problem.kind != "l1":
        return point.problem.data.varying
    support = point.weights != 0
    pull = np.where(support, 0.0, np.abs(point.subgradient))
    room = max(int(support.sum()), 64)
    floor = np.partition(pull, -room)[-room] if pull.size > room else 0.0
    return np.asarray(support | ((pull > 0) & (pull >= floor)))


def _conjugate_steps(
    point: Iterate,
    curvature: Curvature,
    extra: Floats,
    free: Bools,
    inverse: Callable[[Floats], Floats],
) -> Iterator[tuple[Floats, Floats, float]]:
    """Ever better solutions of the Newton system: weights, their products, the residual's norm."""
    design = point.problem.data.design
    weights, products = point.weights.copy(), point.products.copy()
    residual = -point.subgradient * free
    direction = inverse(residual)
    fit = residual @ direction
    while fit > 0:
        moved, bent = design.gram_matvec(direction, curvature.rows)
        bent -= curvature.total * (curvature.means @ direction) * curvature.means
        bent += extra * direction
        if point.problem.kind == "l2norm":  # ‖w‖ does not bend along w
            along = point.weights @ direction / (point.weights @ point.weights)
            bent -= along * extra * point.weights
        bent *= free
        bend = direction @ bent
        if bend <= 0:
            return
        weights = weights + fit / bend * direction
        products = products + fit / bend * moved
        residual -= fit / bend * bent
        yield weights, products, norm(residual)
        solved = inverse(residual)
        fit, previous = residual @ solved, fit
        direction = solved + fit / previous * direction


def _newton_step(
    point: Iterate, steps: Iterator[tuple[Floats, Floats, float]], monitor: Monitor
) -> Iterate:
    """Follow the steps as far as the quadratic model deserves: to the end, if it is exact."""
    problem = point.problem
    exact_model = problem.data.loss.quadratic and problem.kind == "ridge"
    needed = 0.9 * monitor.settings.tolerance / point.optimality
    share = needed if exact_model else max(needed / 2, min(0.1, np.sqrt(point.optimality)))
    goal, started = share * norm(point.subgradient), monitor.iterations
    weights, products = point.weights, point.products
    for weights, products, residual in steps:
        monitor.iterations += 1
        if residual <= goal or monitor.exhausted:
            break
        if not exact_model and monitor.iterations - started >= _STEPS_BETWEEN_CHECKS:
            break
        if exact_model and monitor.should_record:
            monitor.record(problem.at(weights, products))
    monitor.iterations = max(monitor.iterations, started + 1)
    return problem.at(weights, products, point.intercept)


def _line_search(point: Iterate, target: Iterate) -> tuple[Iterate, float]:
    """Halve the step until the objective falls as Armijo's rule asks. Returns the share taken."""
    problem = point.problem
    orthant = np.sign(np.where(point.weights != 0, point.weights, -point.subgradient))
    for halvings in range(40):
        share = 0.5**halvings
        trial = point.toward(target, share) if halvings else target
        if problem.kind == "l1" and (crossed := trial.weights * orthant < 0).any():
            trial = problem.at(np.where(crossed, 0.0, trial.weights), guess=point.intercept)
        promised = min(float(point.subgradient @ (trial.weights - point.weights)), 0.0)
        if trial.objective <= point.objective * (1 + 1e-14) + 1e-4 * promised:
            return trial, share
    return point, 0.5**40 if problem.kind == "l1" else 0.0
