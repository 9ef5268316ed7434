"""themes/DATASET.xlsx: a summary of the themes, and the reviews with a column for each theme."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reviewfit.config.theme_lists import OTHER
from reviewfit.files import atomic
from reviewfit.report.prose import headlines
from reviewfit.report.prose import themes as phrases
from reviewfit.report.tables import workbook
from reviewfit.report.tables.workbook import Cell
from reviewfit.report.tagged_reviews import TaggedReviews
from reviewfit.themes.findings import Quote, ThemeFindings


class _Entry(NamedTuple):
    """A row of the summary, which is also a column of the reviews."""

    name: str
    kind: str
    tag: str
    quotes: Sequence[Quote] = ()
    costs: tuple[float, float] | None = None  # to a review, and to the average


def save_theme_workbook(path: Path, tagged: TaggedReviews) -> None:
    findings = tagged.findings
    size, unit = min(findings.reviews, workbook.SHEET_ROWS - 1), phrases.cost_unit(findings)
    costs = [f"rated lower by ({unit})", f"cost to the average ({unit})"] * findings.is_rated
    header = ["theme", "kind", "reviews", "share", *costs, "lately", "example"]
    notes = [
        f"This covers {phrases.reviews_phrase(findings, findings.reviews, findings.rating)}.",
        *["".join(headlines.uncovered_sentence(findings))] * bool(findings.unhappy),
        "In the sheet Reviews, 1 marks a complaint. Under a theme of praise, it marks praise.",
        *[f"That sheet has room for only the first {size:,} reviews."] * (size < findings.reviews),
        *[phrases.ASSOCIATION] * findings.is_rated,
    ]
    entries = list(_entries(findings))
    names, columns = zip(*_review_columns(tagged, entries, size), strict=True)
    with atomic(path) as scratch, scratch.open("wb") as file, workbook.Workbook(file) as book:
        formats = {3: "0.0%", 4: "0.00", 5: "0.000"}
        book.add_sheet("Summary", header, _summary_rows(tagged, entries), formats, notes)
        book.add_sheet("Reviews", names, zip(*columns, strict=True), {})


def _entries(findings: ThemeFindings) -> Iterator[_Entry]:
    for theme in phrases.costliest_first(findings).values():
        costs = (-theme.stars.value, theme.cost) if theme.has_clear_cost else None
        yield _Entry(theme.name, "complaint", headlines.COMPLAINT + theme.name, theme.quotes, costs)
    for rise in findings.emerging:
        yield _Entry(rise.name, "new complaint", headlines.NEW + rise.name, rise.quotes)
    yield _Entry(OTHER, "complaint of no theme", headlines.OF_NO_THEME)
    for theme in findings.themes:
        if theme.is_praise:
            yield _Entry(theme.name, "praise", headlines.PRAISE + theme.name, theme.quotes)


def _summary_rows(tagged: TaggedReviews, entries: list[_Entry]) -> Iterator[list[Cell]]:
    findings = tagged.findings
    rises = headlines.worse_lately(findings)
    lately = {rise.selection.tag: f"{rise.figure}. {rise.sentence}" for rise in rises}
    for name, kind, tag, quotes, costs in entries:
        count = int(tagged.tags[tag].sum())
        row: list[Cell] = [name, kind, count, count / findings.reviews]
        if findings.is_rated:
            row += [phrases.in_cost_unit(findings, cost) for cost in costs] if costs else [None] * 2
        yield [*row, lately.get(tag), quotes[0].text if quotes else None]


def _review_columns(
    tagged: TaggedReviews, entries: list[_Entry], size: int
) -> Iterator[tuple[str, Iterable[Cell]]]:
    rows = np.arange(size)
    yield "id", tagged.reviews.ids[:size].to_pylist()
    if tagged.findings.is_rated:
        yield "rating", map(tagged.rating, tagged.reviews.y[:size].tolist())
    if tagged.periods and tagged.periods.seconds is not None:
        yield "date", tagged.dates(rows)
    for heading, division in ("period", tagged.periods), ("segment", tagged.segments):
        if division:
            yield heading, np.array([*division.names, None], object)[division.number[:size]]
    if tagged.reviews.quoter.shows_text:
        yield (
            "text",
            (
                _fitting(tagged.reviews.quoter.pieces([text])[0])
                for text in tagged.reviews.plain_texts(rows)
            ),
        )
    for entry in entries:
        yield entry.name, (1 if has_tag else None for has_tag in tagged.tags[entry.tag][:size])


def _fitting(text: str) -> str:
    """Shorten a text that a cell might not hold. Most emoji count as two characters."""
    most = workbook.CELL_CHARACTERS // 2 - 100
    return text if len(text) <= most else f"{text[:most]} … (shortened to fit in a cell)"
