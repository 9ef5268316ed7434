"""The condition number of the centred design matrix, and whether its columns are dependent."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack

from reviewfit.arrays import Floats
from reviewfit.features.design import Design
from reviewfit.record import Record
from reviewfit.sharded import divide
from reviewfit.solvers.objective import Data, transposed_product
from reviewfit.solvers.penalties import norm

_DENSE_FEATURES = 2048
_LANCZOS_STEPS = 300
_NULL = 1e-12  # an eigenvalue under this fraction of the largest counts as 0
_MAX_GROWTH = 1e11  # beyond it, rounding errors in the null space resemble a small eigenvalue


@dataclass(frozen=True)
class Condition(Record):
    number: float
    exact: bool  # if False, the number is a lower bound


def has_many_solutions(data: Data) -> bool:
    """Return True if the columns are dependent, so that an unpenalised fit has many solutions.

    Above 2,048 columns it detects only the usual causes: too few rows, or proportional columns.
    """
    varying, design = np.flatnonzero(data.varying), data.design
    if varying.size >= data.n_samples:
        return True
    if varying.size < 2:
        return False
    scale = np.sqrt(data.null_curvature.diagonal[varying])
    if varying.size <= _DENSE_FEATURES:
        correlations = data.null_curvature.submatrix(varying) / scale / scale[:, None]
        return bool(lapack.dpstrf(correlations, tol=1e-10)[2] < varying.size)
    # Proportional columns have equal scaled products with any vector. Try two random vectors.
    probes = np.random.default_rng(0).standard_normal((2, data.n_samples))
    sums = (transposed_product(design, divide(probe - probe.mean(), design)) for probe in probes)
    first, second = (np.abs(values[varying]) / scale for values in sums)
    order = np.argsort(first)
    is_tied = [np.abs(np.diff(v[order])) <= 1e-11 * v[order][1:] for v in (first, second)]
    return bool((is_tied[0] & is_tied[1]).any())


def condition_number(data: Data) -> Condition:
    """Return the ratio of the largest to the smallest non-zero singular value.

    Above 2,048 columns it comes from Lanczos' method, and is a lower bound.
    """
    varying = np.flatnonzero(data.varying)
    if not varying.size:
        return Condition(1.0, True)
    if exact := varying.size <= _DENSE_FEATURES:
        values = np.linalg.eigvalsh(data.null_curvature.submatrix(varying))
    else:
        values = _ritz_values(data.design)
    values = values[values > _NULL * values.max()]
    return Condition(float(np.sqrt(values.max() / values.min())), exact)


def _ritz_values(design: Design) -> Floats:
    """Estimate the eigenvalues of XᵀX or X Xᵀ by Lanczos' method.

    It uses the smaller matrix, as rounding errors would expose the larger one's null space.
    """

    def centred(values: Floats) -> Floats:
        return np.asarray(values - values.mean())

    def product(vector: Floats) -> Floats:
        if design.n_features < design.n_samples:
            return design.rmatvec(centred(design.matvec(vector)))
        return centred(design.matvec(design.rmatvec(centred(vector))))

    size = min(design.n_features, design.n_samples)
    vector = product(np.random.default_rng(0).standard_normal(size))
    vector /= norm(vector)
    previous, alpha, beta = 0 * vector, [], [0.0]
    growth = [0.0, 1.0]  # how much the recurrence amplifies rounding errors in the null space
    for _ in range(min(_LANCZOS_STEPS, vector.size - 1)):
        residual = product(vector) - beta[-1] * previous
        alpha.append(float(vector @ residual))
        residual -= alpha[-1] * vector
        beta.append(norm(residual))
        if beta[-1] <= _NULL * alpha[0]:
            break
        growth.append(-(alpha[-1] * growth[-1] + beta[-2] * growth[-2]) / beta[-1])
        if abs(growth[-1]) > _MAX_GROWTH:
            break
        previous, vector = vector, residual / beta[-1]
    return np.asarray(eigvalsh_tridiagonal(alpha, beta[1:-1]))
