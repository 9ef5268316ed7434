"""Which reviews are used, and which of them train, validate and test.

Every choice follows hashes of the seed and of the reviews themselves, never the order of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.corpus.duplicates import merge_groupings
from reviewfit.errors import UserError
from reviewfit.files import Json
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
class Rules:
    test: float = 0.1
    validation: float = 0.1
    duplicates: str = "together"
    similarity: float = 0.7
    balance: bool = False
    sample: int | str = "all"
    min_tokens: int = 0
    by_group: bool = False
    by_time: bool = False
    seed: int = 0
    resample: int = 0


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
class Split:
    part: Ints
    group: Hashes  # the unit that intervals resample
    dropped: dict[str, int]
    facts: Json


def mix(*values: Hashes | int) -> Hashes:
    """A well-spread hash of several 64-bit values."""
    mixed = np.zeros(1, np.uint64)
    for value in values:
        mixed = (mixed ^ np.asarray(value, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def split_reviews(
    reviews: Reviews, kept: Bools, rules: Rules, copies_of: Callable[[Ints], Ints]
) -> Split:
    """`copies_of` gives some rows' families of copies."""
    identity = _identities(reviews, kept)
    rows, dropped = _choose(reviews, np.flatnonzero(kept), identity, rules, copies_of)
    copies = copies_of(rows)
    # A review without a group is a group of its own.
    own = np.where(reviews.group[rows] >= 0, reviews.group[rows], -1 - np.arange(rows.size))
    related = merge_groupings(own, copies) if rules.by_group else copies
    units = _least(identity[rows], own if rules.duplicates == "ignore" else related)

    kind, parts = _assign(reviews, rows, units, rules)
    short = (parts == TRAIN) & (reviews.length[rows] < rules.min_tokens)
    dropped["too_short"] = int(short.sum())
    parts[short] = NO_PART
    random = kind == "random" and not short.any()
    _check_classes(parts, reviews.side[rows], kind, units if random else None, rules)

    part, group = np.full(kept.size, NO_PART, np.int8), np.zeros(kept.size, np.uint64)
    part[rows], group[rows] = parts, _least(identity[rows], related)
    trained = np.zeros(copies.max() + 1, bool)
    trained[copies[parts == TRAIN]] = True
    largest = int(np.unique(units, return_counts=True)[1].max())
    facts = {
        "kind": kind,
        "copies": int(rows.size - np.count_nonzero(np.bincount(copies))) + dropped.get("copy", 0),
        "near_copies_sought": rules.duplicates != "ignore",
        "test_rows_with_copy_in_training": int(trained[copies[parts == TEST]].sum()),
        "largest_group": largest,
        "giant_group": kind == "random" and largest > max(_GIANT_SHARE * rows.size, _GIANT_SIZE),
    }
    return Split(part, group, {reason: n for reason, n in dropped.items() if n}, facts)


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
    reviews: Reviews, rows: Ints, identity: Hashes, rules: Rules, copies_of: Callable[[Ints], Ints]
) -> tuple[Ints, dict[str, int]]:
    """The rows that `duplicates: drop`, `balance` and `sample` leave, and how many each took."""
    dropped: dict[str, int] = {}
    random_key = mix(identity, rules.seed)

    def draw(some: Ints, count: int) -> Ints:
        return some[np.argsort(random_key[some])[:count]] if count < some.size else some

    def keep(reason: str, some: Ints) -> Ints:
        dropped[reason] = dropped.get(reason, 0) + rows.size - some.size
        return np.sort(some)

    def per_class(count: int) -> Ints:
        sides = [rows[reviews.side[rows] == side] for side in (1, -1, 0)]
        return np.concatenate([draw(some, count) for some in sides])

    _require_both_classes(reviews.side[rows])
    if not rules.by_time and (reviews.supplied[rows] != NO_PART).any():
        rows = keep("in_no_part", rows[reviews.supplied[rows] != NO_PART])
    if rules.duplicates == "drop":  # keep the earliest, so that no test row has been trained on
        copies = copies_of(rows)
        order = np.lexsort((random_key[rows], reviews.supplied[rows], reviews.time[rows], copies))
        rows = keep("copy", rows[order[np.r_[True, np.diff(copies[order]) != 0]]])
        _require_both_classes(
            reviews.side[rows],
            f"`duplicates: drop` left out {dropped['copy']:,} reviews as copies. {_SPARE_COPIES}",
        )
    if rules.balance:
        rows = keep("balance", per_class(min((reviews.side[rows] == s).sum() for s in (1, -1))))
    if isinstance(rules.sample, int):
        if rules.balance:
            rows = keep("sample", per_class(rules.sample // 2))
        rows = keep("sample", draw(rows, rules.sample))
    _require_both_classes(reviews.side[rows])
    return rows, dropped


def _assign(reviews: Reviews, rows: Ints, units: Hashes, rules: Rules) -> tuple[str, Ints]:
    """How the split was made, and each row's part."""
    supplied, side = reviews.supplied[rows].copy(), reviews.side[rows]
    random_key = mix(units, rules.seed, rules.resample + 1)
    if rules.by_time:
        _, moment, sizes = np.unique(reviews.time[rows], return_inverse=True, return_counts=True)
        return "time", _cut(1 - _midpoints(sizes), rules.test, rules.validation)[moment]
    if (supplied == NO_PART).all():
        return "random", stratified_group_split(random_key, side, rules.test, rules.validation)
    if rules.resample:
        raise UserError(
            "This corpus comes with its own split, which `resamples` cannot redraw. Remove "
            "`resamples`, or point `path` at the training part alone."
        )
    training = supplied == TRAIN
    if training.any() and not (supplied == VALIDATION).any():
        supplied[training] = stratified_group_split(
            random_key[training], side[training], 0, rules.validation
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
    leaning = np.sign(np.bincount(member_of, side))
    # A group that would swamp a part goes to the far end, where the training rows are.
    swamps = sizes > max(max(test, validation) * random_key.size / 2, 1)
    parts = np.empty(sizes.size, np.int8)
    for stratum in np.unique(leaning):
        groups = np.flatnonzero(leaning == stratum)
        groups = groups[np.argsort(swamps[groups], kind="stable")]
        parts[groups] = _cut(_midpoints(sizes[groups]), test, validation)
    for part, wanted in ((TEST, test), (VALIDATION, validation)):
        training = np.flatnonzero(parts == TRAIN)
        if wanted and not (parts == part).any() and training.size > 1:  # a few large groups
            parts[training[np.argmin(sizes[training])]] = part
    return parts[member_of]


def _require_both_classes(side: Ints, cure: str = _CHECK_LABELS) -> None:
    positive, negative = int((side > 0).sum()), int((side < 0).sum())
    if not positive or not negative:
        raise UserError(
            f"A study needs reviews of both classes, and this dataset keeps {positive:,} positive "
            f"and {negative:,} negative. {cure}"
        )


def _check_classes(parts: Ints, side: Ints, kind: str, units: Hashes | None, rules: Rules) -> None:
    """`units` are the groups that were dealt into the parts, if they alone decided."""
    shares = {TEST: rules.test, VALIDATION: rules.validation}
    shares[TRAIN] = 1 - sum(shares.values())
    for part, name in ((TRAIN, "training"), (TEST, "test"), (VALIDATION, "validation")):
        positive, negative = (int((side[parts == part] == s).sum()) for s in (1, -1))
        if (positive and negative) or (part == VALIDATION and not (parts == part).any()):
            continue
        cure = {
            TRAIN: "Add reviews, or lower `split.test`, `split.validation` or `min_tokens`.",
            VALIDATION: "Add reviews, raise `split.validation`, or set it to 0.",
            TEST: "Add reviews of the rarer class, or raise `split.test`.",
        }[part]
        if kind == "supplied" and part != VALIDATION:
            cure = "Change the supplied split, so that each part has both classes."
        if units is not None:
            lacking = units[side == (-1 if positive else 1)]
            groups = np.unique(lacking).size
            if lacking.size * shares[part] >= 1 and groups < lacking.size:  # enough, but for groups
                cure = _too_few_groups(lacking.size, groups, rules)
        raise UserError(
            f"The {name} rows need both classes, but hold {positive:,} positive and {negative:,} "
            f"negative reviews (of {(side > 0).sum():,} and {(side < 0).sum():,} in all). {cure}"
        )


def _too_few_groups(reviews: int, groups: int, rules: Rules) -> str:
    kinds, cures = [], []
    if rules.by_group:
        kinds.append("reviews of one `split.group`")
        cures.append("Choose a `split.group` with more values.")
    if rules.duplicates == "together":
        kinds.append("exact or near copies")
        cures.append(_SPARE_COPIES)
    return (
        f"The {reviews:,} reviews of the missing class form only {groups:,} group(s) of "
        f"{' or '.join(kinds)}, and a group stays on one side of the split. {' '.join(cures)}"
    )
