"""Dual coordinate descent (Hsieh et al. 2008), for ridge with the squared or the logistic loss.

At the optimum, w = −Xᵀ slopes / (2 n lambda), where a row's slope is its loss's derivative by its
score. So the method keeps a slope for each row, and visits the rows in turn. A visit sets the row's
slope to the one that its score will have once the weights have followed. The intercept is a
further column, whose penalty is centred anew after each epoch and so vanishes at the optimum.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.config.specs import SolverSpec
from reviewfit.features.row_access import SIZE, prefetch_row, read_row
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Iterate, Problem
from reviewfit.solvers.penalties import norm
from reviewfit.solvers.preconditioner import LARGEST_BLOCK

_INTERCEPT_SHARE = 0.05  # its column's square, as a share of the mean square of a row's norm
_SLOWEST_RATE = 0.72  # of the unrest, for each epoch. Conjugate gradients do about as well
# A lambda can be judged at the first unrest, or at the second once so many epochs are spent.
_SETTLED, _NEARLY_SETTLED, _ROUGH_EPOCHS = 0.05, 0.15, 8
_MANY_ROWS = 7000  # with fewer, the last visits sway the weights more, and epochs cost little
# With more rows than terms, conjugate gradients are quicker if the rows are stiff. So they are for
# a quadratic whose weights stay in the cache, as a pass in order then costs a third of an epoch.
_STIFFEST_TALL, _CACHED_WEIGHTS = 1.5, 250_000
_MOST_VISITS = 12  # of a row, in one epoch
# The columns of a table with a line for each row, so that a visit reads one cache line of it.
_SLOPE, _TARGET, _ROW_SCALE, _SQUARE = range(4)
_1, _2, _3, _4 = map(np.uint64, (1, 2, 3, 4))  # unsigned, to be added to indices


def applies(problem: Problem, settings: SolverSpec) -> bool:
    """Return True if dual descent can start this fit.

    Early stopping compares iterations with each other, so it uses Newton's method throughout.
    """
    data = problem.data
    return (
        data.loss_name in ("squared", "logistic")
        and data.n_weights > LARGEST_BLOCK  # else Newton's method has the whole Hessian
        and data.design.shift is None
        and problem.penalty_name == "ridge"
        and problem.lambda_ > 0
        and not settings.early_stopping
    )


@dataclass
class DualDescent:
    problem: Problem
    intercept: float
    rows: Floats  # in the order of the data's `row_places`
    terms: Floats  # each weight times its column's scale, beside the square of that scale
    epochs: int = 0

    @classmethod
    def start(cls, problem: Problem) -> Self:
        """At w = 0."""
        data, ordered = problem.data, problem.data.row_places
        rows = [np.zeros(data.y.size), data.y[ordered.rows], data.design.row_scale[ordered.rows]]
        terms = [np.zeros(data.n_weights), data.design.column_scale**2]
        tables = np.column_stack([*rows, ordered.squares]), np.column_stack(terms)
        return cls(problem, float(data.null_scores[0]), *tables)

    def moved_to(self, problem: Problem) -> Self:
        """A start for another lambda. The weights and the slopes share the change between them."""
        factor = np.sqrt(problem.lambda_ / self.problem.lambda_)
        moved = replace(self, problem=problem, rows=self.rows.copy(), terms=self.terms.copy())
        moved.rows[:, _SLOPE] *= factor
        moved.terms[:, 0] /= factor
        return moved

    @property
    def point(self) -> Iterate:
        data = self.problem.data
        scale, weights = data.design.column_scale, np.zeros(data.n_weights)
        np.divide(self.terms[:, 0], scale, out=weights, where=data.varying)
        return self.problem.at(weights, guess=self.intercept)

    @property
    def _reach(self) -> float:
        return 1 / (2 * self.problem.data.y.size * self.problem.lambda_)

    @cached_property
    def _stiffness(self) -> Floats:
        """By what factor each row's change of slope is less than its score first asks for."""
        data = self.problem.data
        return 1 + self._reach * self.rows[:, _SQUARE] * data.loss.curvature(data.null_scores)

    @property
    def usual_stiffness(self) -> float:
        sizes = self.problem.data.row_places.places[:, SIZE]
        return float(np.average(self._stiffness, weights=1 + sizes))

    @cached_property
    def _visits(self) -> Ints:
        """A stiff row settles slowly, and so is visited several times in an epoch.

        Under `tf: length` those are the shortest reviews, whose visits cost the least.
        """
        times = np.clip(np.rint(self._stiffness / self.usual_stiffness), 1, _MOST_VISITS)
        return np.repeat(np.arange(times.size), times.astype(int))

    def epoch(self) -> float:
        """Visit every row. Returns the unrest: how far the visits moved their rows' scores.

        It is measured in the slopes that those scores ask for, as a share of the slopes' own norm.
        """
        data, reach = self.problem.data, self._reach
        pull = reach * _INTERCEPT_SHARE * float(self.rows[:, _SQUARE].mean())
        self.intercept -= pull * float(self.rows[:, _SLOPE].sum())
        order = np.random.default_rng(self.epochs).permutation(self._visits)
        tables = data.row_places.places, data.design.tf, self.rows, self.terms.ravel()
        self.intercept, unrest = _visit(
            *tables, order, self.intercept, pull, reach, data.loss.binary
        )
        self.epochs += 1
        return float(np.sqrt(unrest)) / (norm(self.rows[:, _SLOPE]) or 1.0)

    def settle(self) -> bool:
        """Come near enough to the optimum to judge a lambda, if a few epochs can."""
        care = max(1.0, _MANY_ROWS / len(self.rows))
        allowed = _ROUGH_EPOCHS + round(4 * np.log2(care))
        return any(
            care * self.epoch() < (_SETTLED if spent < allowed else _NEARLY_SETTLED)
            for spent in range(1, allowed * 3 // 2 + 1)
        )


def approach(best: Iterate, monitor: Monitor) -> Iterate:
    """The best point on the way from w = 0 to the optimum, for as long as the way is quick.

    Judging a point costs as much as an epoch. So that is done at the powers of two, for the curve,
    and whenever the unrest has fallen as far as the last point's optimality had still to fall.
    """
    data, tolerance = best.problem.data, monitor.settings.tolerance
    tall = data.y.size > data.n_weights
    if tall and data.loss.quadratic and data.n_weights < _CACHED_WEIGHTS:
        return best
    descent = DualDescent.start(best.problem)
    if tall and descent.usual_stiffness > _STIFFEST_TALL:
        return best
    unrests, goal, going = [np.inf, np.inf], 0.0, monitor.should_continue(best)
    while going:
        unrests.append(descent.epoch())
        monitor.iterations += 1
        going = unrests[-1] < _SLOWEST_RATE**2 * unrests[-3] and not monitor.exhausted
        if unrests[-1] < goal or not going or descent.epochs.bit_count() == 1:
            point = descent.point
            best = point if point.objective <= best.objective * (1 + 1e-14) else best
            if descent.epochs < 4 and going:
                monitor.record(best)
            elif going := monitor.should_continue(best) and going:
                goal = 0.7 * unrests[-1] * tolerance / point.optimality
    return best


@kernel
def _visit(
    places: Ints,
    tf: Floats,
    rows: Floats,
    terms: Floats,
    order: Ints,
    intercept: float,
    pull: float,
    reach: float,
    logistic: bool,
) -> tuple[float, float]:
    """A slope that rises by 1 lowers w by `reach` times its row, and the intercept by `pull`."""
    unrest, values = 0.0, np.empty(places[:, SIZE].max())
    for turn, row in enumerate(order):
        later = order[min(turn + 6, order.size - 1)]
        prefetch(places, 4 * later)
        prefetch(rows, 4 * later)
        prefetch_row(places, order[min(turn + 2, order.size - 1)])
        columns = read_row(places, row, tf, values)
        product = _dot(columns, values, terms)
        score = rows[row, _ROW_SCALE] * product + intercept
        slope, y, give = rows[row, _SLOPE], rows[row, _TARGET], reach * rows[row, _SQUARE] + pull
        if logistic:
            asked = 1 / (1 + np.exp(-score)) - y - slope
            change = _chance_after(score + give * (slope + y), give, score) - y - slope
        else:
            asked = 2 * (score - y) - slope
            change = asked / (1 + 2 * give)
        rows[row, _SLOPE] += change
        unrest += (asked - change) ** 2
        intercept -= pull * change
        step = reach * change * rows[row, _ROW_SCALE]
        for at in range(np.uint64(columns.size)):
            term = _2 * columns[at]
            terms[term] -= step * values[at] * terms[term + _1]
    return intercept, unrest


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
def _chance_after(target: float, give: float, score: float) -> float:
    """sigmoid(s), where s + give x sigmoid(s) = target: Newton's method, kept inside a bracket."""
    low, high = target - give, target
    score = min(max(score, low), high)
    for _ in range(100):
        chance = 1 / (1 + np.exp(-score))
        excess = score + give * chance - target
        bend = chance * (1 - chance)
        step = excess / (1 + give * bend)
        if abs(step) < 1e-4:
            break
        low, high = (low, score) if excess > 0 else (score, high)
        score = score - step if low < score - step < high else (low + high) / 2
    return float(chance - step * bend)
