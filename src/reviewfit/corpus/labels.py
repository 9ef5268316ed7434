"""The decisions that need every row: the scale, which rows are kept, and whether to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Floats, Ints
from reviewfit.corpus.accounting import account, malformed_error
from reviewfit.corpus.scales import Scale, detect_scale
from reviewfit.errors import UserError
from reviewfit.files import Json
from reviewfit.io.headings import LABELS, is_known
from reviewfit.io.rows import Fault


@dataclass(frozen=True)
class Labels:
    y: Floats  # for every row, kept or not
    kept: Bools
    scale: tuple[float, float]  # a label above its midpoint is positive
    kind: str  # stars, polarity or classes
    accounting: Json


def resolve_labels(
    shards: Sequence[tuple[pa.Table, Json]],
    *,
    rating_scale: Sequence[float] | None = None,
    neutral: str = "drop",
    max_malformed: float = 0.01,
) -> Labels:
    """The labels of a dataset, from each shard's rows (with or without text) and facts."""
    facts = [shard_facts for _, shard_facts in shards]
    if not any(shard["files"] for shard in facts):
        raise UserError(f"{', '.join(facts[0]['skipped']) or 'The dataset'} is empty.")
    y, worded, fault = (_column(shards, name) for name in ("label", "worded", "fault"))
    scale = _scale(y, worded, fault, facts, rating_scale)
    sound = fault == Fault.NONE
    outside = sound & ((y < scale.low) | (y > scale.high))
    fault[outside] = np.where(y[outside] == 0, Fault.UNRATED, Fault.OUT_OF_SCALE)
    if neutral == "drop":
        fault[sound & (y == scale.midpoint)] = Fault.NEUTRAL
    kept = fault == Fault.NONE
    accounting = account(shards, fault, scale)
    accounting["labels"] = {
        f"{value:.15g}": int(count) for value, count in zip(*_histogram(y[kept]), strict=True)
    }
    if stray := np.unique(y[fault == Fault.OUT_OF_SCALE])[:5].tolist():
        accounting["examples"][Fault.OUT_OF_SCALE.reason] = [f"{value:g}" for value in stray]
    if message := malformed_error(accounting, max_malformed):
        raise UserError(message)
    return Labels(y, kept, (scale.low, scale.high), scale.kind, accounting)


def _column(shards: Sequence[tuple[pa.Table, Json]], name: str) -> Any:
    return np.concatenate([rows[name].to_numpy() for rows, _ in shards])


def _histogram(y: Floats) -> tuple[Floats, Ints]:
    counted = pc.value_counts(y + 0.0)  # -0.0 becomes 0.0
    values, counts = (counted.field(name).to_numpy() for name in ("values", "counts"))
    order = np.argsort(values)
    return values[order], counts[order]


def _scale(
    y: Floats, worded: Bools, fault: Bytes, facts: Sequence[Json], given: Sequence[float] | None
) -> Scale:
    """Where words and numbers are mixed, the rarer of the two is marked in `fault`."""
    if facts[0]["categorical"]:
        return Scale(0.0, 1.0, "classes")
    sound = fault == Fault.NONE
    if 2 * np.count_nonzero(sound & worded) > np.count_nonzero(sound):
        fault[sound & ~worded & (y != 0) & (y != 1)] = Fault.OUT_OF_SCALE
        note = "The labels are words: 1 stands for positive, and 0 for negative."
        return Scale(0.0, 1.0, "polarity", note + (" `rating_scale` is not used." if given else ""))
    files = [file for shard in facts for file in shard["files"]]
    scale = (
        Scale(float(given[0]), float(given[1]), "stars")
        if given
        else detect_scale(
            *_histogram(y[sound & ~worded]),
            stars=any(item["stars"] for item in (*facts, *files)),
            tops=sorted({top for shard in facts for top in shard["tops"]}),
            rated=any(is_known((file["label"] or "").split(".")[-1], LABELS[:1]) for file in files),
        )
    )
    if (scale.low, scale.high) != (0, 1):
        fault[sound & worded] = Fault.UNREADABLE_LABEL
    return scale
