"""What the centred design matrix is like: whether its columns are dependent, and its condition."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack

from reviewfit.arrays import Floats
from reviewfit.record import Record
from reviewfit.solvers.objective import Data
from reviewfit.solvers.penalties import norm

_DENSE_FEATURES = 2048
_LANCZOS_STEPS = 300
_NULL = 1e-12  # an eigenvalue under this share of the largest is taken for 0
_MOST_GROWTH = 1e11  # of rounding errors in the null space, before they pass for a small eigenvalue


@dataclass(frozen=True)
class Condition(Record):
    number: float
    exact: bool  # else it is a lower bound


def has_many_solutions(data: Data) -> bool:
    """Whether the columns are dependent, so that an unpenalised fit is one of many.

    Past 2,048 columns it finds only the usual causes: too few rows, or proportional columns.
    """
    varying, design = np.flatnonzero(data.varying), data.design
    if varying.size >= design.n_samples:
        return True
    if varying.size < 2:
        return False
    scale = np.sqrt(data.null_curvature.diagonal[varying])
    if varying.size <= _DENSE_FEATURES:
        correlations = _hessian(data) / scale / scale[:, None]
        return bool(lapack.dpstrf(correlations, tol=1e-10)[2] < varying.size)
    probes = np.random.default_rng(0).standard_normal((2, design.n_samples))
    first, second = (np.abs(design.rmatvec(p - p.mean())[varying]) / scale for p in probes)
    order = np.argsort(first)
    alike = [np.abs(np.diff(v[order])) <= 1e-11 * v[order][1:] for v in (first, second)]
    return bool((alike[0] & alike[1]).any())


def condition_number(data: Data) -> Condition:
    """The largest over the smallest non-zero singular value.

    Past 2,048 columns it comes from Lanczos' method, and is a lower bound.
    """
    exact = int(data.varying.sum()) <= _DENSE_FEATURES
    if not data.varying.any():
        return Condition(1.0, True)
    values = np.linalg.eigvalsh(_hessian(data)) if exact else _ritz_values(data)
    values = values[values > _NULL * values.max()]
    return Condition(float(np.sqrt(values.max() / values.min())), exact)


def _hessian(data: Data) -> Floats:
    curvature, varying = data.null_curvature, np.flatnonzero(data.varying)
    means = curvature.means[varying]
    return data.design.gram(varying, curvature.rows) - curvature.total * np.outer(means, means)


def _ritz_values(data: Data) -> Floats:
    """Of XᵀX or X Xᵀ, whichever is smaller: rounding would find the larger one's null space."""
    design = data.design

    def centred(values: Floats) -> Floats:
        return np.asarray(values - values.mean())

    def product(vector: Floats) -> Floats:
        if design.n_features < design.n_samples:
            return design.rmatvec(centred(design.matvec(vector)))
        return centred(design.matvec(design.rmatvec(centred(vector))))

    vector = product(
        np.random.default_rng(0).standard_normal(min(design.n_features, design.n_samples))
    )
    vector /= norm(vector)
    previous, alpha, beta = 0 * vector, [], [0.0]
    growth = [0.0, 1.0]  # how much the recurrence amplifies rounding errors in the null space
    for _ in range(min(_LANCZOS_STEPS, vector.size - 1)):
        following = product(vector) - beta[-1] * previous
        alpha.append(float(vector @ following))
        following -= alpha[-1] * vector
        beta.append(norm(following))
        if beta[-1] <= _NULL * alpha[0]:
            break
        growth.append(-(alpha[-1] * growth[-1] + beta[-2] * growth[-2]) / beta[-1])
        if abs(growth[-1]) > _MOST_GROWTH:
            break
        previous, vector = vector, following / beta[-1]
    return np.asarray(eigvalsh_tridiagonal(alpha, beta[1:-1]))
