"""The decisions that need every row: the scale, which rows are kept, and whether to stop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Floats, Ints
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.accounting import Account, account_for, malformed_error
from reviewfit.corpus.scales import LabelKind, Scale, detect_scale
from reviewfit.errors import UserError
from reviewfit.io.headings import LABELS, is_known
from reviewfit.io.read_report import ReadReport, RowShard
from reviewfit.io.rows import Fault


@dataclass(frozen=True)
class Labels:
    y: Floats  # for every row, kept or not
    kept: Bools
    scale: tuple[float, float]  # a label above its midpoint is positive
    kind: LabelKind
    account: Account


def resolve_labels(shards: Sequence[RowShard], spec: LabelSpec) -> Labels:
    """The labels of a dataset. Its shards' rows need not hold their text."""
    reports = [shard.report for shard in shards]
    if not any(report.files for report in reports):
        raise UserError(f"{', '.join(reports[0].skipped) or 'The dataset'} is empty.")
    y, worded, fault = (
        np.concatenate([shard.rows[name].to_numpy() for shard in shards])
        for name in ("label", "worded", "fault")
    )
    scale = _scale(y, worded, fault, reports, spec.rating_scale)
    sound = fault == Fault.NONE
    outside = sound & ((y < scale.low) | (y > scale.high))
    fault[outside] = np.where(y[outside] == 0, Fault.UNRATED, Fault.OUT_OF_SCALE)
    if spec.neutral == "drop":
        fault[sound & (y == scale.midpoint)] = Fault.NEUTRAL
    kept = fault == Fault.NONE
    counts = {
        f"{value:.15g}": int(count) for value, count in zip(*_histogram(y[kept]), strict=True)
    }
    account = account_for(shards, fault, scale, counts)
    if stray := np.unique(y[fault == Fault.OUT_OF_SCALE])[:5].tolist():
        account.examples[Fault.OUT_OF_SCALE.reason] = [f"{value:g}" for value in stray]
    if message := malformed_error(account, spec.max_malformed):
        raise UserError(message)
    return Labels(y, kept, (scale.low, scale.high), scale.kind, account)


def _histogram(y: Floats) -> tuple[Floats, Ints]:
    counted = pc.value_counts(y + 0.0)  # -0.0 becomes 0.0
    values, counts = (counted.field(name).to_numpy() for name in ("values", "counts"))
    order = np.argsort(values)
    return values[order], counts[order]


def _scale(
    y: Floats,
    worded: Bools,
    fault: Bytes,
    reports: Sequence[ReadReport],
    given: Sequence[float] | None,
) -> Scale:
    """Where words and numbers are mixed, the rarer of the two is marked in `fault`."""
    if reports[0].categorical:
        return Scale(0.0, 1.0, "classes")
    sound = fault == Fault.NONE
    if 2 * np.count_nonzero(sound & worded) > np.count_nonzero(sound):
        fault[sound & ~worded & (y != 0) & (y != 1)] = Fault.OUT_OF_SCALE
        note = "The labels are words: 1 stands for positive, and 0 for negative."
        return Scale(0.0, 1.0, "polarity", note + (" `rating_scale` is not used." if given else ""))
    files = [file for shard in reports for file in shard.files]
    scale = (
        Scale(float(given[0]), float(given[1]), "stars")
        if given
        else detect_scale(
            *_histogram(y[sound & ~worded]),
            stars=any(shard.stars for shard in reports) or any(file.stars for file in files),
            tops=sorted({top for shard in reports for top in shard.tops}),
            rated=any(is_known((file.label or "").split(".")[-1], LABELS[:1]) for file in files),
        )
    )
    if (scale.low, scale.high) != (0, 1):
        fault[sound & worded] = Fault.UNREADABLE_LABEL
    return scale
