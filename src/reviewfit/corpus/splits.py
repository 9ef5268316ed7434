"""Which reviews train, validate and test."""

from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import SplitSpec
from reviewfit.corpus.duplicates import merge_groupings
from reviewfit.corpus.folds import stratified_group_folds
from reviewfit.corpus.pool import SPARE_COPIES, ReviewPool
from reviewfit.corpus.reviews import Reviews, group_or_alone, identities, least_in_group, mix
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION

_GIANT_SHARE, _GIANT_SIZE = 0.05, 20


@dataclass(frozen=True)
class SplitFindings:
    kind: str  # random, supplied or time
    copies: int
    near_copies_sought: bool
    test_rows_with_copy_in_training: int
    largest_group: int
    giant_group: bool
    # Over all folds, the rows whose family of copies, or whose `group`, is in another fold too.
    copies_across_folds: int
    groups_across_folds: int


@dataclass(frozen=True)
class Split:
    part: Ints
    group: Hashes  # the unit that intervals resample
    lot: Hashes  # the order in which `train_size` takes rows
    dropped: dict[str, int]
    findings: SplitFindings


def split_reviews(reviews: Reviews, kept: Bools, pool: ReviewPool, spec: SplitSpec) -> Split:
    identity = identities(reviews, kept)
    rows, copies, dropped = pool.rows, pool.copies, dict(pool.dropped)
    own = group_or_alone(reviews.group[rows])
    related = merge_groupings(own, copies) if spec.by_group else copies
    units = least_in_group(identity[rows], own if spec.duplicates == "ignore" else related)

    folds = _folds(reviews, rows, units, spec)
    kind, parts = _assign(reviews, rows, units, folds, spec)
    if spec.by_group and kind == "supplied" and not spec.folds:
        _refuse_divided_groups(own, parts)
    short = (parts == TRAIN) & (reviews.length[rows] < spec.min_tokens)
    dropped["too_short"] = int(short.sum())
    parts[short] = NO_PART
    random = kind == "random" and not short.any()
    _check_classes(parts, reviews.side[rows], kind, units if random else None, spec)

    part, group = np.full(kept.size, NO_PART, np.int8), np.zeros(kept.size, np.uint64)
    part[rows], group[rows] = parts, least_in_group(identity[rows], related)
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
        copies_across_folds=_straddling(copies, folds) if spec.folds else 0,
        groups_across_folds=_straddling(own, folds) if spec.folds else 0,
    )
    lot = mix(identity, spec.seed, spec.resample + 1, 1)
    return Split(part, group, lot, {reason: n for reason, n in dropped.items() if n}, findings)


def _folds(reviews: Reviews, rows: Ints, units: Hashes, spec: SplitSpec) -> Ints:
    """Each row's fold. They are the same whichever of them is tested."""
    if spec.fold_names or not spec.folds:
        return reviews.fold[rows]
    if (groups := np.unique(units).size) < spec.folds:
        raise UserError(
            f"`split.folds` is {spec.folds}, but the {rows.size:,} reviews form only {groups:,} "
            "group(s) that must stay together: those of `split.group`, joined wherever two hold "
            "copies of one review. Lower `folds`, or check `split.group` and `duplicates`."
        )
    random_key = mix(units, spec.seed)
    return stratified_group_folds(random_key, reviews.y[rows], reviews.side[rows], spec.folds)


def _straddling(groups: Ints, folds: Ints) -> int:
    """How many rows are of a group that is in several folds."""
    divided = groups[least_in_group(folds.astype(np.uint64), groups) != folds]
    return int(np.isin(groups, divided).sum())


def _refuse_divided_groups(groups: Ints, parts: Ints) -> None:
    if divided := _straddling(groups, parts):
        raise UserError(
            "`split.group` keeps a group on one side of the split, but the split that comes with "
            f"the data divides the groups of {divided:,} reviews. Remove `group` to use that "
            "split. To split by group, remove `split.column` or give `split.folds` a number."
        )


def _assign(
    reviews: Reviews, rows: Ints, units: Hashes, folds: Ints, spec: SplitSpec
) -> tuple[str, Ints]:
    """How the split was made, and each row's part."""
    supplied, side = reviews.supplied[rows].copy(), reviews.side[rows]
    random_key = mix(units, spec.seed, spec.resample + 1)
    if spec.folds:
        others, parts = folds != spec.resample, np.full(rows.size, TEST, np.int8)
        parts[others] = _validation_of_fold(random_key[others], side[others], spec.validation)
        return "supplied" if spec.fold_names else "random", parts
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


def _validation_of_fold(random_key: Hashes, side: Ints, share: float) -> Ints:
    """Beside a giant group, a class may have too few other groups for the share to reach one."""
    parts = stratified_group_split(random_key, side, 0, share)
    for lacking in np.setdiff1d([-1, 1], side[parts == VALIDATION]) if share else ():
        holders = np.isin(random_key, random_key[side == lacking])
        groups, sizes = np.unique(random_key[holders], return_counts=True)
        if groups.size > 1:
            parts[random_key == groups[np.argmin(sizes)]] = VALIDATION
    return parts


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


def _check_classes(
    parts: Ints, side: Ints, kind: str, units: Hashes | None, spec: SplitSpec
) -> None:
    """`units` are the groups that were split, or None if something else decided the parts."""
    shares = {TEST: spec.test, VALIDATION: spec.validation}
    shares[TRAIN] = 1 - sum(shares.values())
    fold = spec.fold_names[spec.resample] if spec.fold_names else spec.resample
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
        elif spec.folds and part != VALIDATION:
            cure = "Add reviews of the rarer class, or change `split.folds`."
        if units is not None:
            lacking = units[side == (-1 if positive else 1)]
            groups = np.unique(lacking).size
            if lacking.size * shares[part] >= 1 and groups < lacking.size:  # groups are the cause
                cure = _too_few_groups(lacking.size, groups, spec)
        raise UserError(
            f"The {name} rows{f' of fold {fold}' if spec.folds else ''} need both classes, but "
            f"hold {positive:,} positive and {negative:,} negative reviews (of "
            f"{(side > 0).sum():,} and {(side < 0).sum():,} in all). {cure}"
        )


def _too_few_groups(reviews: int, groups: int, spec: SplitSpec) -> str:
    kinds, cures = [], []
    if spec.by_group:
        key = "split.group" if spec.test else "groups"
        kinds.append(f"reviews of one `{key}`")
        cures.append(f"Choose a `{key}` with more values.")
    if spec.duplicates == "together":
        kinds.append("exact or near copies")
        cures.append(SPARE_COPIES if spec.test else "Add other reviews.")
    return (
        f"The {reviews:,} reviews of the missing class form only {groups:,} group(s) of "
        f"{' or '.join(kinds)}, and a group stays on one side of the split. {' '.join(cures)}"
    )
