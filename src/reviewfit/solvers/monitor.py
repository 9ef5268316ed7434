"""One run of a solver: its settings, its curve, when it must stop, and how it ended."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from reviewfit.solvers.objective import Data, Iterate

_EVERY_ITERATION_UNTIL = 10  # later the curve is thinned, as validation costs a pass of its own
_PATIENCE = 10


@dataclass(frozen=True)
class SolverSpec:
    tolerance: float = 1e-6
    max_iterations: int | None = None  # None leaves it to the solver
    early_stopping: bool = False
    precondition: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Solution:
    point: Iterate
    status: str
    iterations: int
    curve: dict[str, list[float]]  # iteration, training, objective, and perhaps validation


@dataclass
class Monitor:
    """A solver adds to `iterations`, and loops while `should_continue(point)`."""

    settings: SolverSpec
    limit: int
    validation: Data | None = None
    progress: Callable[[str], None] | None = None
    iterations: int = 0
    curve: dict[str, list[float]] = field(default_factory=dict)
    _best: tuple[float, int, Iterate] | None = None

    @property
    def should_record(self) -> bool:
        """Whether this iteration belongs on the curve."""
        last = self.curve.get("iteration", [-1])[-1]
        dense = self.settings.early_stopping or self.iterations <= _EVERY_ITERATION_UNTIL
        return self.iterations > (last if dense else 1.15 * last)

    @property
    def exhausted(self) -> bool:
        """The iterations are used up, or the validation loss has long stopped falling."""
        stale = self._best is not None and self.iterations > 2 * self._best[1] + _PATIENCE
        return stale or self.iterations >= self.limit

    def should_continue(self, point: Iterate) -> bool:
        """Record the point if it is due, and say whether to look for a better one."""
        if self.should_record:
            self.record(point)
        if self.exhausted or not math.isfinite(point.objective):
            return False
        return point.optimality >= self.settings.tolerance

    def record(self, point: Iterate) -> None:
        entry = {"iteration": self.iterations, "training": point.loss, "objective": point.objective}
        if self.validation:
            scores = self.validation.design.matvec(point.weights) + point.intercept
            loss = entry["validation"] = self.validation.loss.mean(self.validation.y, scores)
            if self.settings.early_stopping and (self._best is None or loss < self._best[0]):
                self._best = loss, self.iterations, point
        for name, value in entry.items():
            self.curve.setdefault(name, []).append(value)
        if self.progress:
            self.progress(f"iteration {self.iterations}, objective {point.objective:.6g}")

    def finish(self, point: Iterate) -> Solution:
        """Judge the solver's last point afresh: no status rests on a solver's own bookkeeping."""
        point = point.problem.at(point.weights, guess=point.intercept)
        if self.curve.get("iteration", [-1])[-1] < self.iterations:
            self.record(point)
        if self._best and self._best[1] < self.iterations:
            return Solution(self._best[2], "stopped_early", self._best[1], self.curve)
        if not math.isfinite(point.objective):
            status = "diverged"
        elif point.optimality >= self.settings.tolerance:
            status = "max_iterations"
        else:
            status = "diverged" if separates(point) else "converged"
        return Solution(point, status, self.iterations, self.curve)


def separates(point: Iterate) -> bool:
    """An unpenalised logistic fit that gets every row right is no optimum: twice it is better."""
    data = point.problem.data
    if point.problem.lambda_ or data.loss.quadratic:
        return False
    return bool(((2 * data.y - 1) * point.scores > 0).all())
