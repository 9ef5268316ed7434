"""The interface between a design matrix and the solvers, and its implementation for an array."""

from typing import Protocol

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.features.sparse_design import RowBlock, SparseDesign


class Design(Protocol):
    """A matrix X with a row for each sample and a column for each feature.

    Methods must not change their arguments, and must return new float64 arrays, which the caller
    may change. In the formulas, H is the diagonal matrix of the non-negative `row_weights`.
    """

    @property
    def n_samples(self) -> int: ...

    @property
    def n_features(self) -> int: ...

    @property
    def row_sizes(self) -> Ints:
        """Return the number of stored entries in each row, which measures the cost of a product."""

    def matvec(self, weights: Floats) -> Floats:
        """Return X w. The weights may have a column for each of several classes."""

    def rmatvec(self, values: Floats) -> Floats:
        """Return Xᵀ r. The values may have a column for each of several classes."""

    def gram_matvec(self, weights: Floats, row_weights: Floats) -> Floats:
        """Return Xᵀ H X w, which one pass over the matrix can compute."""

    def gram(self, columns: Ints, row_weights: Floats) -> Floats:
        """Return Xᵀ H X for the ascending `columns`. Rows of weight 0 should cost nothing."""

    def column_squares(self, row_weights: Floats) -> Floats:
        """Return the diagonal of Xᵀ H X: the weighted squared norm of each column."""

    def row_importance(self, row_weights: Floats) -> Floats:
        """Estimate each row's contribution to Xᵀ H X, up to a common factor.

        The preconditioner samples rows in proportion to it. A poor estimate only slows a fit.
        """


class DenseDesign:
    """A `Design` that is stored as a numpy array of the shape (samples, features)."""

    def __init__(self, matrix: Floats) -> None:
        # The solvers' tolerances, and their test for constant columns, assume double precision.
        self.matrix: Floats = np.ascontiguousarray(matrix, np.float64)
        self.n_samples, self.n_features = self.matrix.shape
        self.row_sizes: Ints = np.full(self.n_samples, self.n_features)

    def matvec(self, weights: Floats) -> Floats:
        return self.matrix @ weights

    def rmatvec(self, values: Floats) -> Floats:
        return self.matrix.T @ values

    def gram_matvec(self, weights: Floats, row_weights: Floats) -> Floats:
        return self.rmatvec(row_weights * self.matvec(weights))

    def gram(self, columns: Ints, row_weights: Floats) -> Floats:
        rows = np.flatnonzero(row_weights)
        block = self.matrix[np.ix_(rows, columns)]
        block *= np.sqrt(row_weights[rows])[:, None]
        return np.asarray(block.T @ block)

    def column_squares(self, row_weights: Floats) -> Floats:
        return np.asarray(np.einsum("i,ij,ij->j", row_weights, self.matrix, self.matrix))

    def row_importance(self, row_weights: Floats) -> Floats:
        squares = np.einsum("ij,ij->i", self.matrix, self.matrix)
        # Rows near 0 still affect the column means, so adding the mean keeps them in the sample.
        return np.asarray(row_weights * (squares + squares.mean()))


def with_row_access(matrix: Floats) -> SparseDesign:
    """Return a dense matrix in the form that `sgd` can read, at twice the memory.

    Every entry is stored as a different "count", and the table `tf` gives its value.
    """
    n_samples, n_features = matrix.shape
    columns = np.tile(np.arange(n_features, dtype=np.uint32), n_samples)
    counts = np.arange(matrix.size, dtype=np.min_scalar_type(matrix.size))
    bounds = np.arange(n_samples + 1, dtype=np.uint64) * np.uint64(n_features)
    columns.flags.writeable = counts.flags.writeable = False  # as stored counts are, for numba
    block = RowBlock(columns, counts, bounds[:-1], bounds[1:], 0)
    return SparseDesign([block], matrix.ravel(), np.ones(n_samples), np.ones(n_features))
