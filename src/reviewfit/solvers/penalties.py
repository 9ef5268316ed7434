"""Penalties, with the operations that the solvers need."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Floats


@dataclass(frozen=True)
class Penalty:
    value: Callable[[Floats], float]
    # (w, loss gradient, lambda_): the objective's subgradient of least norm
    subgradient: Callable[[Floats, Floats, float], Floats]
    # (v, steps, lambda_): the w that minimises Σ (w − v)² / (2 steps) + lambda_ x value(w)
    prox: Callable[[Floats, Floats, float], Floats]
    # (w, lambda_): the c for which c ‖w‖² / 2 has the gradient of the penalty's smooth part at w
    curvature: Callable[[Floats, float], float]
    # (loss gradient at w = 0): the smallest lambda that keeps every weight at 0, if there is one
    dual_norm: Callable[[Floats], float] | None = None
    quadratic: bool = False
    nonsmooth_at_origin: bool = False  # it is smooth everywhere except at w = 0
    l1_factor: float = 0.0  # the multiple of ‖w‖₁ that it contains

    @property
    def sparse(self) -> bool:
        """Return True if it is not smooth where any weight is 0, and so sets weights to 0."""
        return self.l1_factor > 0


def norm(vector: Floats) -> float:
    return float(np.sqrt(vector @ vector))


def _soft_threshold(values: Floats, limit: Floats | float) -> Floats:
    return np.asarray(values - np.clip(values, -limit, limit))


def _norm_subgradient(weights: Floats, gradient: Floats, lambda_: float) -> Floats:
    if weights.any():
        return gradient + lambda_ / norm(weights) * weights
    return gradient * (1 - lambda_ / norm(gradient) if norm(gradient) > lambda_ else 0.0)


def _norm_prox(values: Floats, steps: Floats, lambda_: float) -> Floats:
    """Return v r / (r + lambda_ x steps), where r solves ‖v / (r + lambda_ x steps)‖ = 1."""
    offsets = lambda_ * np.where(steps > 0, steps, 1.0)
    if norm(values / offsets) <= 1:
        return np.zeros_like(values)
    radius = max(norm(values) - float(offsets.max()), 0.0)
    for _ in range(100):  # Newton's method on the reciprocal rises to the root from below
        ratios = values / (radius + offsets)
        size = norm(ratios)
        step = (size - 1) * size**2 / float(ratios**2 @ (1 / (radius + offsets)))
        radius += step
        if step <= 1e-13 * radius:
            break
    return values * radius / (radius + offsets)


def _elastic_net(ratio: float) -> Penalty:
    """Return ratio x ‖w‖₁ + (1 − ratio) x ‖w‖₂², for a ratio above 0."""

    def subgradient(weights: Floats, gradient: Floats, lambda_: float) -> Floats:
        off_zero = gradient + lambda_ * (ratio * np.sign(weights) + 2 * (1 - ratio) * weights)
        return np.where(weights != 0, off_zero, _soft_threshold(gradient, ratio * lambda_))

    def prox(values: Floats, steps: Floats, lambda_: float) -> Floats:
        thresholded = _soft_threshold(values, ratio * lambda_ * steps)
        return thresholded / (1 + 2 * (1 - ratio) * lambda_ * steps)

    return Penalty(
        value=lambda w: float(ratio * np.abs(w).sum() + (1 - ratio) * (w @ w)),
        subgradient=subgradient,
        prox=prox,
        curvature=lambda weights, lambda_: 2 * (1 - ratio) * lambda_,
        dual_norm=lambda gradient: float(np.abs(gradient).max()) / ratio,
        l1_factor=ratio,
    )


PENALTIES = {
    "ridge": Penalty(
        value=lambda weights: float(weights @ weights),
        subgradient=lambda weights, gradient, lambda_: gradient + 2 * lambda_ * weights,
        prox=lambda values, steps, lambda_: values / (1 + 2 * lambda_ * steps),
        curvature=lambda weights, lambda_: 2 * lambda_,
        quadratic=True,
    ),
    "l2norm": Penalty(
        value=norm,
        subgradient=_norm_subgradient,
        prox=_norm_prox,
        curvature=lambda weights, lambda_: lambda_ / norm(weights) if weights.any() else 0.0,
        dual_norm=norm,
        nonsmooth_at_origin=True,
    ),
    "l1": _elastic_net(1.0),
}


def penalty_of(name: str, l1_ratio: float | None) -> Penalty:
    return _elastic_net(l1_ratio) if name == "elasticnet" and l1_ratio else PENALTIES[name]
