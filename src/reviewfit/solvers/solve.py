"""The table of solvers, and the one way to call them."""

from collections.abc import Callable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.solvers import exact, gd, sgd
from reviewfit.solvers.objective import Data, Point, Problem
from reviewfit.solvers.run import Run, Settings, Solution

# Each name's function, and its default `max_iterations`.
SOLVERS: dict[str, tuple[Callable[[Point, Run], Point], int]] = {
    "exact": (exact.minimise, exact.MAX_ITERATIONS),
    "gd": (gd.minimise, gd.MAX_ITERATIONS),
    "sgd": (sgd.minimise, sgd.MAX_ITERATIONS),
}


def solve(
    problem: Problem,
    solver: str,
    settings: Settings,
    validation: Data | None = None,
    start: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Solution:
    """Minimise the objective, from `start` or else from w = 0."""
    minimise, limit = SOLVERS[solver]
    run = Run(settings, settings.max_iterations or limit, validation, progress)
    with np.errstate(over="ignore", invalid="ignore"):  # a blow-up becomes the status `diverged`
        first = problem.at(np.zeros(problem.data.design.width))
        if start is not None and first.optimality >= settings.tolerance:
            first = problem.at(start)
        return run.finish(minimise(first, run))
