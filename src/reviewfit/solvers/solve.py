"""The table of solvers, and the one way to call them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import SolverSpec
from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent
from reviewfit.solvers import exact, gd, sgd
from reviewfit.solvers.monitor import Monitor, Solution
from reviewfit.solvers.objective import Data, Iterate, Problem

# Losses, each with a penalty.
_ONE_SCORE = frozenset(product(("squared", "logistic"), ("ridge", "l2norm", "l1")))
_SOFTMAX = frozenset(product(("multinomial",), ("ridge", "l2norm")))


@dataclass(frozen=True)
class Solver:
    minimise: Callable[[Iterate, Monitor], Iterate]
    max_iterations: int  # the default
    # What it has been written and tested for. A new loss or penalty is refused until it is listed.
    pairs: frozenset[tuple[str, str]] = _ONE_SCORE

    def can_solve(self, problem: Problem) -> bool:
        return (problem.data.loss_name, problem.penalty_name) in self.pairs


SOLVERS = {
    "exact": Solver(exact.minimise, exact.MAX_ITERATIONS, _ONE_SCORE | _SOFTMAX),
    "gd": Solver(gd.minimise, gd.MAX_ITERATIONS, _ONE_SCORE | _SOFTMAX),
    "sgd": Solver(sgd.minimise, sgd.MAX_ITERATIONS),
}


def solve(
    problem: Problem,
    name: str,
    settings: SolverSpec,
    validation: Data | None = None,
    start: Floats | None = None,
    progress: Progress = silent,
) -> Solution:
    """Minimise the objective with the named solver, from `start` or else from w = 0."""
    solver = SOLVERS[name]
    if not solver.can_solve(problem):
        able = [f"`{other}`" for other in SOLVERS if SOLVERS[other].can_solve(problem)]
        raise UserError(
            f"`solver: {name}` cannot fit `loss: {problem.data.loss_name}` with `penalty: "
            f"{problem.penalty_name}`. {f'Use {able[0]}.' if able else 'No solver can.'}"
        )
    limit = settings.max_iterations or solver.max_iterations
    monitor = Monitor(settings, limit, validation, progress)
    with np.errstate(over="ignore", invalid="ignore"):  # a blow-up becomes the status `diverged`
        first = problem.at(np.zeros(problem.data.n_weights))
        if start is not None and first.optimality >= settings.tolerance:
            first = problem.at(start)
        return monitor.finish(solver.minimise(first, monitor))
