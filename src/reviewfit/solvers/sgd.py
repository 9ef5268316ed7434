"""`sgd`: seeded stochastic gradient descent, a review at a time, with variance reduction (SVRG).

An iteration is one epoch. A review's step uses the change in its own gradient since the epoch
began, plus its share of the full gradient and of the penalty: a term's share is spread over the
reviews that hold it, so steps stay sparse. Each term's step is scaled by the inverse of its
curvature, and the review's own part is implicit, so that no long review can blow the fit up.
"""

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Iterate

MAX_ITERATIONS = 100
_ROWS_AT_ONCE = 512  # consecutive rows, shuffled among themselves, so that reads stay local
# Step sizes, as shares of the one at which an average review's own step would overshoot.
_FIRST_STEP_SIZE, _LARGEST_STEP_SIZE = 0.1, 0.3

# The columns of two tables with a row for each term, so that a step reads one cache line a term.
# Only `l1` and shifted columns need the second. Weights are stored times their columns' scales.
_WEIGHT, _STEP, _DRIFT, _SHRINK = range(4)
_THRESHOLD, _SHIFT, _ZEROED = range(3)


def minimise(point: Iterate, monitor: Monitor) -> Iterate:
    problem, design = point.problem, point.problem.data.design
    random = np.random.default_rng(monitor.settings.seed)
    document_frequency = design.presence().rmatvec(np.ones(design.n_samples))
    step_size, before = _FIRST_STEP_SIZE, None
    while monitor.should_continue(point):
        if problem.penalty.corner_at_origin and not point.weights.any():
            point = problem.leave_zero()
        trial = problem.at(
            _epoch(point, document_frequency, step_size, random), guess=point.intercept
        )
        monitor.iterations += 1
        if trial.objective < point.objective * (1 + 1e-14):
            # Carry on in the direction of the last two epochs, as far as that helps.
            point, before = _extend(before or point, trial), point
            step_size = min(step_size * 1.2, _LARGEST_STEP_SIZE)
        else:
            step_size, before = step_size / 2, None
    return point


def _extend(origin: Iterate, point: Iterate) -> Iterate:
    if point.problem.penalty.sparse:  # it would bring back weights that were set to 0
        return point
    best = point
    for share in (1.25, 1.5, 2.0, 3.0, 5.0):
        trial = origin.toward(point, share)
        if not trial.objective < best.objective:
            break
        best = trial
    return best


def _epoch(
    point: Iterate, document_frequency: Floats, step_size: float, random: np.random.Generator
) -> Floats:
    problem, data, design = point.problem, point.problem.data, point.problem.data.design
    curvature = data.curvature(point.scores)
    # `l2norm` is replaced by the ridge penalty that touches it at the epoch's first point.
    stiffness = problem.penalty.stiffness(point.weights, problem.lambda_)
    free = data.varying & (curvature.diagonal > 0) & (document_frequency > 0)
    inverse = np.divide(1, curvature.diagonal + stiffness, out=np.zeros(free.size), where=free)
    rate = step_size / max(float(curvature.diagonal @ inverse) + 1, design.n_samples / 30)
    steps = np.minimum(rate, step_size * document_frequency / design.n_samples) * inverse
    spread = steps * design.n_samples / np.maximum(document_frequency, 1)
    row_shift, column_shift = design.shift or (
        np.zeros(design.n_samples),
        np.zeros(design.n_features),
    )

    scale = np.where(free, design.column_scale, 1.0)
    terms = [point.weights * scale, steps * scale**2, spread * point.gradient * scale]
    table = np.stack([*terms, 1 / (1 + spread * stiffness)], axis=1)
    extras = np.zeros((design.n_features if design.shift or problem.penalty.sparse else 0, 3))
    if extras.size:
        extras[:, _SHIFT] = column_shift / scale
    if problem.penalty.sparse:
        extras[:, _THRESHOLD] = spread * np.abs(scale) * problem.lambda_
    # The intercept, its step, shift · w, the steps' norm of the shift, and the pending dense step.
    shared = np.array([point.intercept, rate / curvature.total, column_shift @ point.weights, 0, 0])
    shared[3] = column_shift**2 @ steps
    anchors, logistic = point.scores, data.loss_name == "logistic"
    stretches = [(b, i) for b in design.blocks for i in range(0, b.starts.size, _ROWS_AT_ONCE)]
    for choice in random.permutation(len(stretches)):
        block, first = stretches[int(choice)]
        order = first + random.permutation(min(_ROWS_AT_ONCE, block.starts.size - first))
        factor, shift, anchor = (v[block.rows] for v in (design.row_scale, row_shift, anchors))
        _visit(
            *block.entries, design.tf, order, factor, shift, anchor, table, extras, shared, logistic
        )
    weights = table[:, _WEIGHT] / scale + shared[4] * steps * column_shift
    return np.where(extras[:, _ZEROED] > 0, 0.0, weights) if extras.size else weights


@kernel
def _visit(
    columns: Ints,
    counts: Ints,
    starts: Ints,
    stops: Ints,
    tf: Floats,
    order: Ints,
    row_scale: Floats,
    row_shift: Floats,
    anchors: Floats,
    table: Floats,
    extras: Floats,
    shared: Floats,
    logistic: bool,
) -> None:
    """Step through rows. A shift moves every weight, so that part of each step is kept pending."""
    intercept, intercept_step, shift_dot, shift_norm, pending = shared
    for turn, row in enumerate(order):
        following = order[min(turn + 1, order.size - 1)]
        for at in range(starts[following], stops[following], np.uint64(16)):
            prefetch(columns, at)
            prefetch(counts, at)
        score = reach = cross = 0.0
        for at in range(starts[row], stops[row]):
            j, value = columns[at], tf[counts[at]]
            if extras.size:
                weight, moved = _drift_with_extras(table, extras, j, pending)
                shift_dot += extras[j, _SHIFT] * moved
                cross += value * table[j, _STEP] * extras[j, _SHIFT]
            else:
                weight = (table[j, _WEIGHT] - table[j, _DRIFT]) * table[j, _SHRINK]
                table[j, _WEIGHT] = weight
            score += value * weight
            reach += value * value * table[j, _STEP]
        factor, own_shift = row_scale[row], row_shift[row]
        score = factor * score + intercept - own_shift * shift_dot
        reach = factor**2 * reach + intercept_step
        reach += own_shift * (own_shift * shift_norm - 2 * factor * cross)
        slope = _logistic_secant(score, anchors[row]) if logistic else 2.0
        pull = slope * (score - anchors[row]) / (1 + slope * reach)
        for at in range(starts[row], stops[row]):
            table[columns[at], _WEIGHT] -= (
                pull * factor * tf[counts[at]] * table[columns[at], _STEP]
            )
        intercept -= pull * intercept_step
        pending += pull * own_shift
        shift_dot += pull * (own_shift * shift_norm - factor * cross)
    shared[0], shared[2], shared[4] = intercept, shift_dot, pending


@inlined
def _drift_with_extras(
    table: Floats, extras: Floats, j: int, pending: float
) -> tuple[float, float]:
    """Apply a term's share of the full gradient and penalty. Returns its weight, and the change."""
    old = table[j, _WEIGHT] + pending * table[j, _STEP] * extras[j, _SHIFT]
    new = old - table[j, _DRIFT]
    new -= max(min(new, extras[j, _THRESHOLD]), -extras[j, _THRESHOLD])
    new *= table[j, _SHRINK]
    table[j, _WEIGHT] += new - old
    extras[j, _ZEROED] = (new == 0) & (extras[j, _THRESHOLD] > 0)
    return new, new - old


@kernel
def _logistic_secant(score: float, anchor: float) -> float:
    """The mean curvature of the logistic loss between two scores."""
    if abs(score - anchor) < 1e-6:
        return float(0.25 / np.cosh(score / 2) ** 2)
    return float((np.tanh(score / 2) - np.tanh(anchor / 2)) / (2 * (score - anchor)))
