"""Choose the reviews that a dataset's splits divide, and record which of them are copies.

Every random choice comes from hashes of the seed and the reviews, never from the order of the rows.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import PoolSpec
from reviewfit.corpus.accounting import SIDES
from reviewfit.corpus.scales import THEMES_ALONE
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART
from reviewfit.record import Record
from reviewfit.store import column, read_with_header, write_table

_CHECK_LABELS = (
    "Check `label`, `rating_scale` and `sample`; `reviewfit inspect` shows the labels that were "
    f"read. {THEMES_ALONE}"
)
FALSE_COPIES_FIX = (
    "Check that `text` is the right column. If they are separate reviews, raise `similarity` (up "
    "to 1), or set `duplicates: ignore`."
)


@dataclass(frozen=True)
class Reviews:
    """Arrays with one entry for each row that was read."""

    y: Floats
    stratum: Ints  # 1 positive, -1 negative and 0 neutral, or the number of an unordered class
    key: Hashes  # a hash of the text
    length: Ints
    group: Ints  # from `split.group`, or -1
    time: Floats
    supplied: Ints  # the part that the corpus assigns, or NO_PART
    fold: Ints  # the fold that a column assigns, or -1
    names: Mapping[int, str] = field(default_factory=SIDES.copy)  # of the strata that a fit needs

    def row_hashes(self, kept: Bools) -> Hashes:
        """Return a distinct hash for each row, by numbering the rows with equal text and label."""
        content = mix(self.key, np.where(kept, self.y, np.inf).view(np.uint64))
        assigned = (self.group, self.supplied, self.fold)
        if np.isfinite(self.time).any() or any(values.max() >= 0 for values in assigned):
            order = np.lexsort((self.fold, self.supplied, self.time, self.group, content))
        else:
            order = np.argsort(content)
        return mix(content, ranks_within(content, order).view(np.uint64))


def every_class(names: Mapping[int, str]) -> str:
    return "both classes" if len(names) == 2 else "every class"


def count_classes(strata: Ints, names: Mapping[int, str]) -> str:
    """Return a phrase such as `12 positive and 0 negative`, of at most the six rarest classes."""
    counts = {name: int((strata == value).sum()) for value, name in names.items()}
    rarest = sorted(counts, key=counts.__getitem__)[:6]
    *others, last = (f"{count:,} {name}" for name, count in counts.items() if name in rarest)
    return f"{', '.join(others)} and {last}"


def ranks_within(values: Ints | Hashes, order: Ints | None = None) -> Ints:
    """Number the entries that have the same value, from 0.

    `order` sorts the values, and so decides between equal ones. By default, the earlier is first.
    """
    if order is None:
        order = np.argsort(values, kind="stable")
    run_starts = np.flatnonzero(np.r_[True, np.diff(values[order]) != 0])
    run_sizes = np.diff(np.r_[run_starts, order.size])
    ranks = np.empty(order.size, np.int64)
    ranks[order] = np.arange(order.size) - np.repeat(run_starts, run_sizes)
    return ranks


def mix(*values: Hashes | int) -> Hashes:
    """Return a hash of several 64-bit values."""
    mixed = np.zeros(1, np.uint64)
    for value in values:
        mixed = (mixed ^ np.asarray(value, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def group_minimum(values: Hashes, groups: Ints) -> Hashes:
    """Return, for each row, the smallest value in the row's group."""
    groups = groups - groups.min()
    least = np.full(groups.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, groups, values)
    return np.asarray(least[groups])


@dataclass(frozen=True)
class _Header(Record):
    dropped: dict[str, int]


@dataclass(frozen=True)
class ReviewPool:
    rows: Ints  # ascending
    copies: Ints  # the number of each row's family of copies
    dropped: dict[str, int]  # how many other rows were dropped, by reason

    def save(self, path: Path) -> None:
        write_table(path, {"row": self.rows, "copies": self.copies}, _Header(self.dropped))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        return cls(column(table, "row"), column(table, "copies"), header.dropped)


def choose_reviews(
    reviews: Reviews, kept: Bools, spec: PoolSpec, families: Callable[[Ints], Ints], rated: bool
) -> ReviewPool:
    """Return the rows that remain after `duplicates: drop`, `balance` and `sample`.

    `families(rows)` returns the number of each row's family of copies.
    """
    rows: Ints = np.flatnonzero(kept)
    dropped: dict[str, int] = {}
    fix = _CHECK_LABELS if spec.tested else "Check the labels and `rating_scale`."
    random_key = functools.cache(lambda: mix(reviews.row_hashes(kept), spec.seed))

    def draw(subset: Ints, count: int) -> Ints:
        return subset[np.argsort(random_key()[subset])[:count]] if count < subset.size else subset

    def keep(reason: str, subset: Ints) -> Ints:
        dropped[reason] = dropped.get(reason, 0) + rows.size - subset.size
        return np.sort(subset)

    def draw_per_class(count: int) -> Ints:
        strata = reviews.stratum[rows]
        return np.concatenate([draw(rows[strata == value], count) for value in np.unique(strata)])

    def require_classes(advice: str) -> None:
        lacks_class = not np.isin(list(reviews.names), reviews.stratum[rows]).all()
        # A regression that needs no classes still needs two different labels.
        if rated and lacks_class and (spec.needs_classes or np.unique(reviews.y[rows]).size < 2):
            raise UserError(
                f"A fit needs reviews of {every_class(reviews.names)}, and this dataset keeps "
                f"{count_classes(reviews.stratum[rows], reviews.names)}. {advice}"
            )

    require_classes(fix)
    if not rows.size:
        raise UserError("No row has any text. Name the column of reviews with `--text`.")
    if spec.supplied_parts and (reviews.supplied[rows] != NO_PART).any():
        rows = keep("in_no_part", rows[reviews.supplied[rows] != NO_PART])
    if spec.duplicates == "drop":  # keep the earliest, so that no test row has been trained on
        copies = families(rows)
        order = np.lexsort((random_key()[rows], reviews.supplied[rows], reviews.time[rows], copies))
        rows = keep("copy", rows[order[np.r_[True, np.diff(copies[order]) != 0]]])
        cause = f"`duplicates: drop` left out {dropped['copy']:,} reviews as copies."
        require_classes(f"{cause} {FALSE_COPIES_FIX}")
    if spec.balance:
        smaller_class = min((reviews.stratum[rows] == value).sum() for value in reviews.names)
        rows = keep("balance", draw_per_class(smaller_class))
    if isinstance(spec.sample, int):
        if spec.balance:
            rows = keep("sample", draw_per_class(spec.sample // len(reviews.names)))
        rows = keep("sample", draw(rows, spec.sample))
    require_classes(fix)
    # After `drop`, no copies remain.
    copies = np.arange(rows.size) if spec.duplicates == "drop" else families(rows)
    return ReviewPool(rows, copies, dropped)
