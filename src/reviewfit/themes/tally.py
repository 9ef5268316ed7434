"""Tag every clause, write the tags to a Parquet file, and count them by review."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import OTHER, PRAISE_SUFFIX, ThemeLists, entries_of
from reviewfit.corpus.pool import mix
from reviewfit.files import atomic
from reviewfit.progress import Progress, silent
from reviewfit.themes.clauses import TEXT_COLUMNS, Clauses
from reviewfit.themes.findings import PASSAGES, Quote, TaggerHeader
from reviewfit.themes.reviews import ThemeReviews
from reviewfit.themes.sample import ClauseSample
from reviewfit.themes.tagger import COMPLAINT, PRAISE, SENTIMENTS, Tagger, Tags

_REVIEWS_AT_ONCE = 5000
_CANDIDATES = 40  # the most clauses that a theme keeps from each batch, to quote from
_QUOTABLE_BYTES = 25, 130
_CONFIRMED = 0.9  # the least negativity at which the encoder confirms a complaint
_CLEAREST = 2  # a higher score makes a clause no better to quote


class _Candidate(NamedTuple):
    rank: float  # the lowest is quoted first
    quote: Quote
    family: int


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
    reviews: ThemeReviews,
    tagger: Tagger,
    sample: ClauseSample,
    path: Path,
    progress: Progress = silent,
) -> Tally:
    """Write a row for each review, theme and clause to `path`, and return their tally."""
    lists, size = tagger.header.lists, reviews.rows.size
    names = pa.array([*lists, OTHER])
    mentions, complaints, praise = (np.zeros((size, len(names)), bool, "F") for _ in range(3))
    counts, matched = np.zeros((3, size), np.int64), []
    other_texts = []
    kinds = product(range(len(lists)), (COMPLAINT, PRAISE))
    candidates: dict[tuple[int, int], list[_Candidate]] = {kind: [] for kind in kinds}
    types = dict.fromkeys(("theme", "sentiment", "clause"), pa.string())
    schema = pa.schema({"id": reviews.ids.type, **types})
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for first, clauses, vectors in _batches(reviews, sample):
            progress(f"{first:,} of {size:,} reviews")
            tags, review = tagger.tag(clauses, vectors), first + clauses.review
            is_negative = tags.sentiment == COMPLAINT
            is_other = is_negative & ~tags.themes.any(axis=1)
            clause, theme = np.nonzero(np.c_[tags.themes, is_other])
            row, sentiment = review[clause], tags.sentiment[clause]
            columns = [reviews.ids.take(row), names.take(theme), SENTIMENTS.take(sentiment + 1)]
            writer.write_batch(pa.record_batch([*columns, clauses.texts.take(clause)], schema))
            mentions[row, theme] = True
            for table, sign in (complaints, COMPLAINT), (praise, PRAISE):
                table[row[sentiment == sign], theme[sentiment == sign]] = True
            for total, counted in zip(counts, (np.s_[:], is_negative, is_other), strict=True):
                np.add.at(total, review[counted], 1)
            other_texts.append(clauses.texts.filter(is_other))
            matched.append(tags.entries.any(axis=0))
            for kind, of_kind in candidates.items():
                of_kind += _quotable(reviews, review, clauses, tags, lists, *kind)
    by_theme = (table[:, :-1] for table in (mentions, complaints, praise))
    quotes = {kind: _best_quotes(tagger, kind[1], of_kind) for kind, of_kind in candidates.items()}
    review = np.repeat(np.arange(size), counts[2])
    others = Clauses(pa.concat_arrays(other_texts), review, 0 * review, reviews.tokenizer)
    return Tally(tagger.header, np.any(matched, axis=0), quotes, others, *chain(by_theme, counts))


def _batches(
    reviews: ThemeReviews, sample: ClauseSample
) -> Iterator[tuple[int, Clauses, Floats | None]]:
    """Yield each batch's first review, its clauses, and their embeddings if those are known."""
    if sample.is_complete:
        yield 0, sample.clauses, sample.vectors
        return
    first = 0
    for batch in reviews.texts.only(*TEXT_COLUMNS).take_batches(reviews.rows):
        for start in range(0, len(batch), _REVIEWS_AT_ONCE):
            rows = batch.slice(start, _REVIEWS_AT_ONCE)
            yield first + start, Clauses.of(rows, reviews.tokenizer), None
        first += len(batch)


def _quotable(
    reviews: ThemeReviews,
    review: Ints,
    clauses: Clauses,
    tags: Tags,
    lists: ThemeLists,
    theme: int,
    sign: int,
) -> list[_Candidate]:
    """Return a theme's best clauses to quote. Chance decides between similar ones.

    In order of importance, a good one has the words of the theme's name, agrees with its review's
    rating, holds a listed word, has a readable length, is clear, begins a sentence, and has only
    one theme.
    """
    chosen = np.flatnonzero(tags.themes[:, theme] & (tags.sentiment == sign))
    review, texts = review[chosen], clauses.texts.take(chosen)
    size = np.asarray(pc.binary_length(texts))
    rank = mix(reviews.key[review], 3) / 2.0**64 + (tags.themes[chosen].sum(axis=1) > 1)
    rank -= 2 * np.minimum(-sign * tags.score[chosen], _CLEAREST)
    rank += 8 * (size.clip(*_QUOTABLE_BYTES) != size)
    rank += 2 * np.asarray(pc.match_substring_regex(texts, r"^\p{Ll}"))
    rank -= 16 * tags.entries[chosen][:, [t == theme for t, _ in entries_of(lists)]].any(axis=1)
    rank -= 12 * sign * np.sign(reviews.y[review] - sum(reviews.account.scale) / 2)
    for word in (name := list(lists)[theme].removesuffix(PRAISE_SUFFIX).split()):
        rank -= 24 / len(name) * np.asarray(pc.match_substring(texts, word, ignore_case=True))
    best, family = np.argsort(rank, kind="stable"), reviews.copies[review]
    for repeated in (family, np.asarray(texts.dictionary_encode().indices)):
        best = best[np.sort(np.unique(repeated[best], return_index=True)[1])]
    best = best[:_CANDIDATES]
    quotes = map(
        Quote, texts.take(best).to_pylist(), reviews.y[review[best]].tolist(), review[best].tolist()
    )
    return list(map(_Candidate, rank[best], quotes, family[best]))


def _best_quotes(tagger: Tagger, sign: int, candidates: list[_Candidate]) -> list[Quote]:
    """Return quotes of which no two are equal, or come from copies of one review."""
    best = sorted(candidates)[:_CANDIDATES]
    if tagger.header.encoder and tagger.header.reads_words:
        # A model of words may misread "not rude", so the clauses that the encoder doubts go last.
        scores = tagger.negativity_of([candidate.quote.text for candidate in best])
        is_doubted = -sign * scores < _CONFIRMED
        best = [best[number] for number in np.argsort(is_doubted, kind="stable")]
    by_family: dict[int, Quote] = {}
    for _, quote, family in best:
        if len(by_family) < PASSAGES and all(quote.text != q.text for q in by_family.values()):
            by_family.setdefault(family, quote)
    return list(by_family.values())
