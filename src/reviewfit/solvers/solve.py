"""The table of solvers, and the one way to call them."""

from collections.abc import Callable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.solvers import exact, gd, sgd
from reviewfit.solvers.monitor import Monitor, Solution, SolverSpec
from reviewfit.solvers.objective import Data, Iterate, Problem

# Each name's function, and its default `max_iterations`.
SOLVERS: dict[str, tuple[Callable[[Iterate, Monitor], Iterate], int]] = {
    "exact": (exact.minimise, exact.MAX_ITERATIONS),
    "gd": (gd.minimise, gd.MAX_ITERATIONS),
    "sgd": (sgd.minimise, sgd.MAX_ITERATIONS),
}


def solve(
    problem: Problem,
    solver: str,
    settings: SolverSpec,
    validation: Data | None = None,
    start: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Solution:
    """Minimise the objective, from `start` or else from w = 0."""
    minimise, limit = SOLVERS[solver]
    monitor = Monitor(settings, settings.max_iterations or limit, validation, progress)
    with np.errstate(over="ignore", invalid="ignore"):  # a blow-up becomes the status `diverged`
        first = problem.at(np.zeros(problem.data.design.n_features))
        if start is not None and first.optimality >= settings.tolerance:
            first = problem.at(start)
        return monitor.finish(minimise(first, monitor))
