"""Penalties. `strength` is lambda."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Floats


@dataclass(frozen=True)
class Penalty:
    value: Callable[[Floats], float]
    # (w, loss gradient, strength): the objective's subgradient of least norm
    subgradient: Callable[[Floats, Floats, float], Floats]
    # (v, steps, strength): the w that minimises Σ (w − v)² / (2 steps) + strength x value(w)
    prox: Callable[[Floats, Floats, float], Floats]
    # (w, strength): the c for which c ‖w‖² / 2 has the slope of the penalty's smooth part at w
    stiffness: Callable[[Floats, float], float]


def norm(vector: Floats) -> float:
    return float(np.sqrt(vector @ vector))


def _soft_threshold(values: Floats, limit: Floats | float) -> Floats:
    return np.asarray(values - np.clip(values, -limit, limit))


def _norm_subgradient(weights: Floats, gradient: Floats, strength: float) -> Floats:
    if weights.any():
        return gradient + strength / norm(weights) * weights
    return gradient * (1 - strength / norm(gradient) if norm(gradient) > strength else 0.0)


def _norm_prox(values: Floats, steps: Floats, strength: float) -> Floats:
    """w = v r / (r + strength x steps), where r = ‖w‖ solves ‖v / (r + strength x steps)‖ = 1."""
    offsets = strength * np.where(steps > 0, steps, 1.0)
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


PENALTIES = {
    "ridge": Penalty(
        value=lambda weights: float(weights @ weights),
        subgradient=lambda weights, gradient, strength: gradient + 2 * strength * weights,
        prox=lambda values, steps, strength: values / (1 + 2 * strength * steps),
        stiffness=lambda weights, strength: 2 * strength,
    ),
    "l2norm": Penalty(
        value=norm,
        subgradient=_norm_subgradient,
        prox=_norm_prox,
        stiffness=lambda weights, strength: strength / norm(weights) if weights.any() else 0.0,
    ),
    "l1": Penalty(
        value=lambda weights: float(np.abs(weights).sum()),
        subgradient=lambda weights, gradient, strength: np.where(
            weights != 0,
            gradient + strength * np.sign(weights),
            _soft_threshold(gradient, strength),
        ),
        prox=lambda values, steps, strength: _soft_threshold(values, strength * steps),
        stiffness=lambda weights, strength: 0.0,
    ),
}
