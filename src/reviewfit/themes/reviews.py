"""The reviews of a dataset whose themes are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.config.choices import Quotes
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.labels import resolve_labels
from reviewfit.corpus.partition import review_ids, reviews_of
from reviewfit.corpus.pool import ReviewPool, mix, ranks_within
from reviewfit.io.plan import RowShard, all_rows
from reviewfit.store import Batches
from reviewfit.text.markup import plain
from reviewfit.text.names import Quoter
from reviewfit.text.tokens import TokenShard
from reviewfit.themes.findings import Quote

_CONTEXT = 300  # characters on each side of a quote, which help to recognise a name in it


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
    fingerprints: Hashes  # of all rows that were read. Rows with equal texts get different ones
    quoting: Quotes = "masked"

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
            texts=all_rows(shards),
            tokenizer=tokenizer,
            fingerprints=mix(all_reviews.key, ranks_within(all_reviews.key).astype(np.uint64)),
        )

    @property
    def leaning(self) -> Floats:
        """Return the ratings, scaled from −1 to 1."""
        low, high = self.account.scale
        return (2 * self.y - low - high) / (high - low)

    @cached_property
    def lots(self) -> Floats:
        """Return a random number from 0 to 1 for each review. It depends only on the text."""
        return np.asarray(mix(self.fingerprints[self.rows]) / 2.0**64)

    @cached_property
    def quoter(self) -> Quoter:
        return Quoter.of(self.quoting, self.texts)

    def plain_texts(self, reviews: Ints) -> Iterator[str]:
        """Yield the texts from which the clauses were cut. The `reviews` must be ascending."""
        for batch in self.texts.only("text").take_batches(self.rows[reviews]):
            yield from (plain(text, self.tokenizer) for text in batch["text"].to_pylist())

    def quotes(self, clauses: list[tuple[str, int]]) -> list[Quote]:
        """Return the clauses as the config's key `quotes` allows. Each comes with its review."""
        if not self.quoter.shows_text:
            return []
        reviews = sorted({review for _, review in clauses})
        texts = dict(zip(reviews, self.plain_texts(np.array(reviews, int)), strict=True))
        quotes = []
        for clause, review in clauses:
            before, _, after = texts[review].partition(clause)
            pieces = self.quoter.pieces([before[-_CONTEXT:], clause, after[:_CONTEXT]])
            quotes.append(Quote(pieces[1], float(self.y[review])))
        return quotes
