"""A dataset's reviews, and each review's segment and period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.config.choices import Period
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.labels import resolve_labels
from reviewfit.corpus.partition import review_ids, reviews_of
from reviewfit.corpus.pool import ReviewPool
from reviewfit.errors import UserError
from reviewfit.io.plan import RowShard
from reviewfit.io.rows import Fault
from reviewfit.store import Batches, column
from reviewfit.text.lexicon import sorted_distinct
from reviewfit.text.tokens import TokenShard

_DATE_FAULTS = (Fault.UNREADABLE_DATE, Fault.RENAMED_FIELD)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class ThemeReviews:
    """The reviews whose themes are counted. Each array has an entry for each review."""

    rows: Ints  # ascending indices into the rows that were read
    ids: pa.Array
    y: Floats
    key: Hashes  # a hash of the text
    length: Ints
    copies: Ints  # the number of the review's family of copies
    group: Ints  # from `split.group`, or -1 where there is none
    account: Account
    texts: Batches  # of all rows that were read
    tokenizer: int

    @classmethod
    def of(
        cls,
        shards: Sequence[RowShard],
        tokens: Sequence[TokenShard],
        pool: ReviewPool,
        labelling: LabelSpec,
        tokenizer: int,
    ) -> Self:
        labels = resolve_labels(shards, labelling)
        all_reviews, rows = reviews_of(shards, tokens, labels), pool.rows
        dropped = labels.account.dropped | {why: n for why, n in pool.dropped.items() if n}
        return cls(
            rows=rows,
            ids=review_ids(shards, labels.kept).take(rows),
            y=all_reviews.y[rows],
            key=all_reviews.key[rows],
            length=all_reviews.length[rows],
            copies=pool.copies,
            group=all_reviews.group[rows],
            account=replace(labels.account, kept=rows.size, dropped=dropped),
            texts=Batches.joined([shard.stored for shard in shards]),
            tokenizer=tokenizer,
        )

    @property
    def leaning(self) -> Floats:
        """Return the ratings, scaled from −1 to 1."""
        low, high = self.account.scale
        return (2 * self.y - low - high) / (high - low)


@dataclass(frozen=True)
class Division:
    """A division of the reviews into segments or periods, by one column."""

    column: str
    names: list[str]  # in order
    steps: Ints  # for periods: the number of years, quarters or months since 1970
    number: Ints  # each review's index into `names`, or -1 if it has no date
    notes: list[str]

    @property
    def nearly_unique(self) -> bool:
        return 2 * len(self.names) > self.number.size


def segments_of(shards: Sequence[RowShard], rows: Ints, by: str) -> Division:
    """Divide the reviews at `rows` into segments. The shards come from `Source.of_segments`."""
    values = pa.concat_tables(shard.rows for shard in shards)["group"].take(rows)
    empty = "(none)"
    while pc.any(pc.equal(values, empty)).as_py():  # a real segment keeps its name
        empty += " (empty)"
    names, number = sorted_distinct(pc.fill_null(values, empty).combine_chunks())
    note = f"Reviews with an empty `{by}` form the segment {empty}: {values.null_count:,}."
    notes = [note] if values.null_count else []
    return Division(by, names.to_pylist(), np.arange(len(names)), number, notes)


def periods_of(
    shards: Sequence[RowShard], rows: Ints, date: str, period: Period, max_malformed: float
) -> Division:
    table = pa.concat_tables(shard.rows for shard in shards)
    seconds, fault = column(table, "time")[rows], column(table, "fault")[rows]
    dated, unreadable = np.isfinite(seconds), int(np.isin(fault, _DATE_FAULTS).sum())
    examples = [
        f"`{value}`"
        for shard in shards
        for fault in _DATE_FAULTS
        for value in shard.report.examples.get(fault.reason, [])
    ]
    such_as = f", such as {', '.join(examples[:3])}" if unreadable else ""
    if unreadable > max_malformed * rows.size or not dated.any():
        advice = " To go on without them, raise `max_malformed`." if dated.any() else ""
        raise UserError(
            f"`date` names the column `{date}`, but {(~dated).sum():,} of {rows.size:,} reviews "
            f"have no date there that can be read{such_as}. Check `date` and `split.date_order`."
            + advice
        )
    months = np.floor(seconds[dated]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    number = np.full(rows.size, -1)
    steps, number[dated] = np.unique(months // _MONTHS[period], return_inverse=True)
    files = (file for shard in shards for file in shard.report.files)
    notes = [note for file in files for note in file.plan.dates.notes]
    if not dated.all():
        notes.append(
            f"The periods leave out reviews with no readable `{date}`: {(~dated).sum():,}{such_as}."
        )
    names = [_period_name(int(step) * _MONTHS[period], period) for step in steps]
    return Division(date, names, steps, number, list(dict.fromkeys(notes)))


def _period_name(months_since_1970: int, period: Period) -> str:
    years, month = divmod(months_since_1970, 12)
    suffix = {"year": "", "quarter": f"-Q{month // 3 + 1}", "month": f"-{month + 1:02}"}[period]
    return f"{1970 + years}{suffix}"
