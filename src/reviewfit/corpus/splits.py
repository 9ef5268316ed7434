"""Assign each review to the training, validation or test part."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import SplitSpec
from reviewfit.corpus.duplicates import merge_groupings
from reviewfit.corpus.pool import (
    FALSE_COPIES_FIX,
    ReviewPool,
    Reviews,
    count_classes,
    every_class,
    group_minimum,
    mix,
)
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION

_GIANT_SHARE, _GIANT_SIZE = 0.05, 20  # a group over both limits is reported
_LARGE_GROUP = 1 / 20  # as a share of a fold. Larger groups are placed one by one
_LABEL_LEVELS = 10  # steps from the lowest label to the highest, so whole ratings stay distinct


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
    lot: Hashes  # a random key: `train_size` takes rows in its order
    dropped: dict[str, int]
    findings: SplitFindings


def split_reviews(
    reviews: Reviews, kept: Bools, pool: ReviewPool, spec: SplitSpec, weight: Floats | None = None
) -> Split:
    """Return the split. Rows with the sample `weight` 0 are used only for testing."""
    hashes = reviews.row_hashes(kept)
    rows, copies, dropped = pool.rows, pool.copies, dict(pool.dropped)
    user_groups = group_or_alone(reviews.group[rows])
    merged_groups = merge_groupings(user_groups, copies) if spec.by_group else copies
    together = user_groups if spec.duplicates == "ignore" else merged_groups
    units = group_minimum(hashes[rows], together)  # rows of one unit go into the same part

    folds = _assign_folds(reviews, rows, units, spec)
    kind, parts = _assign_parts(reviews, rows, units, folds, spec)
    is_supplied = kind == "supplied" and not spec.folds
    if spec.by_group and is_supplied and (divided := _count_divided_rows(user_groups, parts)):
        raise UserError(
            "`split.group` keeps a group on one side of the split, but the split that comes with "
            f"the data divides the groups of {divided:,} reviews. Remove `group` to use that "
            "split. To split by group, remove `split.column` or give `split.folds` a number."
        )
    short = (parts == TRAIN) & (reviews.length[rows] < spec.min_tokens)
    dropped["too_short"] = int(short.sum())
    parts[short] = NO_PART
    if weight is not None:
        weightless = np.isin(parts, (TRAIN, VALIDATION)) & (weight[rows] == 0)
        dropped["zero_weight"], parts[weightless] = int(weightless.sum()), NO_PART
        for value, name in reviews.names.items() if spec.needs_classes else ():
            if not weight[rows][reviews.stratum[rows] == value].any():
                fix = "A fit needs some with a higher weight."
                raise UserError(f"Every {name} review has the sample weight 0. {fix}")
    is_random = kind == "random" and NO_PART not in parts
    if spec.needs_classes or TRAIN not in parts:
        strata = reviews.stratum[rows]
        _check_classes(parts, strata, reviews.names, kind, units if is_random else None, spec)

    part, group = np.full(kept.size, NO_PART, np.int8), np.zeros(kept.size, np.uint64)
    part[rows], group[rows] = parts, group_minimum(hashes[rows], merged_groups)
    family_trains = np.zeros(copies.max() + 1, bool)
    family_trains[copies[parts == TRAIN]] = True
    largest = int(np.unique(units, return_counts=True)[1].max())
    findings = SplitFindings(
        kind=kind,
        copies=int(rows.size - np.count_nonzero(np.bincount(copies))) + dropped.get("copy", 0),
        near_copies_sought=spec.duplicates != "ignore",
        test_rows_with_copy_in_training=int(family_trains[copies[parts == TEST]].sum()),
        largest_group=largest,
        giant_group=kind == "random" and largest > max(_GIANT_SHARE * rows.size, _GIANT_SIZE),
        copies_across_folds=_count_divided_rows(copies, folds) if spec.folds else 0,
        groups_across_folds=_count_divided_rows(user_groups, folds) if spec.folds else 0,
    )
    lot = mix(hashes, spec.seed, spec.resample + 1, 1)
    return Split(part, group, lot, {reason: n for reason, n in dropped.items() if n}, findings)


def group_or_alone(group: Ints) -> Ints:
    """Return the group numbers, with a separate negative one for each review without a group."""
    return np.where(group >= 0, group, -1 - np.arange(group.size))


def _assign_folds(reviews: Reviews, rows: Ints, units: Hashes, spec: SplitSpec) -> Ints:
    """Return each row's fold. The folds do not depend on which of them is tested."""
    if spec.fold_names or not spec.folds:
        return reviews.fold[rows]
    if (groups := np.unique(units).size) < spec.folds:
        raise UserError(
            f"`split.folds` is {spec.folds}, but the {rows.size:,} reviews form only {groups:,} "
            "group(s) that must stay together: those of `split.group`, joined wherever two hold "
            "copies of one review. Lower `folds`, or check `split.group` and `duplicates`."
        )
    repetition = spec.resample // spec.folds
    random_key = mix(units, spec.seed, repetition, 3) if repetition else mix(units, spec.seed)
    return _stratified_group_folds(random_key, reviews.y[rows], reviews.stratum[rows], spec.folds)


def assign_inner_folds(
    groups: Hashes, lots: Hashes, y: Floats, strata: Ints, names: Mapping[int, str], spec: SplitSpec
) -> Ints:
    """Return each training row's inner fold. Groups stay together, so a fold may be empty."""
    # Not the groups' own hashes, which may come from a test row if the split was supplied.
    random_key = mix(group_minimum(lots, np.unique(groups, return_inverse=True)[1]), 2)
    key = spec.key("inner_folds")
    folds = _stratified_group_folds(random_key, y, strata, spec.inner_folds)
    together = " A review and its copies count as one, and so does a group."
    for value, name in sorted(names.items()) if spec.needs_classes else ():
        if np.unique(folds[strata == value]).size < 2:
            count, remove = int(np.sum(strata == value)), ", or remove them" * (len(names) > 2)
            raise UserError(
                f"Cross-validation (`{key}`) needs at least two {name} training reviews in "
                f"different folds. The {y.size:,} training rows have {count:,}, in "
                f"one fold.{together * (count > 1)} Add {name} reviews{remove}."
            )
    if np.unique(folds).size < 2:
        raise UserError(f"Cross-validation (`{key}`) needs two training reviews or more.{together}")
    return folds


def _stratified_group_folds(random_key: Hashes, y: Floats, strata: Ints, n_folds: int) -> Ints:
    """Return each row's fold, balancing sizes and labels. Rows with one key stay together.

    Large groups are placed first, each in the fold where its classes are scarcest. The other groups
    then even out the folds, one rating at a time.
    """
    _, member_of, sizes = np.unique(random_key, return_inverse=True, return_counts=True)
    counts = np.transpose([np.bincount(member_of, strata == value) for value in np.unique(strata)])
    n_classes = counts.shape[1]
    fold_of, load = np.empty(sizes.size, np.int64), np.zeros((n_folds, n_classes))
    large = sizes > max(_LARGE_GROUP * y.size / n_folds, 1)

    # The chosen fold minimises the increase in the sum of the folds' squared shares of each class.
    scarcity = 1 / np.maximum(counts.sum(axis=0), 1) ** 2
    for group in np.flatnonzero(large)[np.argsort(-sizes[large], kind="stable")]:
        fold_of[group] = np.lexsort((load.sum(axis=1), load @ (scarcity * counts[group])))[0]
        load[fold_of[group]] += counts[group]

    level = np.round(_LABEL_LEVELS * (y - y.min()) / (np.ptp(y) or 1))
    cells = n_classes * (np.bincount(member_of, level) // sizes).astype(int) + counts.argmax(axis=1)
    for cell in np.unique(cells[~large]):
        groups = np.flatnonzero(~large & (cells == cell))
        quotas = _water_fill(load[:, cell % n_classes], sizes[groups].sum())
        midpoints = np.cumsum(sizes[groups]) - sizes[groups] / 2
        fold_of[groups] = np.searchsorted(np.cumsum(quotas)[:-1], midpoints, side="right")
        np.add.at(load, fold_of[groups], counts[groups])
    return np.asarray(fold_of[member_of])


def _water_fill(loads: Floats, amount: float) -> Floats:
    """Return how much of `amount` each fold receives if the emptiest folds are filled first."""
    level = ((np.cumsum(np.sort(loads)) + amount) / np.arange(1, loads.size + 1)).min()
    return np.asarray(np.maximum(level - loads, 0))


def _count_divided_rows(groups: Ints, folds: Ints) -> int:
    """Return the number of rows whose group is in several folds."""
    divided = groups[group_minimum(folds.astype(np.uint64), groups) != folds]
    return int(np.isin(groups, divided).sum())


def _assign_parts(
    reviews: Reviews, rows: Ints, units: Hashes, folds: Ints, spec: SplitSpec
) -> tuple[str, Ints]:
    """Return the kind of split (random, supplied or time), and each row's part."""
    supplied, strata = reviews.supplied[rows].copy(), reviews.stratum[rows]
    random_key = mix(units, spec.seed, spec.resample + 1)
    if spec.folds:
        others, parts = folds != spec.fold, np.full(rows.size, TEST, np.int8)
        parts[others] = _hold_out_validation(random_key[others], strata[others], spec.validation)
        return "supplied" if spec.fold_names else "random", parts
    if spec.by_time:
        return "time", _split_by_time(reviews.time[rows], spec)
    if (reviews.supplied == TEST).any() and not (supplied == TEST).any():
        # The test labels are withheld. Test on the validation part, or else split at random.
        if (supplied == VALIDATION).any():
            supplied[supplied == VALIDATION] = TEST
        else:
            supplied[:] = NO_PART
    if (supplied == NO_PART).all():
        return "random", _stratified_split(random_key, strata, spec.test, spec.validation)
    if spec.resample:
        raise UserError(
            "This corpus comes with its own split, which `resamples` cannot redraw. Remove "
            "`resamples`, or point `path` at the training part alone."
        )
    if spec.inner_folds:
        supplied[supplied == VALIDATION] = TRAIN
    training = supplied == TRAIN
    if training.any() and not (supplied == VALIDATION).any():
        lots, classes = random_key[training], strata[training]
        supplied[training] = _stratified_split(lots, classes, 0, spec.validation)
    return "supplied", supplied


def _split_by_time(time: Floats, spec: SplitSpec) -> Ints:
    """Test on the latest rows, and validate on those before them. Equal dates stay together."""
    moments, moment_of, sizes = np.unique(time, return_inverse=True, return_counts=True)
    test, validation = spec.test, spec.validation
    if spec.cutoff:
        test = float(np.mean(time >= datetime.fromisoformat(spec.cutoff).timestamp()))
        validation *= 1 - test
        if test in (0, 1):
            first, last = moments[[0, -1]].astype("datetime64[s]").astype("datetime64[D]")
            raise UserError(
                f"`split.cutoff` is {spec.cutoff[:10]}, which leaves no "
                f"{'training' if test else 'test'} rows. The reviews run from {first} to {last}."
            )
    return _parts_by_position(1 - _midpoints(sizes), test, validation)[moment_of]


def _hold_out_validation(random_key: Hashes, strata: Ints, share: float) -> Ints:
    """Split the rows outside the tested fold into training and validation.

    If one giant group dominates a class, validation may get no review of that class. It then takes
    the class's smallest group.
    """
    parts = _stratified_split(random_key, strata, 0, share)
    needed = [-1, 1] if share and -1 in strata else []  # unordered classes need not all be there
    for lacking in np.setdiff1d(needed, strata[parts == VALIDATION]):
        has_class = np.isin(random_key, random_key[strata == lacking])
        groups, sizes = np.unique(random_key[has_class], return_counts=True)
        if groups.size > 1:
            parts[random_key == groups[np.argmin(sizes)]] = VALIDATION
    return parts


def _midpoints(sizes: Ints) -> Floats:
    """Return each group's midpoint, from 0 to 1, when the groups are laid end to end."""
    return np.asarray((np.cumsum(sizes) - sizes / 2) / sizes.sum())


def _parts_by_position(positions: Floats, test: float, validation: float) -> Ints:
    limits = [positions < test, positions < test + validation]
    return np.select(limits, [TEST, VALIDATION], TRAIN).astype(np.int8)


def _stratified_split(random_key: Hashes, strata: Ints, test: float, validation: float) -> Ints:
    """Return each row's part, with the same shares in each class. Equal keys stay together."""
    _, member_of, sizes = np.unique(random_key, return_inverse=True, return_counts=True)
    totals = np.bincount(member_of, strata)
    majority = np.sign(totals) if strata.max() <= 1 else np.round(totals / sizes)
    # Groups that would fill over half of a held-out part are placed last, among the training rows.
    oversized = sizes > max(max(test, validation) * random_key.size / 2, 1)
    parts = np.empty(sizes.size, np.int8)
    for stratum in np.unique(majority):
        groups = np.flatnonzero(majority == stratum)
        groups = groups[np.argsort(oversized[groups], kind="stable")]
        parts[groups] = _parts_by_position(_midpoints(sizes[groups]), test, validation)
    for part, share in ((TEST, test), (VALIDATION, validation)):
        training = np.flatnonzero(parts == TRAIN)
        # If every group was too large for this part, it takes the smallest one from training.
        if share and not (parts == part).any() and training.size > 1:
            parts[training[np.argmin(sizes[training])]] = part
    return parts[member_of]


def _check_classes(
    parts: Ints,
    strata: Ints,
    names: Mapping[int, str],
    kind: str,
    units: Hashes | None,
    spec: SplitSpec,
) -> None:
    """Raise an error unless the training part has every class, and each other part at least two.

    `units` are the groups that were split at random, or None if something else decided the parts.
    """
    shares = {TEST: spec.test, VALIDATION: spec.validation}
    shares[TRAIN] = 1 - sum(shares.values())
    fold = spec.fold_names[spec.fold] if spec.fold_names else spec.resample
    for part, name in ((TRAIN, "training"), (TEST, "test"), (VALIDATION, "validation")):
        missing = np.setdiff1d(list(names), strata[parts == part])
        n_needed = len(names) if part == TRAIN else 2
        optional = part == VALIDATION or (part == TEST and not spec.test)
        if len(names) - missing.size >= n_needed or (optional and not (parts == part).any()):
            continue
        keys = "`split.test`, `split.validation` or `min_tokens`" if spec.test else "`validation`"
        fix = {
            TRAIN: f"Add reviews, or lower {keys}.",
            VALIDATION: f"Add reviews, raise `{spec.key('validation')}`, or replace it with "
            f"`{spec.key('inner_folds')}`.",
            TEST: "Add reviews of the rarer class, or raise `split.test`.",
        }[part]
        if kind == "supplied" and part != VALIDATION:
            fix = "Change the supplied split, so that each part has both classes."
        elif spec.folds and part != VALIDATION:
            fix = "Add reviews of the rarer class, or change `split.folds`."
        elif spec.cutoff and part != VALIDATION:
            fix = "Change `split.cutoff`."
        if units is not None:
            lacking = units[strata == missing[0]]
            groups = np.unique(lacking).size
            if lacking.size * shares[part] >= 1 and groups < lacking.size:  # groups are the cause
                fix = _too_few_groups_message(lacking.size, groups, spec)
        needed = every_class(names) if n_needed == len(names) else "two classes"
        raise UserError(
            f"The {name} rows{f' of fold {fold}' if spec.folds else ''} need {needed}, but hold "
            f"{count_classes(strata[parts == part], names)} reviews (of "
            f"{count_classes(strata, names)} in all). {fix}"
        )


def _too_few_groups_message(reviews: int, groups: int, spec: SplitSpec) -> str:
    kinds, fixes = [], []
    if spec.by_group:
        key = "split.group" if spec.test else "groups"
        kinds.append(f"reviews of one `{key}`")
        fixes.append(f"Choose a `{key}` with more values.")
    if spec.duplicates == "together":
        kinds.append("exact or near copies")
        fixes.append(FALSE_COPIES_FIX if spec.test else "Add other reviews.")
    return (
        f"The {reviews:,} reviews of the missing class form only {groups:,} group(s) of "
        f"{' or '.join(kinds)}, and a group stays on one side of the split. {' '.join(fixes)}"
    )
