"""The reviews whose themes are counted, and their sentences, from the tokens of the study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.labels import resolve_labels
from reviewfit.corpus.partition import reviews_of
from reviewfit.corpus.pool import ReviewPool
from reviewfit.corpus.scales import LabelKind
from reviewfit.errors import UserError
from reviewfit.io.plan import RowShard
from reviewfit.store import Batches, column, ragged, unragged
from reviewfit.text.lexicon import Wording, merge_dictionaries
from reviewfit.text.tokens import NUMBER, OPENS, TOKENS, TokenShard


@dataclass(frozen=True)
class Sentences:
    """Those of a run of reviews. Sentence i is tokens[offsets[i]:offsets[i + 1]]."""

    tokens: Ints
    offsets: Ints
    review: Ints  # the number of each one's review
    first: int  # the number of the first, among all sentences

    @property
    def numbers(self) -> slice:
        return slice(self.first, self.first + self.review.size)

    @cached_property
    def words(self) -> Ints:
        return self.tokens & NUMBER

    def as_rows(self, starts: Ints) -> pa.RecordBatch:
        """TOKENS rows, each from one of the sentences `starts` up to the next."""
        offsets = np.append(self.offsets[starts], self.offsets[-1])
        columns = [ragged(self.tokens, offsets), np.diff(offsets), np.zeros(starts.size, np.uint64)]
        return pa.record_batch(columns, schema=TOKENS)


@dataclass(frozen=True)
class RatedReviews:
    """The arrays have an entry for each review that is used."""

    rows: Ints  # ascending, among those that were read
    y: Floats
    key: Hashes  # of the text
    length: Ints
    copies: Ints  # the number of its family
    group: Ints  # that of `split.group`; -1 where there is none
    scale: tuple[float, float]
    label_kind: LabelKind
    texts: Batches  # of all rows that were read
    shards: Sequence[TokenShard]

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
        read, rows = reviews_of(shards, tokens, labels), pool.rows
        return cls(
            rows=rows,
            y=read.y[rows],
            key=read.key[rows],
            length=read.length[rows],
            copies=pool.copies,
            group=read.group[rows],
            scale=labels.scale,
            label_kind=labels.kind,
            texts=Batches.joined([shard.stored for shard in shards]),
            shards=tokens,
        )

    @property
    def positive(self) -> Bools:
        return np.asarray(self.y > sum(self.scale) / 2)

    @property
    def words(self) -> pa.LargeStringArray:
        """Of all shards, in code-point order. The sentences' tokens are numbered by them."""
        return self._dictionary[0]

    @cached_property
    def _dictionary(self) -> tuple[pa.LargeStringArray, list[Ints]]:
        return merge_dictionaries([shard.words for shard in self.shards], Wording())

    def sentences(self, among: Bools | None = None) -> Iterator[Sentences]:
        """Those of all reviews, or of some, batch by batch."""
        reviews = np.arange(self.rows.size) if among is None else np.flatnonzero(among)
        rows, passed, first = self.rows[reviews], 0, 0
        for shard, numbers in zip(self.shards, self._dictionary[1], strict=True):
            word_of = numbers.astype(np.uint32)
            for batch in shard.tokens.only("tokens"):
                own = slice(*np.searchsorted(rows, [passed, passed + len(batch)]))
                tokens, ends = unragged(batch["tokens"].take(rows[own] - passed))
                passed += len(batch)
                if tokens.size:
                    starts = np.flatnonzero(tokens >= OPENS)
                    review = reviews[own][np.searchsorted(ends, starts, "right") - 1]
                    tokens = word_of[tokens & NUMBER] | (tokens & ~NUMBER)
                    yield Sentences(tokens, np.append(starts, tokens.size), review, first)
                    first += starts.size
