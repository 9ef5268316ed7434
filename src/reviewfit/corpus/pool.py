"""The reviews that a dataset's splits divide, and which of them are copies of each other."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.config.specs import PoolSpec
from reviewfit.corpus.reviews import Reviews, identities, mix
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART
from reviewfit.record import Record
from reviewfit.store import column, read_with_header, write_table

_CHECK_LABELS = (
    "Check `label`, `rating_scale` and `sample`; `reviewfit inspect` shows the labels that were "
    "read."
)
SPARE_COPIES = (
    "Check that `text` is the right column. If they are separate reviews, raise `similarity` (up "
    "to 1), or set `duplicates: ignore`."
)


@dataclass(frozen=True)
class _Header(Record):
    dropped: dict[str, int]


@dataclass(frozen=True)
class ReviewPool:
    rows: Ints  # ascending
    copies: Ints  # for each of them, the number of its family
    dropped: dict[str, int]  # how many others each reason took

    def save(self, path: Path) -> None:
        write_table(path, {"row": self.rows, "copies": self.copies}, _Header(self.dropped))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        return cls(column(table, "row"), column(table, "copies"), header.dropped)


def choose_reviews(
    reviews: Reviews, kept: Bools, spec: PoolSpec, copies_of: Callable[[Ints], Ints]
) -> ReviewPool:
    """The rows that `duplicates: drop`, `balance` and `sample` leave.

    `copies_of` gives some rows' families of copies.
    """
    rows: Ints = np.flatnonzero(kept)
    dropped: dict[str, int] = {}
    cure = _CHECK_LABELS if spec.tested else "Check the labels and `rating_scale`."
    random_key = mix(identities(reviews, kept), spec.seed)

    def draw(some: Ints, count: int) -> Ints:
        return some[np.argsort(random_key[some])[:count]] if count < some.size else some

    def keep(reason: str, some: Ints) -> Ints:
        dropped[reason] = dropped.get(reason, 0) + rows.size - some.size
        return np.sort(some)

    def per_class(count: int) -> Ints:
        sides = [rows[reviews.side[rows] == side] for side in (1, -1, 0)]
        return np.concatenate([draw(some, count) for some in sides])

    _require_both_classes(reviews.side[rows], cure)
    if spec.supplied_parts and (reviews.supplied[rows] != NO_PART).any():
        rows = keep("in_no_part", rows[reviews.supplied[rows] != NO_PART])
    if spec.duplicates == "drop":  # keep the earliest, so that no test row has been trained on
        copies = copies_of(rows)
        order = np.lexsort((random_key[rows], reviews.supplied[rows], reviews.time[rows], copies))
        rows = keep("copy", rows[order[np.r_[True, np.diff(copies[order]) != 0]]])
        _require_both_classes(
            reviews.side[rows],
            f"`duplicates: drop` left out {dropped['copy']:,} reviews as copies. {SPARE_COPIES}",
        )
    if spec.balance:
        rows = keep("balance", per_class(min((reviews.side[rows] == s).sum() for s in (1, -1))))
    if isinstance(spec.sample, int):
        if spec.balance:
            rows = keep("sample", per_class(spec.sample // 2))
        rows = keep("sample", draw(rows, spec.sample))
    _require_both_classes(reviews.side[rows], cure)
    # What `drop` leaves has no copies.
    copies = np.arange(rows.size) if spec.duplicates == "drop" else copies_of(rows)
    return ReviewPool(rows, copies, dropped)


def _require_both_classes(side: Ints, cure: str) -> None:
    positive, negative = int((side > 0).sum()), int((side < 0).sum())
    if not positive or not negative:
        raise UserError(
            f"A fit needs reviews of both classes, and this dataset keeps {positive:,} positive "
            f"and {negative:,} negative. {cure}"
        )
