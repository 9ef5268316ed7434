"""An approximate inverse of the Hessian: dense for the strongest columns, diagonal elsewhere."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack, null_space

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.solvers.multinomial import SoftmaxCurvature
from reviewfit.solvers.objective import Curvature, Problem

LARGEST_BLOCK, _LARGEST_WIDE_BLOCK = 2048, 512
_MAX_GRAM_COST = 3e8  # multiplications. A costlier block is estimated from a sample of the rows
_ROWS_PER_COLUMN = 30  # in that sample

Inverse = Callable[[Floats], Floats]


def largest_block(problem: Problem) -> int:
    """Return the most columns for which the whole Hessian is worth factorising.

    A ridge problem with fewer rows than columns converges in a few cheap passes without that.
    """
    design = problem.data.design
    is_ridge = problem.penalty_name == "ridge" and problem.lambda_ > 0
    is_wide = design.n_samples < design.n_features
    return _LARGEST_WIDE_BLOCK if is_ridge and is_wide else LARGEST_BLOCK


def preconditioner(curvature: Curvature, problem: Problem) -> Callable[[Floats, Bools], Inverse]:
    """Return a function of (penalty, free) that inverts Hessian + diag(penalty) on `free`."""
    limit = largest_block(problem)
    if isinstance(curvature, SoftmaxCurvature):
        block = _dense_block(curvature.features, limit)
        return partial(_softmax_inverse, *block, curvature, problem.penalty.sparse)
    return partial(_inverse, *_dense_block(curvature, limit), curvature.diagonal)


def _dense_block(curvature: Curvature, limit: int) -> tuple[Ints, Floats]:
    """Return the columns with the most curvature (all, if at most `limit`) and their Hessian."""
    design = curvature.design
    row_sizes = design.row_sizes.astype(np.float64)
    columns = np.flatnonzero(curvature.diagonal)
    if columns.size > limit:  # applying the block should cost much less than a pass
        size = min(LARGEST_BLOCK // 2, int(np.sqrt(row_sizes.sum()) / 4) + 1)
        columns = np.sort(np.argsort(-curvature.diagonal, kind="stable")[:size])
    sample_size = _ROWS_PER_COLUMN * columns.size
    if row_sizes @ row_sizes <= _MAX_GRAM_COST or design.n_samples <= sample_size:
        return columns, curvature.submatrix(columns)
    # Importance sampling: rows that contribute more are drawn more often, and weighted down.
    importance = design.row_importance(curvature.row_weights)
    probability = np.minimum(importance * (sample_size / importance.sum()), 1)
    drawn = np.random.default_rng(0).random(design.n_samples) < probability
    weights = np.divide(curvature.row_weights, probability, out=np.zeros(drawn.size), where=drawn)
    means = design.rmatvec(weights)[columns] / weights.sum()
    hessian = design.gram(columns, weights) - weights.sum() * np.outer(means, means)
    # Keep the sample's correlations, and the true diagonal.
    diagonal = curvature.diagonal[columns]
    ratio = np.sqrt(diagonal / np.maximum(hessian.diagonal(), diagonal / 2))
    hessian *= ratio * ratio[:, None]
    np.fill_diagonal(hessian, diagonal * 1.001)
    return columns, hessian


def _softmax_inverse(
    columns: Ints,
    hessian: Floats,
    curvature: SoftmaxCurvature,
    is_sparse: bool,
    penalty: Floats,
    free: Bools,
) -> Inverse:
    """Invert along each eigenvector of `classes`, where the Hessian is a multiple of `features`.

    A sparse penalty frees different columns in each class, so each class is then inverted alone.
    """
    n_classes, diagonal = len(curvature.classes), curvature.features.diagonal
    if is_sparse:
        eigenvalues, directions = np.diag(curvature.classes), np.eye(n_classes)
    else:
        zero_sum = null_space(np.ones((1, n_classes)))
        eigenvalues, vectors = np.linalg.eigh(zero_sum.T @ curvature.classes @ zero_sum)
        directions = (zero_sum @ vectors).T
    eigenvalues = np.maximum(eigenvalues, 1e-12)
    inverses = [
        _inverse(columns, hessian, diagonal, penalty[k::n_classes] / value, free[k::n_classes])
        for k, value in enumerate(eigenvalues)
    ]

    def apply(residual: Floats) -> Floats:
        components = directions @ residual.reshape(-1, n_classes).T
        solved = [inverse(components[k]) / eigenvalues[k] for k, inverse in enumerate(inverses)]
        return np.asarray(np.array(solved).T @ directions).ravel()

    return apply


def _inverse(
    columns: Ints, hessian: Floats, diagonal: Floats, penalty: Floats, free: Bools
) -> Inverse:
    inverse_diagonal = np.divide(1, diagonal + penalty, out=np.zeros(free.size), where=free)
    is_free = free[columns]
    columns, block = columns[is_free], hessian[np.ix_(is_free, is_free)]
    # The jitter makes a singular block definite, as when two terms always occur together.
    block[np.diag_indices(columns.size)] += penalty[columns] + 1e-8 * diagonal[columns]
    factor, failed = lapack.dpotrf(block.T, overwrite_a=True)

    def apply(residual: Floats) -> Floats:
        solved = residual * inverse_diagonal
        if columns.size and not failed:
            solved[columns] = lapack.dpotrs(factor, residual[columns])[0]
        return solved

    return apply
