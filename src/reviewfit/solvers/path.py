"""`lambda: tune`: a warm-started path of lambdas, judged on validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import SolverSpec
from reviewfit.solvers import dual
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.penalties import PENALTIES, Penalty
from reviewfit.solvers.solve import solve

_PER_DECADE = 4
_STRIDE = 2  # the search moves by half decades, then tries the best one's two neighbours
_LOOK_AHEAD = 3  # strides past the best that must bring no gain
_WIDEST = 8 * _PER_DECADE
_GAIN = 1e-5  # a smaller rise in the score does not widen the search
_PROGRESS = 0.02  # a fit on the path ends when this share of its first subgradient is left


@dataclass(frozen=True)
class RegularizationPath:
    lambdas: list[float]  # descending
    scores: list[float]
    best: float
    at_edge: bool


class _RoughFit(NamedTuple):
    weights: Floats
    descent: dual.DualDescent | None  # if that reached them


def tune(
    problem: Problem,
    solver: str,
    settings: SolverSpec,
    judge: Callable[[Iterate], tuple[float, float]],
    clear_fall: float | None = None,
) -> RegularizationPath:
    """The lambda that `judge` scores highest. Its second number settles ties in the first.

    A score that is the share `clear_fall` under the best ends the search without looking ahead.
    """
    top = _largest_useful(problem.data, PENALTIES[problem.penalty_name])
    settings = replace(settings, early_stopping=False)
    scores: dict[int, tuple[float, float]] = {}
    kept: dict[int, _RoughFit] = {}  # the best and the latest

    def lambda_(step: int) -> float:
        return float(10 ** ((top - step) / _PER_DECADE))

    def best() -> int:
        return max(sorted(scores), key=scores.__getitem__)

    def visit(step: int) -> None:
        own = replace(problem, lambda_=lambda_(step))
        near = kept[min(kept, key=lambda other: abs(other - step))] if kept else None
        point, descent = _fit_roughly(own, solver, settings, near)
        scores[step] = judge(point) if np.isfinite(point.objective) else (-np.inf, -np.inf)
        kept[step] = _RoughFit(point.weights, descent)
        for other in kept.keys() - {step, best()}:
            del kept[other]

    def walk(stride: int) -> None:
        step, idle = 0, 0
        # Downward, the search spans three decades at least: a path often starts on a plateau.
        while abs(step) < _WIDEST and (idle < _LOOK_AHEAD or 0 < step < 3 * _PER_DECADE):
            step, record = step + stride, scores[best()]
            visit(step)
            gain = scores[step][0] - record[0] or scores[step][1] - record[1]
            idle = 0 if gain > _GAIN else idle + 1
            if clear_fall and record[0] - scores[step][0] > clear_fall * abs(record[0]):
                idle = _LOOK_AHEAD

    visit(0)
    walk(_STRIDE)
    if best() == 0:
        walk(-_STRIDE)
    for step in (best() - 1, best() + 1):
        if min(scores) < step < max(scores):
            visit(step)
    steps = sorted(scores)
    return RegularizationPath(
        [lambda_(step) for step in steps],
        [scores[step][0] for step in steps],
        lambda_(best()),
        abs(best()) == _WIDEST,
    )


def _fit_roughly(
    problem: Problem, solver: str, settings: SolverSpec, near: _RoughFit | None
) -> tuple[Iterate, dual.DualDescent | None]:
    """The smaller the lambda, the slower dual descent. Once it fails, the solver takes over."""
    if solver == "exact" and dual.applies(problem, settings) and (near is None or near.descent):
        earlier = near and near.descent
        descent = earlier.moved_to(problem) if earlier else dual.DualDescent.start(problem)
        if descent.settle():
            return descent.point, descent
    start = near.weights if near else None
    distance = 0.1 if start is None else problem.at(start).optimality
    tolerance = max(settings.tolerance, _PROGRESS * min(distance, 0.1))
    return solve(problem, solver, replace(settings, tolerance=tolerance), start=start).point, None


def _largest_useful(data: Data, penalty: Penalty) -> int:
    """Where the path starts, in steps: near the lambda that shrinks the weights to 0."""
    gradient, diagonal = data.null_gradient, data.null_curvature.diagonal
    if penalty.dual_norm is None:
        size = float(diagonal.sum()) / np.sqrt(min(diagonal.size, data.y.size))
    else:
        size = 0.5 * penalty.dual_norm(gradient)
    return int(np.floor(_PER_DECADE * np.log10(size))) if size > 0 else 0
