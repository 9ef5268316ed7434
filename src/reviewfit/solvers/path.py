"""`lambda: tune`: search a warm-started path of lambdas for the best validation score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import SolverSpec
from reviewfit.solvers.objective import Iterate, Problem
from reviewfit.solvers.penalties import penalty_of
from reviewfit.solvers.solve import solve
from reviewfit.solvers.subspace import Subspace, is_applicable

_PER_DECADE = 4  # steps for each factor of 10 in lambda
_STRIDE = 2  # the search moves by half decades, then tries the best lambda's two neighbours
_PATIENCE = 3  # the search ends after this many strides without a gain
_MAX_STEPS = 8 * _PER_DECADE
_MIN_GAIN = 1e-5  # a smaller rise in the score does not extend the search
_ROUGH_TOLERANCE = 0.02  # a fit on the path ends at this fraction of its first subgradient


@dataclass(frozen=True)
class RegularizationPath:
    lambdas: list[float]  # descending
    scores: list[float]
    nonzero: list[float]  # the number of weights that are not 0, as a mean over the folds
    best: float
    at_edge: bool  # the best lambda is at the limit of the search


def tune(
    problems: Sequence[Problem],
    solver: str,
    settings: SolverSpec,
    evaluate: Callable[..., tuple[float, float]],
    stop_drop: float | None = None,
) -> RegularizationPath:
    """Search for the lambda with the highest score.

    There is a problem for each fold. `evaluate` takes a fit of each, and returns a score and a
    tie-breaker. The search ends early at a score that is the fraction `stop_drop` below the best.
    """
    top = _path_start(problems[0])
    settings = replace(settings, early_stopping=False)
    scores: dict[int, tuple[float, float]] = {}
    nonzero: dict[int, float] = {}
    warm_starts: dict[int, list[Floats]] = {}  # at the best step and the latest step
    has_subspaces = solver == "exact" and is_applicable(problems[0])
    subspaces = [Subspace.of(problem.data) for problem in problems if has_subspaces]

    def lambda_(step: int) -> float:
        return float(10 ** ((top - step) / _PER_DECADE))

    def best() -> int:
        return max(sorted(scores), key=scores.__getitem__)

    def fit_folds(step: int) -> list[Iterate]:
        at_step = [replace(problem, lambda_=lambda_(step)) for problem in problems]
        if subspaces:
            return list(map(Subspace.fit, subspaces, at_step))
        nearest = min(warm_starts, key=lambda other: abs(other - step), default=step)
        starts: Sequence[Floats | None] = warm_starts.get(nearest) or [None] * len(problems)
        pairs = zip(at_step, starts, strict=True)
        return [_fit_roughly(problem, solver, settings, start) for problem, start in pairs]

    def try_step(step: int) -> None:
        points = fit_folds(step)
        is_finite = all(np.isfinite(point.objective) for point in points)
        scores[step] = evaluate(*points) if is_finite else (-np.inf, -np.inf)
        nonzero[step] = float(np.mean([np.count_nonzero(point.weights) for point in points]))
        warm_starts[step] = [point.weights for point in points]
        for other in warm_starts.keys() - {step, best()}:
            del warm_starts[other]

    def search(stride: int) -> None:
        step, idle = 0, 0
        # Downward, the search spans three decades at least: a path often starts on a plateau.
        while abs(step) < _MAX_STEPS and (idle < _PATIENCE or 0 < step < 3 * _PER_DECADE):
            step, best_score = step + stride, scores[best()]
            try_step(step)
            gain = scores[step][0] - best_score[0] or scores[step][1] - best_score[1]
            idle = 0 if gain > _MIN_GAIN else idle + 1
            if stop_drop and best_score[0] - scores[step][0] > stop_drop * abs(best_score[0]):
                idle = _PATIENCE

    try_step(0)
    search(_STRIDE)
    if best() == 0:
        search(-_STRIDE)
    for step in (best() - 1, best() + 1):
        if min(scores) < step < max(scores):
            try_step(step)
    steps = sorted(scores)
    lambdas, path_scores = [lambda_(step) for step in steps], [scores[step][0] for step in steps]
    counts, at_edge = [nonzero[step] for step in steps], abs(best()) == _MAX_STEPS
    return RegularizationPath(lambdas, path_scores, counts, lambda_(best()), at_edge)


def _fit_roughly(
    problem: Problem, solver: str, settings: SolverSpec, start: Floats | None
) -> Iterate:
    distance = 0.1 if start is None else problem.at(start).optimality
    tolerance = max(settings.tolerance, _ROUGH_TOLERANCE * min(distance, 0.1))
    return solve(problem, solver, replace(settings, tolerance=tolerance), start=start).point


def _path_start(problem: Problem) -> int:
    """Return the path's start, in steps: near the lambda that shrinks the weights to 0."""
    data, penalty = problem.data, penalty_of(problem.penalty_name, problem.l1_ratio)
    gradient, diagonal = data.null_gradient, data.null_curvature.diagonal
    if penalty.dual_norm is None:
        size = float(diagonal.sum()) / np.sqrt(min(diagonal.size, data.n_samples))
    else:
        size = 0.5 * penalty.dual_norm(gradient)
    return int(np.floor(_PER_DECADE * np.log10(size))) if size > 0 else 0
