"""A dataset's reviews and their sentences, built from the study's tokens."""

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
        )

    @property
    def positive(self) -> Bools:
        return np.asarray(self.y > sum(self.scale) / 2)

    @property
    def words(self) -> pa.LargeStringArray:
        """Return the words of all shards in code-point order. The sentences' tokens index them."""
        return self._dictionary[0]

    @cached_property
    def _dictionary(self) -> tuple[pa.LargeStringArray, list[Ints]]:
        return merge_dictionaries([shard.words for shard in self.shards], Wording())

    def sentences(self, among: Bools | None = None) -> Iterator[Sentences]:
        """Yield batches of the sentences of all reviews, or of those marked in `among`."""
        reviews = np.arange(self.rows.size) if among is None else np.flatnonzero(among)
        rows, first_row, first_sentence = self.rows[reviews], 0, 0
        for shard, numbers in zip(self.shards, self._dictionary[1], strict=True):
            word_of = numbers.astype(np.uint32)
            for batch in shard.tokens.only("tokens"):
                in_batch = slice(*np.searchsorted(rows, [first_row, first_row + len(batch)]))
                tokens, ends = unragged(batch["tokens"].take(rows[in_batch] - first_row))
                first_row += len(batch)
                if tokens.size:
                    starts = np.flatnonzero(tokens >= OPENS)
                    review = reviews[in_batch][np.searchsorted(ends, starts, "right") - 1]
                    tokens = word_of[tokens & NUMBER] | (tokens & ~NUMBER)
                    yield Sentences(tokens, np.append(starts, tokens.size), review, first_sentence)
                    first_sentence += starts.size
