"""Fit a blend, using only the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import VALIDATION
from reviewfit.model.blend import Blend, make_blend
from reviewfit.model.file import BlendPart
from reviewfit.model.linear import LinearModel
from reviewfit.solvers.monitor import Status
from reviewfit.training.calibration import learn_calibration, platt_scaling
from reviewfit.training.fit_report import FitReport, FitResult


@dataclass(frozen=True)
class Member:
    experiment: str
    node: str  # the name of its fit's node
    model: LinearModel
    result: FitResult


def fit_blend(members: Sequence[Member], partition: Partition) -> tuple[Blend, FitResult]:
    """Standardise each member's scores, average them, and turn the average into log odds."""
    partition.require_validation("`blend` needs")
    is_validation = partition.part[partition.held_out] == VALIDATION
    scores = np.array([member.result.scores[is_validation] for member in members])
    means, deviations = scores.mean(axis=1), scores.std(axis=1)
    varies = np.ptp(scores, axis=1) > 0
    factors = np.divide(1 / len(members), deviations, out=np.zeros(means.size), where=varies)
    average = factors @ (scores - means[:, None])
    side = np.sign(partition.y[partition.part == VALIDATION] - partition.midpoint)
    offset, slope = platt_scaling(average[side != 0], side[side != 0] > 0)

    parts = [
        BlendPart(member.experiment, slope * factor, member.result.report.row_scale)
        for member, factor in zip(members, factors.tolist(), strict=True)
    ]
    blend = make_blend([m.model for m in members], parts, offset - slope * float(factors @ means))
    held_out = blend.combine([member.result.scores for member in members])
    calibration = learn_calibration(partition, held_out)
    result = FitResult(held_out, calibration.ratings(held_out), _report(blend, members, partition))
    return replace(blend, calibration=calibration), result


def _report(blend: Blend, members: Sequence[Member], partition: Partition) -> FitReport:
    reports, n_terms = [member.result.report for member in members], len(blend.features())
    statuses = {report.status for report in reports}
    faults: list[Status] = ["diverged", "max_iterations"]
    return replace(
        FitReport.without_solver("logistic", partition),
        n_train=max(report.n_train or 0 for report in reports),
        n_features=n_terms,
        terms_available=n_terms,
        status=next((fault for fault in faults if fault in statuses), "converged"),
        members=[member.node for member in members],
        refitted=any(report.refitted for report in reports),
    )
