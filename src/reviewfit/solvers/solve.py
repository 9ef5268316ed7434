"""The table of solvers, and the function that runs them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import SolverSpec
from reviewfit.errors import UserError
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.progress import Progress, silent
from reviewfit.solvers import exact, gd, sgd
from reviewfit.solvers.monitor import Monitor, Solution
from reviewfit.solvers.objective import Data, Iterate, Problem

# Pairs of a loss and a penalty.
_PENALTIES = ("ridge", "l2norm", "l1", "elasticnet")
_ONE_SCORE = frozenset(product(("squared", "logistic"), _PENALTIES))
_SOFTMAX = frozenset(product(("multinomial",), _PENALTIES))


@dataclass(frozen=True)
class Solver:
    minimise: Callable[[Iterate, Monitor], Iterate]
    max_iterations: int  # the default
    # The pairs that it is tested for. A new loss or penalty is refused until it is listed.
    pairs: frozenset[tuple[str, str]] = _ONE_SCORE
    needs_row_access: bool = False

    def unsupported_part(self, problem: Problem) -> str | None:
        """Return what the solver cannot fit in this problem, or None if it can fit all of it."""
        loss, penalty = problem.data.loss_name, problem.penalty_name
        if (loss, penalty) not in self.pairs:
            return f"`loss: {loss}` with `penalty: {penalty}`"
        if self.needs_row_access and not isinstance(problem.data.design, SparseDesign):
            return "these features, as it needs term counts that it can read one review at a time"
        return None


SOLVERS = {
    "exact": Solver(exact.minimise, max_iterations=5000, pairs=_ONE_SCORE | _SOFTMAX),
    "gd": Solver(gd.minimise, max_iterations=1000, pairs=_ONE_SCORE | _SOFTMAX),
    "sgd": Solver(sgd.minimise, max_iterations=100, needs_row_access=True),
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
    if unsupported := solver.unsupported_part(problem):
        alternatives = [other for other in SOLVERS if not SOLVERS[other].unsupported_part(problem)]
        advice = f"Use `{alternatives[0]}`." if alternatives else "No solver can."
        raise UserError(f"`solver: {name}` cannot fit {unsupported}. {advice}")
    limit = settings.max_iterations or solver.max_iterations
    monitor = Monitor(settings, limit, validation, progress)
    with np.errstate(over="ignore", invalid="ignore"):  # an overflow becomes the status `diverged`
        first = problem.at(np.zeros(problem.data.n_weights))
        if start is not None and first.optimality >= settings.tolerance:
            first = problem.at(start)
        return monitor.finish(solver.minimise(first, monitor))
