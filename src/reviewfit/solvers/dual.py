"""Dual coordinate descent (Hsieh et al. 2008), for ridge with the squared or the logistic loss.

At the optimum, w = −Xᵀ slopes / (2 n lambda), where a row's slope is the derivative of its loss
with respect to its score. The method stores a slope for each row. A visit to a row sets its slope
to match the score that the row has after the resulting change in w. The intercept is an extra
column, whose penalty is recentred after each epoch and so vanishes at the optimum.

A row's damping is the factor by which a visit changes its slope less than its score first implies.
An epoch's residual is the norm of what the visits fell short by, relative to the slopes' norm.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.config.specs import SolverSpec
from reviewfit.features.design import RowAccess
from reviewfit.features.row_access import SIZE, prefetch_row, read_row
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Iterate, Problem
from reviewfit.solvers.penalties import norm
from reviewfit.solvers.preconditioner import largest_block

_INTERCEPT_SHARE = 0.05  # the intercept column's square, relative to the mean squared row norm
_SLOWEST_RATE = 0.72  # conjugate gradients reduce the residual by about this factor in an epoch
# A rough fit must reach the first residual, or the second after this many epochs.
_ROUGH_RESIDUAL, _LATE_RESIDUAL, _ROUGH_EPOCHS = 0.05, 0.15, 8
_MANY_ROWS = 7000  # with fewer, the last visits affect the weights more, and epochs cost little
# With more rows than terms, conjugate gradients are faster if the damping is high. They are also
# faster for a quadratic loss whose weights fit in the cache: a pass then costs a third of an epoch.
_MAX_DAMPING, _CACHED_WEIGHTS = 1.5, 250_000
_MAX_VISITS = 12  # of a row, in one epoch
# The columns of `DualDescent.rows`, which are side by side so that a visit reads one cache line.
_SLOPE, _TARGET, _ROW_SCALE, _SQUARE = range(4)
_1, _2, _3, _4 = map(np.uint64, (1, 2, 3, 4))  # unsigned, to be added to indices


def is_applicable(problem: Problem, settings: SolverSpec) -> bool:
    """Return True if dual descent can start this fit.

    Early stopping compares iterations with each other, so it uses Newton's method throughout.
    """
    data = problem.data
    return (
        data.loss_name in ("squared", "logistic")
        and data.n_weights > largest_block(problem)  # else Newton's method has the whole Hessian
        and isinstance(data.design, RowAccess)
        and data.design.shift is None
        and data.sample_weight is None
        and problem.penalty_name == "ridge"
        and problem.lambda_ > 0
        and not settings.early_stopping
    )


@dataclass
class DualDescent:
    problem: Problem
    intercept: float
    rows: Floats  # in the order of the data's `row_index`
    terms: Floats  # two columns: each weight times its column's scale, and that scale squared
    epochs: int = 0

    @classmethod
    def start(cls, problem: Problem) -> Self:
        """Return the state at w = 0."""
        data, design, index = problem.data, problem.data.row_access, problem.data.row_index
        slopes, row_scale = np.zeros(data.y.size), design.row_scale[index.rows]
        rows = np.column_stack([slopes, data.y[index.rows], row_scale, index.squared_norms])
        terms = np.column_stack([np.zeros(data.n_weights), design.column_scale**2])
        return cls(problem, float(data.null_scores[0]), rows, terms)

    def warm_start(self, problem: Problem) -> Self:
        """Return a start for another lambda, splitting the change between weights and slopes."""
        factor = np.sqrt(problem.lambda_ / self.problem.lambda_)
        descent = replace(self, problem=problem, rows=self.rows.copy(), terms=self.terms.copy())
        descent.rows[:, _SLOPE] *= factor
        descent.terms[:, 0] /= factor
        return descent

    @property
    def point(self) -> Iterate:
        data = self.problem.data
        weights = np.zeros(data.n_weights)
        np.divide(self.terms[:, 0], data.row_access.column_scale, out=weights, where=data.varying)
        return self.problem.at(weights, guess=self.intercept)

    @property
    def _weight_step(self) -> float:
        return 1 / (2 * self.problem.data.y.size * self.problem.lambda_)

    @cached_property
    def _damping(self) -> Floats:
        data = self.problem.data
        return 1 + self._weight_step * self.rows[:, _SQUARE] * data.loss.curvature(data.null_scores)

    @property
    def mean_damping(self) -> float:
        sizes = self.problem.data.row_index.locations[:, SIZE]
        return float(np.average(self._damping, weights=1 + sizes))

    @cached_property
    def _visits(self) -> Ints:
        """Return an epoch's rows. Highly damped rows converge slowly, and so are repeated.

        Under `tf: length` those are the shortest reviews, whose visits cost the least.
        """
        repeats = np.clip(np.rint(self._damping / self.mean_damping), 1, _MAX_VISITS)
        return np.repeat(np.arange(repeats.size), repeats.astype(int))

    def run_epoch(self) -> float:
        """Visit every row, and return the residual."""
        data, weight_step = self.problem.data, self._weight_step
        intercept_step = weight_step * _INTERCEPT_SHARE * float(self.rows[:, _SQUARE].mean())
        self.intercept -= intercept_step * float(self.rows[:, _SLOPE].sum())
        order = np.random.default_rng(self.epochs).permutation(self._visits)
        tables = data.row_index.locations, data.row_access.tf, self.rows, self.terms.ravel()
        self.intercept, squared_residual = _visit(
            *tables, order, self.intercept, intercept_step, weight_step, data.loss.binary
        )
        self.epochs += 1
        return float(np.sqrt(squared_residual)) / (norm(self.rows[:, _SLOPE]) or 1.0)

    def converge_roughly(self) -> bool:
        """Run a few epochs. Return True if the fit is then accurate enough to compare lambdas."""
        strictness = max(1.0, _MANY_ROWS / len(self.rows))
        budget = _ROUGH_EPOCHS + round(4 * np.log2(strictness))
        return any(
            strictness * self.run_epoch() < (_ROUGH_RESIDUAL if epoch < budget else _LATE_RESIDUAL)
            for epoch in range(1, budget * 3 // 2 + 1)
        )


def descend(best: Iterate, monitor: Monitor) -> Iterate:
    """Run epochs from w = 0 for as long as they converge quickly, and return the best point.

    Evaluating a point costs as much as an epoch. It is therefore done only at powers of two, for
    the curve, and when the fall in the residual suggests that the tolerance has been reached.
    """
    data, tolerance = best.problem.data, monitor.settings.tolerance
    is_tall = data.y.size > data.n_weights
    if is_tall and data.loss.quadratic and data.n_weights < _CACHED_WEIGHTS:
        return best
    descent = DualDescent.start(best.problem)
    if is_tall and descent.mean_damping > _MAX_DAMPING:
        return best
    residuals, goal, running = [np.inf, np.inf], 0.0, monitor.should_continue(best)
    while running:
        residuals.append(descent.run_epoch())
        monitor.iterations += 1
        running = residuals[-1] < _SLOWEST_RATE**2 * residuals[-3] and not monitor.exhausted
        if residuals[-1] < goal or not running or descent.epochs.bit_count() == 1:
            point = descent.point
            best = point if point.objective <= best.objective * (1 + 1e-14) else best
            if descent.epochs < 4 and running:
                monitor.record(best)
            elif running := monitor.should_continue(best) and running:
                goal = 0.7 * residuals[-1] * tolerance / point.optimality
    return best


@kernel
def _visit(
    locations: Ints,
    tf: Floats,
    rows: Floats,
    terms: Floats,
    order: Ints,
    intercept: float,
    intercept_step: float,
    weight_step: float,
    logistic: bool,
) -> tuple[float, float]:
    """Update the rows in `order`, and return the intercept and the unscaled squared residual.

    Raising a slope by 1 lowers w by `weight_step` x the row, and the intercept by `intercept_step`.
    """
    squared_residual, values = 0.0, np.empty(locations[:, SIZE].max())
    for position, row in enumerate(order):
        upcoming = order[min(position + 6, order.size - 1)]
        prefetch(locations, 4 * upcoming)
        prefetch(rows, 4 * upcoming)
        prefetch_row(locations, order[min(position + 2, order.size - 1)])
        columns = read_row(locations, row, tf, values)
        score = rows[row, _ROW_SCALE] * _dot(columns, values, terms) + intercept
        slope, y = rows[row, _SLOPE], rows[row, _TARGET]
        score_step = weight_step * rows[row, _SQUARE] + intercept_step
        if logistic:
            undamped = 1 / (1 + np.exp(-score)) - y - slope
            change = _solve_sigmoid(score + score_step * (slope + y), score_step, score) - y - slope
        else:
            undamped = 2 * (score - y) - slope
            change = undamped / (1 + 2 * score_step)
        rows[row, _SLOPE] += change
        squared_residual += (undamped - change) ** 2
        intercept -= intercept_step * change
        step = weight_step * change * rows[row, _ROW_SCALE]
        for at in range(np.uint64(columns.size)):
            term = _2 * columns[at]
            terms[term] -= step * values[at] * terms[term + _1]
    return intercept, squared_residual


@inlined
def _dot(columns: Ints, values: Floats, terms: Floats) -> float:
    a = b = c = d = 0.0
    at, stop = np.uint64(0), np.uint64(columns.size)
    while at + _3 < stop:
        a += values[at] * terms[_2 * columns[at]]
        b += values[at + _1] * terms[_2 * columns[at + _1]]
        c += values[at + _2] * terms[_2 * columns[at + _2]]
        d += values[at + _3] * terms[_2 * columns[at + _3]]
        at += _4
    for rest in range(at, stop):
        a += values[rest] * terms[_2 * columns[rest]]
    return (a + b) + (c + d)


@kernel
def _solve_sigmoid(target: float, factor: float, score: float) -> float:
    """Return sigmoid(s), where s + factor x sigmoid(s) = target, by bracketed Newton steps."""
    low, high = target - factor, target
    score = min(max(score, low), high)
    for _ in range(100):
        p = 1 / (1 + np.exp(-score))
        excess = score + factor * p - target
        derivative = p * (1 - p)
        step = excess / (1 + factor * derivative)
        if abs(step) < 1e-4:
            break
        low, high = (low, score) if excess > 0 else (score, high)
        score = score - step if low < score - step < high else (low + high) / 2
    return float(p - step * derivative)
