"""Fit a blend, using only the validation rows or the out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.config.choices import BlendWeights
from reviewfit.config.specs import TrainingRows
from reviewfit.corpus.partition import Partition
from reviewfit.model.blend import Blend, SingleModel
from reviewfit.model.file import BlendPart
from reviewfit.solvers.monitor import Status
from reviewfit.training.calibration import (
    calibrate,
    fit_bounded_softmax,
    fit_logistic,
    platt_scaling,
)
from reviewfit.training.fit_report import FitReport, FitResult, constant_score

# Precisions of the normal priors on the coefficients: on their differences, and on their sizes.
_TOWARD_EQUAL, _TOWARD_ZERO = 0.5, 0.04
# Learned weights must lower the total log loss by this much, plus this share of it.
_MIN_GAIN, _MIN_RELATIVE_GAIN = 1.0, 0.01
_SMALLEST_WEIGHT = 0.005  # a member with less is left out
_WORST_FIRST: list[Status] = ["diverged", "max_iterations"]


@dataclass(frozen=True)
class Member:
    experiment: str
    node: str  # the name of its fit's node
    model: SingleModel
    result: FitResult


def fit_blend(
    members: Sequence[Member], split: Partition, kind: BlendWeights
) -> tuple[Blend, FitResult]:
    """Return the weighted sum of the members' scores that predicts the validation rows best."""
    split.require_validation("`blend` needs")
    # Out-of-fold scores exist only for a member's `train_size`. Smaller samples lie within larger.
    sizes = [size for m in members if isinstance(size := m.result.report.train_size, int)]
    train_size: int | str = min(sizes) if sizes and split.report.rules.inner_folds else "all"
    partition = split.training_on(TrainingRows(train_size))
    held_out = np.array([m.result.scores_by_row(split)[partition.held_out] for m in members])
    is_validation = partition.validating[partition.held_out]
    scores = held_out[:, is_validation]
    y, reports = partition.y[partition.validating], [member.result.report for member in members]
    if split.classes:
        logits = np.array([r.calibration.unbiased(s) for r, s in zip(reports, scores, strict=True)])
        factors, intercept = _class_factors(logits, y, kind), 0.0
        weights = factors / factors.sum()
    else:
        weights, factors, intercept = _two_class_factors(scores, np.sign(y - split.midpoint), kind)
    kept = np.flatnonzero(weights)  # the others would only make predictions slower
    used = [members[index] for index in kept.tolist()]
    parts = [
        BlendPart(member.experiment, factor, member.result.report.row_scale)
        for member, factor in zip(used, factors[kept].tolist(), strict=True)
    ]
    blend = Blend.of([m.model for m in used], parts, intercept)
    blended = blend.combine(list(held_out[kept]))
    calibration = calibrate(partition, blended[is_validation])
    if split.classes and any(report.calibration.offsets for report in reports):
        equal = np.ones(len(split.classes))
        calibration = calibrate(partition, blended[is_validation], blend.loss, equal)
    reports, n_terms = [member.result.report for member in used], len(blend.features())
    statuses = {report.status for report in reports}
    report = FitReport(
        loss=blend.loss,
        calibration=calibration,
        constant_score=constant_score(blend.loss, split),
        n_train=max(report.n_train or 0 for report in reports),
        train_size=train_size,
        n_features=n_terms,
        terms_available=n_terms,
        status=next((status for status in _WORST_FIRST if status in statuses), "converged"),
        members=[member.node for member in used if not member.model.encoders],
        blend_weights=dict(zip((m.experiment for m in members), weights.tolist(), strict=True)),
        encoders=blend.encoders,
        covariates={covariate.column: covariate.describe() for covariate in blend.covariates},
        refitted=any(report.refitted for report in reports),
    )
    result = FitResult(np.flatnonzero(partition.held_out), blended, report)
    return replace(blend, calibration=calibration), result


def _two_class_factors(
    scores: Floats, side: Floats, kind: BlendWeights
) -> tuple[Floats, Floats, float]:
    """Standardise each member's scores, take a weighted mean, and turn it into log odds.

    Return the weights, and the factors and the intercept that give those log odds.
    """
    means, deviations = scores.mean(axis=1), scores.std(axis=1)
    varies = np.ptp(scores, axis=1) > 0
    scales = np.divide(1, deviations, out=np.zeros(means.size), where=varies)
    standard = np.where(varies[:, None], (scores - means[:, None]) * scales[:, None], 0.0)
    weights: Floats = np.full(len(scores), 1 / len(scores))
    if kind == "learned" and varies.any():  # a constant or a diverged member gets no weight
        weights[~varies] = 0
        weights[varies] = learn_weights(standard[varies][:, side != 0], side[side != 0] > 0)
    offset, slope = platt_scaling((weights @ standard)[side != 0], side[side != 0] > 0)
    factors = slope * weights * scales
    return weights, factors, offset - float(factors[weights > 0] @ means[weights > 0])


def _class_factors(logits: Floats, y: Floats, kind: BlendWeights) -> Floats:
    """Return a factor for each member's logits, which have the shape (members, rows, classes)."""
    n_members, _, n_classes = logits.shape
    equal = np.full(n_members, 1 / n_members)
    if kind == "equal" or not np.isfinite(logits).all():
        return equal
    counts = np.eye(n_classes)[y.astype(int)] + 1 / y.size  # smoothed, as Platt's targets are
    factors = fit_bounded_softmax(np.moveaxis(logits, 0, 2), counts, _prior(n_members), 0 * equal)
    is_negligible = factors < _SMALLEST_WEIGHT * factors.sum()
    return np.where(is_negligible, 0, factors) if factors.any() else equal


def _prior(size: int) -> Floats:
    return _TOWARD_EQUAL * (np.eye(size) - 1 / size) + _TOWARD_ZERO * np.eye(size)


def learn_weights(scores: Floats, positive: Bools) -> Floats:
    """Return weights that add up to 1, for standardised scores of the shape (members, rows).

    They come from a logistic regression with non-negative coefficients. But equal weights are kept
    unless those fit clearly worse, because among similar members they predict new rows better.
    """
    equal = np.full(len(scores), 1 / len(scores))

    def fit(features: Floats) -> tuple[Floats, float]:
        """Return the coefficients without the intercept, and the total log loss."""
        fitted = fit_logistic(features, positive * 1.0, _prior(len(features)), 0.0)
        log_odds = fitted[0] + fitted[1:] @ features
        return fitted[1:], np.logaddexp(0, np.where(positive, -log_odds, log_odds)).sum()

    (learned, loss), (_, equal_loss) = fit(scores), fit((equal @ scores)[None])
    if equal_loss - loss <= _MIN_GAIN + _MIN_RELATIVE_GAIN * equal_loss:
        return equal
    learned[learned < _SMALLEST_WEIGHT * learned.sum()] = 0
    return np.asarray(learned / learned.sum())
