"""Track one run of a solver: its loss curve, when it must stop, and how it ended."""

import math
from dataclasses import dataclass, field
from typing import Literal

from reviewfit.config.specs import SolverSpec
from reviewfit.progress import Progress, silent
from reviewfit.solvers.objective import Data, Estimate, Iterate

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
    """The state of a run. A solver adds to `iterations`, and loops while `should_continue`."""

    settings: SolverSpec
    limit: int
    validation: Data | None = None
    progress: Progress = silent
    iterations: int = 0
    curve: Curve = field(default_factory=Curve)
    # For early stopping: the point with the lowest validation loss so far.
    _best: Iterate | Estimate | None = None
    _best_iteration: int = 0
    _best_loss: float = math.inf

    @property
    def should_record(self) -> bool:
        last = self.curve.last_iteration
        records_all = self.settings.early_stopping or self.iterations <= _EVERY_ITERATION_UNTIL
        return self.iterations > (last if records_all else 1.15 * last)

    @property
    def exhausted(self) -> bool:
        """Return True if no iterations remain, or the validation loss has long stopped falling."""
        stalled = self._best is not None and self.iterations > 2 * self._best_iteration + _PATIENCE
        return stalled or self.iterations >= self.limit

    def should_continue(self, point: Iterate) -> bool:
        """Record the point if that is due, and return True if the solver should go on."""
        if self.should_record:
            self.record(point)
        if self.exhausted or not math.isfinite(point.objective):
            return False
        return point.optimality >= self.settings.tolerance

    def record(self, point: Iterate | Estimate) -> None:
        self.curve.iteration.append(self.iterations)
        self.curve.training.append(point.loss)
        self.curve.objective.append(point.objective)
        if self.validation:
            loss = self.validation.loss_at(point)
            self.curve.validation.append(loss)
            if self.settings.early_stopping and (self._best is None or loss < self._best_loss):
                self._best, self._best_iteration, self._best_loss = point, self.iterations, loss
        self.progress(f"iteration {self.iterations}, objective {point.objective:.6g}")

    def finish(self, point: Iterate) -> Solution:
        """Return the solution, with a status that is computed from the weights alone."""
        if not point.has_exact_products:
            point = point.problem.at(point.weights, guess=point.intercept)
        if self.curve.last_iteration < self.iterations:
            self.record(point)
        if self._best and self._best_iteration < self.iterations:
            point = point.problem.at(self._best.weights, guess=self._best.intercept)
            return Solution(point, "stopped_early", self._best_iteration, self.curve)
        status: Status
        if not math.isfinite(point.objective):
            status = "diverged"
        elif point.optimality >= self.settings.tolerance:
            status = "max_iterations"
        else:
            status = "diverged" if is_separable(point) else "converged"
        return Solution(point, status, self.iterations, self.curve)


def is_separable(point: Iterate) -> bool:
    """Return True if an unpenalised fit classifies every row correctly, and so has no optimum."""
    return not point.problem.lambda_ and point.problem.data.classifies_perfectly(point.scores)
