"""An approximate inverse of the Hessian: dense for the strongest columns, diagonal elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack, null_space

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.solvers.multinomial import SoftmaxCurvature
from reviewfit.solvers.objective import Curvature

LARGEST_BLOCK = 2048
_AFFORDABLE = 3e8  # multiplications for a block from every row; past it, rows are sampled
_ROWS_PER_COLUMN = 30

Inverse = Callable[[Floats], Floats]


@dataclass(frozen=True)
class DenseBlock:
    columns: Ints
    hessian: Floats


def preconditioner(curvature: Curvature) -> Callable[[Floats, Bools], Inverse]:
    """It takes `extra` and `free`, and inverts Hessian + diag(extra) on the free columns."""
    if isinstance(curvature, SoftmaxCurvature):
        return partial(_softmax_inverse, _dense_block(curvature.terms), curvature)
    return partial(_inverse, _dense_block(curvature), curvature.diagonal)


def _dense_block(curvature: Curvature) -> DenseBlock:
    """The Hessian of the columns with the most curvature: all of them, in a small problem."""
    design = curvature.design
    sizes = design.row_sizes.astype(np.float64)
    columns = np.flatnonzero(curvature.diagonal)
    if columns.size > LARGEST_BLOCK:  # applying the block should cost much less than a pass
        size = min(LARGEST_BLOCK // 2, int(np.sqrt(sizes.sum()) / 4) + 1)
        columns = np.sort(np.argsort(-curvature.diagonal, kind="stable")[:size])
    rows, means = curvature.rows, curvature.means[columns]
    sampled = sizes @ sizes > _AFFORDABLE and design.n_samples > _ROWS_PER_COLUMN * columns.size
    if not sampled:
        hessian = design.gram(columns, rows) - curvature.total * np.outer(means, means)
        return DenseBlock(columns, hessian)
    # Rows that weigh more in the Hessian are drawn more often, and weighted down to match.
    weight = rows * design.row_scale**2 * (sizes + 1)
    chance = np.minimum(weight * (_ROWS_PER_COLUMN * columns.size / weight.sum()), 1)
    drawn = np.random.default_rng(0).random(rows.size) < chance
    rows = np.divide(rows, chance, out=np.zeros(rows.size), where=drawn)
    means = design.rmatvec(rows)[columns] / rows.sum()
    hessian = design.gram(columns, rows) - rows.sum() * np.outer(means, means)
    # Keep the sample's correlations, and the true diagonal.
    diagonal = curvature.diagonal[columns]
    ratio = np.sqrt(diagonal / np.maximum(hessian.diagonal(), diagonal / 2))
    hessian *= ratio * ratio[:, None]
    np.fill_diagonal(hessian, diagonal * 1.001)
    return DenseBlock(columns, hessian)


def _softmax_inverse(
    block: DenseBlock, curvature: SoftmaxCurvature, extra: Floats, free: Bools
) -> Inverse:
    """Along each eigenvector of the classes' factor, it is a multiple of the terms' Hessian."""
    count = len(curvature.classes)
    centred = null_space(np.ones((1, count)))
    sizes, vectors = np.linalg.eigh(centred.T @ curvature.classes @ centred)
    sizes, directions = np.maximum(sizes, 1e-12), (centred @ vectors).T
    inverses = [
        _inverse(block, curvature.terms.diagonal, extra[::count] / size, free[::count])
        for size in sizes
    ]

    def apply(residual: Floats) -> Floats:
        along = zip(inverses, directions @ residual.reshape(-1, count).T, sizes, strict=True)
        solved = np.array([inverse(part) / size for inverse, part, size in along])
        return np.asarray(solved.T @ directions).ravel()

    return apply


def _inverse(block: DenseBlock, diagonal: Floats, extra: Floats, free: Bools) -> Inverse:
    inverse = np.divide(1, diagonal + extra, out=np.zeros(free.size), where=free)
    inside = free[block.columns]
    columns = block.columns[inside]
    dense = block.hessian[np.ix_(inside, inside)]
    # The jitter keeps a singular block, as of two terms that always come together, definite.
    dense[np.diag_indices(columns.size)] += extra[columns] + 1e-8 * diagonal[columns]
    factor, failed = lapack.dpotrf(dense.T, overwrite_a=True)

    def apply(residual: Floats) -> Floats:
        solved = residual * inverse
        if columns.size and not failed:
            solved[columns] = lapack.dpotrs(factor, residual[columns])[0]
        return solved

    return apply
