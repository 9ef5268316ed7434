"""Which reviews are used, and which of them train, validate and test.

Every choice follows hashes of the seed and of the reviews themselves, never the order of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import SplitSpec
from reviewfit.corpus.duplicates import merge_groupings
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION

_GIANT_SHARE, _GIANT_SIZE = 0.05, 20
_CHECK_LABELS = (
    "Check `label`, `rating_scale` and `sample`; `reviewfit inspect` shows the labels that were "
    "read."
)
_SPARE_COPIES = (
    "Check that `text` is the right column. If they are separate reviews, raise `similarity` (up "
    "to 1), or set `duplicates: ignore`."
)


@dataclass(frozen=True)
class Reviews:
    """One entry for each row that was read."""

    y: Floats
    side: Ints  # 1 positive, -1 negative, 0 neutral
    key: Hashes  # of the text
    length: Ints
    group: Ints  # the user's; -1 where there is none
    time: Floats
    supplied: Ints  # the part that the corpus assigns, or NO_PART


@dataclass(frozen=True)
class SplitFindings:
    kind: str  # random, supplied or time
    copies: int
    near_copies_sought: bool
    test_rows_with_copy_in_training: int
    largest_group: int
    giant_group: bool


@dataclass(frozen=True)
class Split:
    part: Ints
    group: Hashes  # the unit that intervals resample
    dropped: dict[str, int]
    findings: SplitFindings


def mix(*values: Hashes | int) -> Hashes:
    """A well-spread hash of several 64-bit values."""
    mixed = np.zeros(1, np.uint64)
    for value in values:
        mixed = (mixed ^ np.asarray(value, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def split_reviews(
    reviews: Reviews, kept: Bools, spec: SplitSpec, copies_of: Callable[[Ints], Ints]
) -> Split:
    """`copies_of` gives some rows' families of copies."""
    identity = _identities(reviews, kept)
    rows, dropped = _choose(reviews, np.flatnonzero(kept), identity, spec, copies_of)
    copies = copies_of(rows)
    # A review without a group is a group of its own.
    own = np.where(reviews.group[rows] >= 0, reviews.group[rows], -1 - np.arange(rows.size))
    related = merge_groupings(own, copies) if spec.by_group else copies
    units = _least(identity[rows], own if spec.duplicates == "ignore" else related)

    kind, parts = _assign(reviews, rows, units, spec)
    short = (parts == TRAIN) & (reviews.length[rows] < spec.min_tokens)
    dropped["too_short"] = int(short.sum())
    parts[short] = NO_PART
    random = kind == "random" and not short.any()
    _check_classes(parts, reviews.side[rows], kind, units if random else None, spec)

    part, group = np.full(kept.size, NO_PART, np.int8), np.zeros(kept.size, np.uint64)
    part[rows], group[rows] = parts, _least(identity[rows], related)
    trained = np.zeros(copies.max() + 1, bool)
    trained[copies[parts == TRAIN]] = True
    largest = int(np.unique(units, return_counts=True)[1].max())
    findings = SplitFindings(
        kind=kind,
        copies=int(rows.size - np.count_nonzero(np.bincount(copies))) + dropped.get("copy", 0),
        near_copies_sought=spec.duplicates != "ignore",
        test_rows_with_copy_in_training=int(trained[copies[parts == TEST]].sum()),
        largest_group=largest,
        giant_group=kind == "random" and largest > max(_GIANT_SHARE * rows.size, _GIANT_SIZE),
    )
    return Split(part, group, {reason: n for reason, n in dropped.items() if n}, findings)


def _identities(reviews: Reviews, kept: Bools) -> Hashes:
    """A hash for each row. Rows alike in text and label are numbered, so that no two are equal."""
    alike = mix(reviews.key, np.where(kept, reviews.y, np.inf).view(np.uint64))
    order = np.argsort(alike)
    if (reviews.group >= 0).any() or np.isfinite(reviews.time).any() or reviews.supplied.max() >= 0:
        order = np.lexsort((reviews.supplied, reviews.time, reviews.group, alike))
    starts = np.flatnonzero(np.r_[True, np.diff(alike[order]) != 0])
    occurrence = np.empty(order.size, np.uint64)
    occurrence[order] = np.arange(order.size) - np.repeat(
        starts, np.diff(np.r_[starts, order.size])
    )
    return mix(alike, occurrence)


def _least(values: Hashes, groups: Ints) -> Hashes:
    """For each row, the least value in its group."""
    groups = groups - groups.min()
    least = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, groups, values)
    return np.asarray(least[groups])


def _choose(
    reviews: Reviews,
    rows: Ints,
    identity: Hashes,
    spec: SplitSpec,
    copies_of: Callable[[Ints], Ints],
) -> tuple[Ints, dict[str, int]]:
    """The rows that `duplicates: drop`, `balance` and `sample` leave, and how many each took."""
    dropped: dict[str, int] = {}
    cure = _CHECK_LABELS if spec.test else "Check the labels and `rating_scale`."
    random_key = mix(identity, spec.seed)

    def draw(some: Ints, count: int) -> Ints:
        return some[np.argsort(random_key[some])[:count]] if count < some.size else some

    def keep(reason: str, some: Ints) -> Ints:
        dropped[reason] = dropped.get(reason, 0) + rows.size - some.size
        return np.sort(some)

    def per_class(count: int) -> Ints:
        sides = [rows[reviews.side[rows] == side] for side in (1, -1, 0)]
        return np.concatenate([draw(some, count) for some in sides])

    _require_both_classes(reviews.side[rows], cure)
    if not spec.by_time and (reviews.supplied[rows] != NO_PART).any():
        rows = keep("in_no_part", rows[reviews.supplied[rows] != NO_PART])
    if spec.duplicates == "drop":  # keep the earliest, so that no test row has been trained on
        copies = copies_of(rows)
        order = np.lexsort((random_key[rows], reviews.supplied[rows], reviews.time[rows], copies))
        rows = keep("copy", rows[order[np.r_[True, np.diff(copies[order]) != 0]]])
        _require_both_classes(
            reviews.side[rows],
            f"`duplicates: drop` left out {dropped['copy']:,} reviews as copies. {_SPARE_COPIES}",
        )
    if spec.balance:
        rows = keep("balance", per_class(min((reviews.side[rows] == s).sum() for s in (1, -1))))
    if isinstance(spec.sample, int):
        if spec.balance:
            rows = keep("sample", per_class(spec.sample // 2))
        rows = keep("sample", draw(rows, spec.sample))
    _require_both_classes(reviews.side[rows], cure)
    return rows, dropped


def _assign(reviews: Reviews, rows: Ints, units: Hashes, spec: SplitSpec) -> tuple[str, Ints]:
    """How the split was made, and each row's part."""
    supplied, side = reviews.supplied[rows].copy(), reviews.side[rows]
    random_key = mix(units, spec.seed, spec.resample + 1)
    if spec.by_time:
        _, moment, sizes = np.unique(reviews.time[rows], return_inverse=True, return_counts=True)
        return "time", _cut(1 - _midpoints(sizes), spec.test, spec.validation)[moment]
    if (reviews.supplied == TEST).any() and not (supplied == TEST).any():  # its labels are secret
        stand_in = supplied == VALIDATION
        supplied = np.where(stand_in, TEST, supplied if stand_in.any() else NO_PART).astype(np.int8)
    if (supplied == NO_PART).all():
        return "random", stratified_group_split(random_key, side, spec.test, spec.validation)
    if spec.resample:
        raise UserError(
            "This corpus comes with its own split, which `resamples` cannot redraw. Remove "
            "`resamples`, or point `path` at the training part alone."
        )
    training = supplied == TRAIN
    if training.any() and not (supplied == VALIDATION).any():
        supplied[training] = stratified_group_split(
            random_key[training], side[training], 0, spec.validation
        )
    return "supplied", supplied


def _midpoints(sizes: Ints) -> Floats:
    """Where each group's middle falls, from 0 to 1, when the groups are laid end to end."""
    return np.asarray((np.cumsum(sizes) - sizes / 2) / sizes.sum())


def _cut(positions: Floats, test: float, validation: float) -> Ints:
    limits = [positions < test, positions < test + validation]
    return np.select(limits, [TEST, VALIDATION], TRAIN).astype(np.int8)


def stratified_group_split(random_key: Hashes, side: Ints, test: float, validation: float) -> Ints:
    """Give each group (the rows of one key) a part, so that each class gets the same shares."""
    _, member_of, sizes = np.unique(random_key, return_inverse=True, return_counts=True)
    majority = np.sign(np.bincount(member_of, side))
    # Groups that would fill over half of a held-out part are placed last, among the training rows.
    oversized = sizes > max(max(test, validation) * random_key.size / 2, 1)
    parts = np.empty(sizes.size, np.int8)
    for stratum in np.unique(majority):
        groups = np.flatnonzero(majority == stratum)
        groups = groups[np.argsort(oversized[groups], kind="stable")]
        parts[groups] = _cut(_midpoints(sizes[groups]), test, validation)
    for part, wanted in ((TEST, test), (VALIDATION, validation)):
        training = np.flatnonzero(parts == TRAIN)
        # If every group was too large for this part, it takes the smallest one from training.
        if wanted and not (parts == part).any() and training.size > 1:
            parts[training[np.argmin(sizes[training])]] = part
    return parts[member_of]


def _require_both_classes(side: Ints, cure: str) -> None:
    positive, negative = int((side > 0).sum()), int((side < 0).sum())
    if not positive or not negative:
        raise UserError(
            f"A fit needs reviews of both classes, and this dataset keeps {positive:,} positive "
            f"and {negative:,} negative. {cure}"
        )


def _check_classes(
    parts: Ints, side: Ints, kind: str, units: Hashes | None, spec: SplitSpec
) -> None:
    """`units` are the groups that were split, or None if something else decided the parts."""
    shares = {TEST: spec.test, VALIDATION: spec.validation}
    shares[TRAIN] = 1 - sum(shares.values())
    for part, name in ((TRAIN, "training"), (TEST, "test"), (VALIDATION, "validation")):
        positive, negative = (int((side[parts == part] == s).sum()) for s in (1, -1))
        optional = part == VALIDATION or (part == TEST and not spec.test)
        if (positive and negative) or (optional and not (parts == part).any()):
            continue
        lowered = (
            "`split.test`, `split.validation` or `min_tokens`" if spec.test else "`validation`"
        )
        cure = {
            TRAIN: f"Add reviews, or lower {lowered}.",
            VALIDATION: f"Add reviews, raise `{spec.validation_key}`, or set it to 0.",
            TEST: "Add reviews of the rarer class, or raise `split.test`.",
        }[part]
        if kind == "supplied" and part != VALIDATION:
            cure = "Change the supplied split, so that each part has both classes."
        if units is not None:
            lacking = units[side == (-1 if positive else 1)]
            groups = np.unique(lacking).size
            if lacking.size * shares[part] >= 1 and groups < lacking.size:  # groups are the cause
                cure = _too_few_groups(lacking.size, groups, spec)
        raise UserError(
            f"The {name} rows need both classes, but hold {positive:,} positive and {negative:,} "
            f"negative reviews (of {(side > 0).sum():,} and {(side < 0).sum():,} in all). {cure}"
        )


def _too_few_groups(reviews: int, groups: int, spec: SplitSpec) -> str:
    kinds, cures = [], []
    if spec.by_group:
        key = "split.group" if spec.test else "groups"
        kinds.append(f"reviews of one `{key}`")
        cures.append(f"Choose a `{key}` with more values.")
    if spec.duplicates == "together":
        kinds.append("exact or near copies")
        cures.append(_SPARE_COPIES if spec.test else "Add other reviews.")
    return (
        f"The {reviews:,} reviews of the missing class form only {groups:,} group(s) of "
        f"{' or '.join(kinds)}, and a group stays on one side of the split. {' '.join(cures)}"
    )
