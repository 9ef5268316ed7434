"""Softmax regression with a few parameters and lower bounds, for calibrating scores."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from reviewfit.arrays import Floats
from reviewfit.solvers.losses import log_softmax


def fit_bounded_softmax(basis: Floats, counts: Floats, penalty: Floats, lower: Floats) -> Floats:
    """Return the x ≥ `lower` that minimises xᵀ penalty x / 2 − Σ counts x log softmax(basis x).

    `basis` is (rows, classes, parameters) and `counts` (rows, classes). Each of Newton's steps is a
    least-squares problem within the bounds.
    """
    from scipy.optimize import lsq_linear  # slow to import, and only calibration needs it

    flat, totals = basis.reshape(-1, lower.size), counts.sum(axis=1)

    def objective(x: Floats) -> float:
        return float(x @ penalty @ x / 2 - (counts * log_softmax(basis @ x)).sum())

    x = np.maximum(lower, 0.0)
    for _ in range(100):
        probabilities = np.exp(log_softmax(basis @ x))
        fitted = (probabilities * totals[:, None]).ravel()
        gradient = (fitted - counts.ravel()) @ flat + penalty @ x
        means = np.einsum("rk,rkp->rp", probabilities, basis)
        hessian = (flat.T * fitted) @ flat - (means.T * totals) @ means + penalty
        root = cholesky(hessian + 1e-10 * totals.sum() * np.eye(x.size))
        target = -solve_triangular(root, gradient, trans="T")
        step = lsq_linear(root, target, (lower - x, np.inf), method="bvls").x
        if -gradient @ step < 1e-12 * totals.sum():
            return np.asarray(np.maximum(x + step, lower))
        sizes, current = 0.5 ** np.arange(30), objective(x)
        size = next((size for size in sizes if objective(x + size * step) < current), 0.0)
        x = np.maximum(x + size * step, lower)
    return x
