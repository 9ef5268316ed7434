"""An approximate inverse of the Hessian: dense for the strongest columns, diagonal elsewhere."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack, null_space

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.features.design import Design
from reviewfit.sharded import each, total
from reviewfit.solvers.multinomial import SoftmaxCurvature
from reviewfit.solvers.objective import Curvature, Problem

LARGEST_BLOCK, _LARGEST_WIDE_BLOCK = 2048, 512
_MAX_GRAM_COST = 3e8  # multiplications. A costlier block is estimated from a sample of the rows
_ROWS_PER_COLUMN = 100  # in that sample
# Terms overlap, as a word does with its bigrams, so many directions have little curvature but the
# penalty's. A partial block misses those, and does better if it overstates the penalty.
_PENALTY_EMPHASIS = 8.0

Inverse = Callable[[Floats], Floats]


def preconditioner(curvature: Curvature, problem: Problem) -> Callable[[Floats, Bools], Inverse]:
    """Return a function of (penalty, free) that inverts Hessian + diag(penalty) on `free`.

    The result is determined only up to a factor, which does not affect conjugate gradients.
    """
    data = problem.data
    is_ridge = problem.penalty_name == "ridge" and problem.lambda_ > 0
    # A ridge problem with fewer rows than columns needs only a few cheap passes anyway.
    is_wide = is_ridge and data.n_samples < data.n_features
    limit = _LARGEST_WIDE_BLOCK if is_wide else LARGEST_BLOCK
    features = curvature.features if isinstance(curvature, SoftmaxCurvature) else curvature
    if limit not in features.blocks:
        features.blocks[limit] = _dense_block(features, limit)
    if isinstance(curvature, SoftmaxCurvature):
        return partial(_softmax_inverse, *features.blocks[limit], curvature, problem.penalty.sparse)
    invert = partial(_inverse, *features.blocks[limit], curvature.diagonal)
    emphasis = _PENALTY_EMPHASIS if is_ridge and data.n_features > limit else 1
    return lambda penalty, free: invert(emphasis * penalty, free)


def _dense_block(curvature: Curvature, limit: int) -> tuple[Ints, Floats]:
    """Return the columns with the most curvature (all, if at most `limit`) and their Hessian."""
    design, row_weights, diagonal = curvature.design, curvature.row_weights, curvature.diagonal
    n_samples, n_entries, gram_cost, importance = total(_costs, design, row_weights)
    columns = np.flatnonzero(diagonal)
    if columns.size > limit:  # applying the block should cost much less than a pass
        size = min(LARGEST_BLOCK // 2, int(np.sqrt(n_entries) / 4) + 1, columns.size - 1)
        columns = np.sort(columns[np.argpartition(-diagonal[columns], size)[:size]])
    sample_size = _ROWS_PER_COLUMN * columns.size
    if gram_cost <= _MAX_GRAM_COST or n_samples <= sample_size:
        return columns, curvature.submatrix(columns)
    sampled = each(_sample_rows, design, row_weights, sample_size / importance)
    hessian = Curvature(design, sampled).submatrix(columns)
    # Keep the sample's correlations, and the true diagonal.
    ratio = np.sqrt(diagonal[columns] / np.maximum(hessian.diagonal(), diagonal[columns] / 2))
    hessian *= ratio * ratio[:, None]
    np.fill_diagonal(hessian, diagonal[columns] * 1.001)
    return columns, hessian


def _costs(design: Design, row_weights: Floats) -> tuple[int, float, float, float]:
    """Return the number of rows, their entries, their pairs of entries, and their importance."""
    sizes = design.row_sizes.astype(np.float64)
    return sizes.size, sizes.sum(), float(sizes @ sizes), design.row_importance(row_weights).sum()


def _sample_rows(design: Design, row_weights: Floats, rate: float) -> Floats:
    """Return the weights of a sample, in which important rows are more likely and weighted down.

    A row's random number comes from its content, so the order of the rows does not matter.
    """
    probability = np.minimum(design.row_importance(row_weights) * rate, 1)
    probe = np.random.default_rng(0).uniform(0, 1e6, design.n_features)
    drawn = (design.matvec(probe) + 0.5) % 1 < probability
    return np.asarray(np.divide(row_weights, probability, out=np.zeros(drawn.size), where=drawn))


def _softmax_inverse(
    columns: Ints,
    block: Floats,
    softmax: SoftmaxCurvature,
    sparse: bool,
    penalty: Floats,
    free: Bools,
) -> Inverse:
    """Invert along each eigenvector of `classes`, where the Hessian is a multiple of `features`.

    A sparse penalty frees different columns in each class, so each class is then inverted alone.
    """
    n_classes, diagonal = len(softmax.classes), softmax.features.diagonal
    if sparse:
        eigenvalues, directions = np.diag(softmax.classes), np.eye(n_classes)
    else:
        zero_sum = null_space(np.ones((1, n_classes)))
        eigenvalues, vectors = np.linalg.eigh(zero_sum.T @ softmax.classes @ zero_sum)
        directions = (zero_sum @ vectors).T
    eigenvalues = np.maximum(eigenvalues, 1e-12)
    inverses = [
        _inverse(columns, block, diagonal, penalty[k::n_classes] / value, free[k::n_classes])
        for k, value in enumerate(eigenvalues)
    ]

    def apply(residual: Floats) -> Floats:
        components = directions @ residual.reshape(-1, n_classes).T
        solved = [inverse(components[k]) / eigenvalues[k] for k, inverse in enumerate(inverses)]
        return np.asarray(np.array(solved).T @ directions).ravel()

    return apply


def _inverse(
    dense: Ints, hessian: Floats, diagonal: Floats, penalty: Floats, free: Bools
) -> Inverse:
    inverse_diagonal = np.divide(1, diagonal + penalty, out=np.zeros(free.size), where=free)
    is_free = free[dense]
    block = hessian.copy() if is_free.all() else hessian[np.ix_(is_free, is_free)]
    dense = dense[is_free]
    # The jitter makes a singular block definite, as when two terms always occur together.
    block[np.diag_indices(dense.size)] += penalty[dense] + 1e-8 * diagonal[dense]
    factor, failed = lapack.dpotrf(block.T, overwrite_a=True)

    def apply(residual: Floats) -> Floats:
        solved = residual * inverse_diagonal
        if dense.size and not failed:
            solved[dense] = lapack.dpotrs(factor, residual[dense])[0]
        return solved

    return apply
