"""The reviews whose themes are counted, and the tally of their tagged clauses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, product
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.choices import Quotes
from reviewfit.config.specs import LabelSpec
from reviewfit.config.theme_lists import OTHER, PRAISE_SUFFIX, ThemeLists, entries_of
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.labels import resolve_labels
from reviewfit.corpus.partition import review_ids, reviews_of
from reviewfit.corpus.pool import ReviewPool, mix, ranks_within
from reviewfit.files import atomic
from reviewfit.io.rows import RowShard, all_rows
from reviewfit.progress import Progress
from reviewfit.store import Batches
from reviewfit.text.markup import plain
from reviewfit.text.names import Quoter
from reviewfit.text.tokens import TokenShard
from reviewfit.themes.clauses import TEXT_COLUMNS, Clauses, ClauseSample
from reviewfit.themes.findings import PASSAGES, Quote, TaggerHeader
from reviewfit.themes.tagger import COMPLAINT, PRAISE, SENTIMENTS, Tagger, Tags

_CONTEXT = 300  # characters on each side of a quote, which help to recognise a name in it
_REVIEWS_AT_ONCE = 5000
_CANDIDATES = 40  # the most clauses that a theme keeps from each batch, to quote from
_QUOTABLE_BYTES = 25, 130
_CONFIRMED = 0.9  # the least negativity at which the encoder confirms a complaint
_CLEAREST = 2  # a higher score makes a clause no better to quote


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


@dataclass(frozen=True)
class Tally:
    tagger: TaggerHeader
    matched: Bools  # for each entry of the lists, whether any clause holds it
    quotes: dict[tuple[int, int], list[Quote]]  # by the theme's number and the sentiment
    others: Clauses  # the complaints of no theme
    mentions: Bools  # this and the next two are reviews by themes
    complaints: Bools
    praise: Bools
    clauses: Ints  # this and the next two are numbers of clauses in each review
    negative: Ints
    negative_of_no_theme: Ints


def tag_reviews(
    reviews: ThemeReviews, tagger: Tagger, sample: ClauseSample, path: Path, progress: Progress
) -> Tally:
    """Write a row for each review, theme and clause to `path`, and return their tally."""
    lists, size = tagger.header.lists, reviews.rows.size
    names = pa.array([*lists, OTHER])
    tagged = np.zeros((len(SENTIMENTS), len(names), size), bool)
    counts, matched, other_texts = np.zeros((3, size), np.int64), [], []
    kinds = product(range(len(lists)), (COMPLAINT, PRAISE))
    candidates: dict[tuple[int, int], list[pa.Table]] = {kind: [] for kind in kinds}
    types = dict.fromkeys(("theme", "sentiment", "clause"), pa.string())
    schema = pa.schema({"id": reviews.ids.type, **types})
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for clauses, vectors in _batches(reviews, sample, progress):
            tags = tagger.tag(clauses, vectors)
            is_negative = tags.sentiment == COMPLAINT
            is_other = is_negative & ~tags.themes.any(axis=1)
            clause, theme = np.nonzero(np.c_[tags.themes, is_other])
            review, sentiment = clauses.review[clause], tags.sentiment[clause] + 1
            columns = [reviews.ids.take(review), names.take(theme), SENTIMENTS.take(sentiment)]
            writer.write_batch(pa.record_batch([*columns, clauses.texts.take(clause)], schema))
            tagged[sentiment, theme, review] = True
            for total, counted in zip(counts, (np.s_[:], is_negative, is_other), strict=True):
                np.add.at(total, clauses.review[counted], 1)
            other_texts.append(clauses.texts.filter(is_other))
            matched.append(tags.entries.any(axis=0))
            for kind, tables in candidates.items():
                tables.append(_quotable(reviews, clauses, tags, lists, *kind))
    best = [_best_quotes(tagger, sign, tables) for (_, sign), tables in candidates.items()]
    all_quotes = iter(reviews.quotes([*chain(*best)]))  # in one pass over the texts
    quotes = dict(zip(candidates, ([*islice(all_quotes, len(b))] for b in best), strict=True))
    review = np.repeat(np.arange(size), counts[2])
    others = Clauses(pa.concat_arrays(other_texts), review, 0 * review, reviews.tokenizer)
    complaints, neutral, praise = tagged[:, :-1].transpose(0, 2, 1)
    by_review = complaints | neutral | praise, complaints, praise, *counts
    return Tally(tagger.header, np.any(matched, axis=0), quotes, others, *by_review)


def _batches(
    reviews: ThemeReviews, sample: ClauseSample, progress: Progress
) -> Iterator[tuple[Clauses, Floats | None]]:
    """Yield the clauses of each batch of reviews, and their embeddings if those are known."""
    if sample.is_complete:
        yield sample.clauses, sample.vectors
        return
    done = 0
    for batch in reviews.texts.only(*TEXT_COLUMNS).take_batches(reviews.rows):
        for start in range(0, len(batch), _REVIEWS_AT_ONCE):
            progress(f"{done + start:,} of {reviews.rows.size:,} reviews")
            clauses = Clauses.of(batch.slice(start, _REVIEWS_AT_ONCE), reviews.tokenizer)
            yield replace(clauses, review=done + start + clauses.review), None
        done += len(batch)


def _quotable(
    reviews: ThemeReviews, clauses: Clauses, tags: Tags, lists: ThemeLists, theme: int, sign: int
) -> pa.Table:
    """Return a theme's best clauses to quote. Chance decides between similar ones.

    In order of importance, a good one has the words of the theme's name, agrees with its review's
    rating, holds a listed word, has a readable length, is clear, begins a sentence, and has only
    one theme.
    """
    chosen = np.flatnonzero(tags.themes[:, theme] & (tags.sentiment == sign))
    review, texts = clauses.review[chosen], clauses.texts.take(chosen)
    size = np.asarray(pc.binary_length(texts))
    rank = mix(reviews.key[review], 3) / 2.0**64 + (tags.themes[chosen].sum(axis=1) > 1)
    rank -= 2 * np.minimum(-sign * tags.score[chosen], _CLEAREST)
    rank += 8 * (size.clip(*_QUOTABLE_BYTES) != size)
    rank += 2 * np.asarray(pc.match_substring_regex(texts, r"^\p{Ll}"))
    rank -= 16 * tags.entries[chosen][:, [t == theme for t, _ in entries_of(lists)]].any(axis=1)
    rank -= 12 * sign * np.sign(reviews.y[review] - sum(reviews.account.scale) / 2)
    for word in (name := list(lists)[theme].removesuffix(PRAISE_SUFFIX).split()):
        rank -= 24 / len(name) * np.asarray(pc.match_substring(texts, word, ignore_case=True))
    family = reviews.copies[review]
    candidates = pa.table({"rank": rank, "family": family, "text": texts, "review": review})
    return _best_distinct(candidates)


def _best_distinct(candidates: pa.Table) -> pa.Table:
    """Return those of the lowest ranks. No two are equal, or come from copies of one review."""
    best = candidates.sort_by("rank")
    for key in ("family", "text"):
        best = best.take(pc.index_in(pc.unique(best[key]), best[key]))
    return best[:_CANDIDATES]


def _best_quotes(tagger: Tagger, sign: int, candidates: list[pa.Table]) -> list[tuple[str, int]]:
    """Return the clauses to quote, with their reviews."""
    best = _best_distinct(pa.concat_tables(candidates))
    if tagger.header.encoder and tagger.header.reads_words:
        # A model of words may misread "not rude", so the clauses that the encoder doubts go last.
        is_doubted = -sign * tagger.negativity_of(best["text"].to_pylist()) < _CONFIRMED
        best = best.take(np.argsort(is_doubted, kind="stable"))
    return [(row["text"], row["review"]) for row in best[:PASSAGES].to_pylist()]
