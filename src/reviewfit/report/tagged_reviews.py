"""A dataset's reviews with their tags, as the page's lists and the workbook show them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reviewfit.arrays import Bools, Ints
from reviewfit.config.theme_lists import OTHER
from reviewfit.report.prose import headlines
from reviewfit.report.tables.workbook import as_dates
from reviewfit.text.markup import plain
from reviewfit.text.names import Quoter
from reviewfit.themes.analysis import unhappy_reviews
from reviewfit.themes.clauses import find_entries
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import Quote, ThemeFindings
from reviewfit.themes.reviews import ThemeReviews
from reviewfit.themes.tally import Tally

_CONTEXT = 300  # characters
_TAG_PREFIXES = {"complaint": headlines.COMPLAINT, "praise": headlines.PRAISE}


@dataclass(frozen=True)
class TaggedReviews:
    findings: ThemeFindings
    reviews: ThemeReviews
    tally: Tally
    tags_file: Path
    segments: Division | None
    periods: Division | None
    latest: Division | None  # new complaints were sought in its last block
    quoter: Quoter

    @cached_property
    def tags(self) -> dict[str, Bools]:
        """Return the sets of reviews that a reader can list, by name."""
        tally, size = self.tally, self.reviews.rows.size
        tags = {headlines.ALL: np.ones(size, bool)}
        for name, rows in self._new_clauses.items():
            tags[name] = np.bincount(tally.others.review[rows], minlength=size) > 0
        themes = list(enumerate(self.findings.themes))
        for number, theme in themes:
            if not theme.is_praise:
                tags[headlines.COMPLAINT + theme.name] = tally.complaints[:, number]
        tags[headlines.OF_NO_THEME] = tally.negative_of_no_theme > 0
        tags[headlines.UNCOVERED] = unhappy_reviews(self.reviews, tally)[1]
        for number, theme in themes:
            if theme.is_praise or not self.findings.drafted:
                tags[headlines.PRAISE + theme.name] = tally.praise[:, number]
        return tags

    @cached_property
    def _new_clauses(self) -> dict[str, Ints]:
        """Return the clauses of each new complaint, as indices into those of no theme."""
        others, lists = self.tally.others, {r.name: r.words for r in self.findings.emerging}
        if not (lists and self.latest):
            return {}
        block = self.latest.blocks()[0]
        holds = find_entries(others, lists)[1].T & (block[others.review] == block.max())
        return {
            headlines.NEW + name: np.flatnonzero(row)
            for name, row in zip(lists, holds, strict=True)
        }

    def texts(self, reviews: Ints) -> Iterator[str]:
        """Yield the texts from which the clauses were cut. The `reviews` must be ascending."""
        for batch in self.reviews.texts.only("text").take_batches(self.reviews.rows[reviews]):
            yield from (plain(text, self.reviews.tokenizer) for text in batch["text"].to_pylist())

    def rating(self, value: float) -> str | float:
        """Return a label as it is shown. The number of a class could be taken for stars."""
        if not self.findings.has_two_classes:
            return value
        return "positive" if 2 * value > sum(self.findings.account.scale) else "negative"

    def dates(self, reviews: Ints) -> list[datetime | None]:
        seconds = self.periods.seconds if self.periods else None
        return as_dates(np.full(reviews.size, np.nan) if seconds is None else seconds[reviews])

    def clause_tags(self, reviews: Ints) -> dict[int, dict[str, list[str]]]:
        """Return the names of the tags of each tagged clause, by review."""
        ids, others = self.reviews.ids.take(reviews), self.tally.others
        table = pq.read_table(self.tags_file, filters=pc.field("id").isin(ids))
        by_review: dict[int, dict[str, list[str]]] = {review: {} for review in reviews.tolist()}
        owners = reviews[np.asarray(pc.index_in(table["id"], ids))]
        for review, row in zip(owners.tolist(), table.to_pylist(), strict=True):
            tags = by_review[review].setdefault(row["clause"], [])
            if row["theme"] == OTHER:
                tags += [headlines.OF_NO_THEME, headlines.UNCOVERED]
            elif row["sentiment"] in _TAG_PREFIXES:
                tags.append(_TAG_PREFIXES[row["sentiment"]] + row["theme"])
        for tag, rows in self._new_clauses.items():
            for row in rows[np.isin(others.review[rows], reviews)]:
                by_review[int(others.review[row])][others.texts[row].as_py()].append(tag)
        return by_review

    def quoted_findings(self) -> ThemeFindings:
        """Return the findings with their quotes as the config's key `quotes` allows."""
        themes, emerging = self.findings.themes, self.findings.emerging
        lists = [*(t.quotes + t.praise_quotes for t in themes), *(r.quotes for r in emerging)]
        reviews = np.array(sorted({quote.review for quotes in lists for quote in quotes}), int)
        texts = dict(zip(reviews.tolist(), self.texts(reviews), strict=True))

        def allowed(quotes: list[Quote]) -> list[Quote]:
            return list(map(masked, quotes)) if self.quoter.shows_text else []

        def masked(quote: Quote) -> Quote:
            """Mask a quote within its review, whose other words help to recognise a name."""
            before, _, after = texts[quote.review].partition(quote.text)
            pieces = [before[-_CONTEXT:], quote.text, after[:_CONTEXT]]
            return quote._replace(text=self.quoter.pieces(pieces)[1])

        return replace(
            self.findings,
            themes=[
                replace(t, quotes=allowed(t.quotes), praise_quotes=allowed(t.praise_quotes))
                for t in themes
            ],
            emerging=[replace(rise, quotes=allowed(rise.quotes)) for rise in emerging],
        )
