"""`sgd`: seeded stochastic gradient descent, a review at a time, with variance reduction (SVRG).

An iteration is one epoch. A review's step uses the change in its gradient since the epoch began,
plus its share of the full gradient and of the penalty. A term's share is divided among the reviews
that contain the term, so steps stay sparse. Each term's step is scaled by the inverse of its
curvature, and the review's part is an implicit step, so that a long review cannot cause divergence.
"""

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import inlined, kernel, prefetch
from reviewfit.features.sparse_design import Entries, SparseDesign
from reviewfit.solvers.monitor import Monitor
from reviewfit.solvers.objective import Iterate

_ROWS_AT_ONCE = 512  # consecutive rows, shuffled among themselves, so that reads stay local
# Step sizes, as fractions of the size at which an average review's step would overshoot.
_FIRST_STEP_SIZE, _LARGEST_STEP_SIZE = 0.1, 0.3

# The columns of two tables with a row for each term, so that a step reads one cache line for it.
# Only sparse penalties and shifts need the second. Weights are stored times their columns' scales.
_WEIGHT, _STEP, _DRIFT, _SHRINK = range(4)
_THRESHOLD, _SHIFT, _ZEROED = range(3)
# The entries of `state`, which passes from one chunk of rows to the next. The last three are
# column_shift · w, column_shift² · steps, and the size of a pending step along column_shift.
_INTERCEPT, _INTERCEPT_STEP, _SHIFT_DOT, _SHIFT_NORM, _PENDING = range(5)


def minimise(point: Iterate, monitor: Monitor) -> Iterate:
    problem, design = point.problem, point.problem.data.design
    assert isinstance(design, SparseDesign)
    random = np.random.default_rng(monitor.settings.seed)
    document_frequency = design.document_frequency(np.ones(design.n_samples, bool))
    step_size, previous = _FIRST_STEP_SIZE, None
    while monitor.should_continue(point):
        if problem.penalty.nonsmooth_at_origin and not point.weights.any():
            point = problem.step_from_zero()
        weights = _run_epoch(point, design, document_frequency, step_size, random)
        trial = problem.at(weights, guess=point.intercept)
        monitor.iterations += 1
        if trial.objective < point.objective * (1 + 1e-14):
            # Continue in the direction of the last two epochs, as far as that helps.
            point, previous = _extrapolate(previous or point, trial), point
            step_size = min(step_size * 1.2, _LARGEST_STEP_SIZE)
        else:
            step_size, previous = step_size / 2, None
    return point


def _extrapolate(origin: Iterate, point: Iterate) -> Iterate:
    if point.problem.penalty.sparse:  # extrapolating would restore weights that were set to 0
        return point
    best = point
    for multiple in (1.25, 1.5, 2.0, 3.0, 5.0):
        trial = origin.interpolate(point, multiple)
        if not trial.objective < best.objective:
            break
        best = trial
    return best


def _run_epoch(
    point: Iterate,
    design: SparseDesign,
    document_frequency: Floats,
    step_size: float,
    random: np.random.Generator,
) -> Floats:
    problem, data, curvature = point.problem, point.problem.data, point.curvature
    n_samples, n_features = data.y.size, data.n_weights
    # `l2norm` is replaced by the ridge penalty that is tangent to it at the epoch's first point.
    ridge = problem.penalty.curvature(point.weights, problem.lambda_)
    free = data.varying & (curvature.diagonal > 0) & (document_frequency > 0)
    inverse = np.divide(1, curvature.diagonal + ridge, out=np.zeros(n_features), where=free)
    rate = step_size / max(float(curvature.diagonal @ inverse) + 1, n_samples / 30)
    steps = np.minimum(rate, step_size * document_frequency / n_samples) * inverse
    shared_steps = steps * n_samples / np.maximum(document_frequency, 1)
    row_shift, column_shift = design.shift or (np.zeros(n_samples), np.zeros(n_features))

    scale = np.where(free, design.column_scale, 1.0)
    drift, shrink = shared_steps * point.gradient * scale, 1 / (1 + shared_steps * ridge)
    table = np.column_stack([point.weights * scale, steps * scale**2, drift, shrink])
    extras = np.zeros((n_features if design.shift or problem.penalty.sparse else 0, 3))
    if extras.size:
        extras[:, _SHIFT] = column_shift / scale
    if problem.penalty.sparse:
        scaled_steps = shared_steps * np.abs(scale)
        extras[:, _THRESHOLD] = scaled_steps * problem.lambda_ * problem.penalty.l1_factor
    shift_dot, shift_norm = column_shift @ point.weights, column_shift**2 @ steps
    state = np.array([point.intercept, rate / curvature.total, shift_dot, shift_norm, 0])
    anchors, logistic = point.scores, data.loss_name == "logistic"
    sample_weight = data.shares * n_samples
    chunks = [(b, i) for b in design.blocks for i in range(0, b.starts.size, _ROWS_AT_ONCE)]
    for choice in random.permutation(len(chunks)):
        block, first = chunks[int(choice)]
        order = first + random.permutation(min(_ROWS_AT_ONCE, block.starts.size - first))
        by_row = design.row_scale[block.rows], row_shift[block.rows], anchors[block.rows]
        weights = sample_weight[block.rows]
        _visit(block.entries(design.tf), order, *by_row, weights, table, extras, state, logistic)
    weights = table[:, _WEIGHT] / scale + state[_PENDING] * steps * column_shift
    return np.where(extras[:, _ZEROED] > 0, 0.0, weights) if extras.size else weights


@kernel
def _visit(
    entries: Entries,
    order: Ints,
    row_scale: Floats,
    row_shift: Floats,
    anchors: Floats,
    sample_weight: Floats,
    table: Floats,
    extras: Floats,
    state: Floats,
    logistic: bool,
) -> None:
    """Take a step for each row in `order`. `anchors` are the scores at the start of the epoch.

    A shift moves every weight, so that part of each step is accumulated and applied later.
    """
    columns, counts, starts, stops, tf = entries
    intercept, intercept_step, shift_dot, shift_norm, pending = state
    for position, row in enumerate(order):
        next_row = order[min(position + 1, order.size - 1)]
        for at in range(starts[next_row], stops[next_row], np.uint64(16)):
            prefetch(columns, at)
            prefetch(counts, at)
        score = score_step = cross = 0.0
        for at in range(starts[row], stops[row]):
            j, value = columns[at], tf[counts[at]]
            if extras.size:
                weight, change = _drift_with_extras(table, extras, j, pending)
                shift_dot += extras[j, _SHIFT] * change
                cross += value * table[j, _STEP] * extras[j, _SHIFT]
            else:
                weight = (table[j, _WEIGHT] - table[j, _DRIFT]) * table[j, _SHRINK]
                table[j, _WEIGHT] = weight
            score += value * weight
            score_step += value * value * table[j, _STEP]
        factor, shift = row_scale[row], row_shift[row]
        score = factor * score + intercept - shift * shift_dot
        score_step = factor**2 * score_step + intercept_step
        score_step += shift * (shift * shift_norm - 2 * factor * cross)
        secant = sample_weight[row] * (_logistic_secant(score, anchors[row]) if logistic else 2.0)
        slope_change = secant * (score - anchors[row]) / (1 + secant * score_step)
        for at in range(starts[row], stops[row]):
            j = columns[at]
            table[j, _WEIGHT] -= slope_change * factor * tf[counts[at]] * table[j, _STEP]
        intercept -= slope_change * intercept_step
        pending += slope_change * shift
        shift_dot += slope_change * (shift * shift_norm - factor * cross)
    state[_INTERCEPT], state[_SHIFT_DOT], state[_PENDING] = intercept, shift_dot, pending


@inlined
def _drift_with_extras(
    table: Floats, extras: Floats, j: int, pending: float
) -> tuple[float, float]:
    """Apply a term's share of the full gradient and penalty. Return its weight and the change."""
    old = table[j, _WEIGHT] + pending * table[j, _STEP] * extras[j, _SHIFT]
    new = old - table[j, _DRIFT]
    new -= max(min(new, extras[j, _THRESHOLD]), -extras[j, _THRESHOLD])
    new *= table[j, _SHRINK]
    table[j, _WEIGHT] += new - old
    extras[j, _ZEROED] = (new == 0) & (extras[j, _THRESHOLD] > 0)
    return new, new - old


@kernel
def _logistic_secant(score: float, anchor: float) -> float:
    """Return the mean curvature of the logistic loss between two scores."""
    if abs(score - anchor) < 1e-6:
        return float(0.25 / np.cosh(score / 2) ** 2)
    return float((np.tanh(score / 2) - np.tanh(anchor / 2)) / (2 * (score - anchor)))
