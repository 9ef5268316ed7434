"""A dataset's reviews with their tags, as the page's lists and the workbook show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.report.prose import headlines
from reviewfit.report.tables.exports import as_dates
from reviewfit.themes.analysis import unhappy_reviews
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import ThemeFindings
from reviewfit.themes.tally import Tally, ThemeReviews

LONGEST_SHOWN = 14_000  # characters. With its emoji and its masked names, this fits in a cell


@dataclass(frozen=True)
class TaggedReviews:
    findings: ThemeFindings
    reviews: ThemeReviews
    tally: Tally
    tags_file: Path
    segments: Division | None
    periods: Division | None

    @cached_property
    def tags(self) -> dict[str, Bools]:
        """Return the sets of reviews that a reader can list, by name."""
        tally, size = self.tally, self.reviews.rows.size
        tags = {headlines.ALL: np.ones(size, bool)}
        for rise in self.findings.emerging:
            complaining = tally.others.review[rise.clauses]
            tags[headlines.NEW + rise.name] = np.isin(np.arange(size), complaining)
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

    def texts(self, reviews: Ints) -> Iterator[str]:
        """Yield the texts of the ascending `reviews`, shortened if they are very long."""
        for text in self.reviews.plain_texts(reviews):
            yield text[:LONGEST_SHOWN] + "\n\n… (shortened)" * (len(text) > LONGEST_SHOWN)

    def rating(self, value: float) -> str | float:
        """Return a label as it is shown. The number of a class could be taken for stars."""
        if not self.findings.has_two_classes:
            return value
        return "positive" if 2 * value > sum(self.findings.account.scale) else "negative"

    def dates(self, reviews: Ints) -> list[datetime | None]:
        seconds = self.periods.seconds if self.periods else None
        return as_dates(np.full(reviews.size, np.nan) if seconds is None else seconds[reviews])
