"""A dataset's reviews with their sentences, and each review's segment and period."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.choices import Period
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.labels import resolve_labels
from reviewfit.corpus.partition import reviews_of
from reviewfit.corpus.pool import ReviewPool
from reviewfit.corpus.scales import LabelKind
from reviewfit.errors import UserError
from reviewfit.io.plan import RowShard
from reviewfit.io.rows import Fault
from reviewfit.store import Batches, column, ragged, unpack_lists
from reviewfit.text.lexicon import Wording, merge_dictionaries, sorted_distinct
from reviewfit.text.tokens import NEW_SENTENCE, NUMBER, TOKENS, TokenShard

_DATE_FAULTS = (Fault.UNREADABLE_DATE, Fault.RENAMED_FIELD)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Sentences:
    """The sentences of a batch of reviews. Sentence i is tokens[offsets[i]:offsets[i + 1]]."""

    tokens: Ints
    offsets: Ints
    review: Ints  # each sentence's review
    first: int  # the index of the first sentence among those of all batches

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.review.size)

    def as_rows(self, starts: Ints) -> pa.RecordBatch:
        """Return a batch of TOKENS, in which a new row begins at each sentence in `starts`."""
        offsets = np.append(self.offsets[starts], self.offsets[-1])
        columns = [ragged(self.tokens, offsets), np.diff(offsets), np.zeros(starts.size, np.uint64)]
        return pa.record_batch(columns, schema=TOKENS)


@dataclass(frozen=True)
class RatedReviews:
    """The reviews whose themes are counted. Each array has an entry for each review."""

    rows: Ints  # ascending indices into the rows that were read
    y: Floats
    key: Hashes  # a hash of the text
    length: Ints
    copies: Ints  # the number of the review's family of copies
    group: Ints  # from `split.group`, or -1 where there is none
    scale: tuple[float, float]
    label_kind: LabelKind
    texts: Batches  # of all rows that were read
    shards: Sequence[TokenShard]
    words: pa.LargeStringArray  # of all shards, in code-point order; sentences' tokens index them
    word_numbers: list[Ints]  # for each shard, the indices of its words in `words`

    @classmethod
    def of(
        cls,
        shards: Sequence[RowShard],
        tokens: Sequence[TokenShard],
        pool: ReviewPool,
        labelling: LabelSpec,
    ) -> Self:
        if any(column(shard.rows, "counted").any() for shard in shards):
            raise UserError(
                "`themes` needs sentences, and this dataset holds word counts. Remove `themes`, or "
                "name the reviews' text in `path`."
            )
        labels = resolve_labels(shards, labelling)
        all_reviews, rows = reviews_of(shards, tokens, labels), pool.rows
        words, word_numbers = merge_dictionaries([shard.words for shard in tokens], Wording())
        return cls(
            rows=rows,
            y=all_reviews.y[rows],
            key=all_reviews.key[rows],
            length=all_reviews.length[rows],
            copies=pool.copies,
            group=all_reviews.group[rows],
            scale=labels.scale,
            label_kind=labels.kind,
            texts=Batches.joined([shard.stored for shard in shards]),
            shards=tokens,
            words=words,
            word_numbers=word_numbers,
        )

    def sentences(self, among: Bools | None = None) -> Iterator[Sentences]:
        """Yield batches of the sentences of all reviews, or of those marked in `among`."""
        reviews = np.arange(self.rows.size) if among is None else np.flatnonzero(among)
        rows, first_row, first_sentence = self.rows[reviews], 0, 0
        for shard, numbers in zip(self.shards, self.word_numbers, strict=True):
            word_of = numbers.astype(np.uint32)
            for batch in shard.tokens.only("tokens"):
                in_batch = slice(*np.searchsorted(rows, [first_row, first_row + len(batch)]))
                tokens, ends = unpack_lists(batch["tokens"].take(rows[in_batch] - first_row))
                first_row += len(batch)
                if tokens.size:
                    starts = np.flatnonzero(tokens >= NEW_SENTENCE)
                    review = reviews[in_batch][np.searchsorted(ends, starts, "right") - 1]
                    tokens = word_of[tokens & NUMBER] | (tokens & ~NUMBER)
                    yield Sentences(tokens, np.append(starts, tokens.size), review, first_sentence)
                    first_sentence += starts.size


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
