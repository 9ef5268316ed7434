"""`exact`: Newton's method, each step by preconditioned conjugate gradients, matrix-free.

An iteration is one product with the Hessian. Least squares and ridge regression need a single
Newton step. With a sparse penalty, a step stays in one orthant, where the objective is smooth.
"""

from collections.abc import Iterator

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Curvature, Estimate, Iterate
from reviewfit.solvers.penalties import norm
from reviewfit.solvers.preconditioner import Inverse, preconditioner

_MAX_CONJUGATE_STEPS = 50  # in one Newton step, unless the objective is quadratic
_STALE_CHANGE = 0.25  # the preconditioner is rebuilt after the curvature has changed by this share
_FEW_FEATURES = 256  # for so few, rebuilding it costs less than the iterations that it saves


def minimise(point: Iterate, monitor: Monitor) -> Iterate:
    problem = point.problem
    basis = inverse = None  # `basis` is the curvature that the preconditioner was built from
    # Without a penalty the Hessian may be nearly singular, so a small change in it matters.
    always_rebuilds = problem.data.n_features <= _FEW_FEATURES or not problem.lambda_
    damping = 1e-2 if problem.penalty.sparse else 0.0
    while monitor.should_continue(point):
        if problem.penalty.nonsmooth_at_origin and not point.weights.any():
            point = problem.step_from_zero()
            monitor.iterations += 1
            continue
        curvature = point.curvature
        if not basis or always_rebuilds or abs(curvature.total / basis.total - 1) > _STALE_CHANGE:
            basis, inverse = curvature, None
        free = _free_columns(point) & (basis.diagonal > 0)
        penalty = problem.penalty.curvature(point.weights, problem.lambda_)
        damped = penalty + damping * basis.diagonal
        if inverse is None or not problem.penalty.quadratic:
            inverse = preconditioner(basis, problem)(damped, free)
        steps = _conjugate_steps(point, curvature, damped, free, inverse)
        point, fraction = _line_search(point, _newton_step(point, steps, monitor))
        if problem.penalty.sparse:  # Levenberg-Marquardt: damp less after a full step, else more
            damping = max(damping / 4, 1e-12) if fraction == 1 else min(damping * 4 / fraction, 1e3)
        elif fraction == 0:
            break
    return point


def _free_columns(point: Iterate) -> Bools:
    """Return the weights that may move.

    With a sparse penalty, those are the non-zero ones, and as many of the steepest others.
    """
    if not point.problem.penalty.sparse:
        return point.problem.data.varying
    support = point.weights != 0
    slopes = np.where(support, 0.0, np.abs(point.subgradient))
    n_new = max(int(support.sum()), 64)
    cutoff = np.partition(slopes, -n_new)[-n_new] if slopes.size > n_new else 0.0
    return np.asarray(support | ((slopes > 0) & (slopes >= cutoff)))


def _conjugate_steps(
    point: Iterate, curvature: Curvature, penalty: Floats, free: Bools, inverse: Inverse
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the change in the weights and the residual after each conjugate gradient step.

    The letters are the textbook's: residual r, z = M⁻¹ r, direction p, q = H p and rho = r · z.
    H is the loss's Hessian plus diag(penalty).
    """
    change, r = np.zeros(free.size), -point.subgradient * free
    p = inverse(r)
    rho = r @ p
    while rho > 0:
        q = curvature.multiply(p)
        q += penalty * p
        if point.problem.penalty.nonsmooth_at_origin:  # a norm has no curvature along w
            along = point.weights @ p / (point.weights @ point.weights)
            q -= along * penalty * point.weights
        q *= free
        if (pq := p @ q) <= 0:
            return
        alpha = rho / pq
        change += alpha * p
        r -= alpha * q
        yield change, r
        z = inverse(r)
        rho, previous_rho = r @ z, rho
        p *= rho / previous_rho
        p += z


def _newton_step(
    point: Iterate, steps: Iterator[tuple[Floats, Floats]], monitor: Monitor
) -> Iterate:
    """Solve the Newton system: fully for a quadratic objective, else roughly (truncated Newton)."""
    problem = point.problem
    is_quadratic = problem.data.loss.quadratic and problem.penalty.quadratic
    needed = 0.9 * monitor.settings.tolerance / point.optimality
    reduction = needed if is_quadratic else max(needed / 2, min(0.1, np.sqrt(point.optimality)))
    goal, first_iteration = reduction * norm(point.subgradient), monitor.iterations
    change: Floats = np.zeros(point.weights.size)
    for change, residual in steps:
        monitor.iterations += 1
        if norm(residual) <= goal or monitor.exhausted:
            break
        if not is_quadratic and monitor.iterations - first_iteration >= _MAX_CONJUGATE_STEPS:
            break
        if is_quadratic and monitor.should_record:
            monitor.record(_estimate(point, change, residual))
    monitor.iterations = max(monitor.iterations, first_iteration + 1)
    return problem.at(point.weights + change, guess=point.intercept)


def _estimate(start: Iterate, change: Floats, residual: Floats) -> Estimate:
    """Return a point of a quadratic objective, whose gradient there is minus the residual."""
    weights = start.weights + change
    objective = start.objective + float(start.subgradient @ change - residual @ change) / 2
    loss = max(objective - start.problem.lambda_ * float(weights @ weights), 0.0)
    return Estimate(weights, start.intercept - start.curvature.means @ change, loss, objective)


def _line_search(point: Iterate, target: Iterate) -> tuple[Iterate, float]:
    """Halve the step until Armijo's condition holds. Return the point and the fraction taken."""
    problem = point.problem
    orthant = np.sign(np.where(point.weights != 0, point.weights, -point.subgradient))
    for halvings in range(40):
        fraction = 0.5**halvings
        trial = point.interpolate(target, fraction) if halvings else target
        if problem.penalty.sparse and (crossed := trial.weights * orthant < 0).any():
            trial = problem.at(np.where(crossed, 0.0, trial.weights), guess=point.intercept)
        predicted = min(float(point.subgradient @ (trial.weights - point.weights)), 0.0)
        if trial.objective <= point.objective * (1 + 1e-14) + 1e-4 * predicted:
            return trial, fraction
    return point, 0.5**40 if problem.penalty.sparse else 0.0
