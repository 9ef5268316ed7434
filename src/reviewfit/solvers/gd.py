"""`gd`: full-batch proximal gradient descent with Nesterov's momentum (FISTA).

Each column's step is scaled by the inverse of its curvature, unless `precondition` is off. The
step size is found by backtracking, and momentum is dropped whenever the objective would rise.
"""

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Iterate


def minimise(point: Iterate, monitor: Monitor) -> Iterate:
    data = point.problem.data
    diagonal = data.null_curvature.diagonal
    curvature = diagonal if monitor.settings.precondition else diagonal.max(initial=0)
    metric = np.where(data.varying, curvature, np.inf)
    lookahead, momentum, step_size = point, 1.0, 1.0
    # The stopping test uses `lookahead`, whose gradient the next step needs anyway.
    while not monitor.exhausted:
        if monitor.should_record:
            monitor.record(point)
        if lookahead.optimality < monitor.settings.tolerance:
            return lookahead
        trial, step_size = _proximal_step(lookahead, metric, 1.1 * step_size)
        monitor.iterations += 1
        if not np.isfinite(trial.objective):
            return trial
        if trial.objective > point.objective and lookahead is not point:
            lookahead, momentum = point, 1.0
            continue
        previous, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        lookahead = point.interpolate(trial, 1 + (previous - 1) / momentum)
        point = trial
    return point


def _proximal_step(point: Iterate, metric: Floats, size: float) -> tuple[Iterate, float]:
    """Take a proximal step, halving its size until the loss is under its quadratic bound."""
    problem, finite = point.problem, np.where(np.isfinite(metric), metric, 0.0)
    for _ in range(100):
        steps = size / metric
        moved = point.weights - steps * point.gradient
        weights = problem.penalty.prox(moved, steps, problem.lambda_)
        trial, change = problem.at(weights, guess=point.intercept), weights - point.weights
        bound = point.loss + point.gradient @ change + change**2 @ finite / (2 * size)
        if trial.loss <= bound + 1e-14 * point.loss:
            break
        size /= 2
    return trial, size
