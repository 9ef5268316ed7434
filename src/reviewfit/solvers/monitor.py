"""One run of a solver: its settings, its curve, when it must stop, and how it ended."""

import math
from dataclasses import dataclass, field
from typing import Literal

from reviewfit.config.specs import SolverSpec
from reviewfit.progress import Progress, silent
from reviewfit.solvers.objective import Data, Iterate

_EVERY_ITERATION_UNTIL = 10  # later the curve is thinned, as validation costs a pass of its own
_PATIENCE = 10


Status = Literal["converged", "stopped_early", "max_iterations", "diverged"]


@dataclass(frozen=True)
class Curve:
    """The mean losses and the objective at some iterations."""

    iteration: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    objective: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)  # empty without validation rows

    @property
    def last_iteration(self) -> int:
        return self.iteration[-1] if self.iteration else -1


@dataclass(frozen=True)
class Solution:
    point: Iterate
    status: Status
    iterations: int
    curve: Curve


@dataclass
class Monitor:
    """A solver adds to `iterations`, and loops while `should_continue(point)`."""

    settings: SolverSpec
    limit: int
    validation: Data | None = None
    progress: Progress = silent
    iterations: int = 0
    curve: Curve = field(default_factory=Curve)
    _best: tuple[float, int, Iterate] | None = None

    @property
    def should_record(self) -> bool:
        """Whether this iteration belongs on the curve."""
        last = self.curve.last_iteration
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
        self.curve.iteration.append(self.iterations)
        self.curve.training.append(point.loss)
        self.curve.objective.append(point.objective)
        if self.validation:
            loss = self.validation.loss_at(point)
            self.curve.validation.append(loss)
            if self.settings.early_stopping and (self._best is None or loss < self._best[0]):
                self._best = loss, self.iterations, point
        self.progress(f"iteration {self.iterations}, objective {point.objective:.6g}")

    def finish(self, point: Iterate) -> Solution:
        """The status of the solver's last point, computed from its weights alone."""
        if not point.afresh:
            point = point.problem.at(point.weights, guess=point.intercept)
        if self.curve.last_iteration < self.iterations:
            self.record(point)
        if self._best and self._best[1] < self.iterations:
            return Solution(self._best[2], "stopped_early", self._best[1], self.curve)
        status: Status
        if not math.isfinite(point.objective):
            status = "diverged"
        elif point.optimality >= self.settings.tolerance:
            status = "max_iterations"
        else:
            status = "diverged" if separates(point) else "converged"
        return Solution(point, status, self.iterations, self.curve)


def separates(point: Iterate) -> bool:
    """An unpenalised fit of classes that gets every row right has no optimum, and diverges."""
    return not point.problem.lambda_ and point.problem.data.all_right(point.scores)
