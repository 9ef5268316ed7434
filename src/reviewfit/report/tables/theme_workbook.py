"""themes/DATASET.xlsx: a summary of the themes, and the reviews with a column for each theme."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from reviewfit.config.theme_lists import OTHER
from reviewfit.files import atomic
from reviewfit.report.prose import headlines
from reviewfit.report.prose import themes as phrases
from reviewfit.report.tables.exports import SHEET_ROWS, Cell, Workbook
from reviewfit.report.tagged_reviews import TaggedReviews
from reviewfit.themes.findings import Quote


def save_theme_workbook(path: Path, tagged: TaggedReviews) -> None:
    findings = tagged.findings
    size, unit = min(findings.reviews, SHEET_ROWS - 1), phrases.cost_unit(findings)
    costs = [f"rated lower by ({unit})", f"cost to the average ({unit})"] * findings.is_rated
    header = ["theme", "kind", "reviews", "share", *costs, "lately", "example"]
    notes = [
        f"This covers {phrases.reviews_phrase(findings, findings.reviews, findings.rating)}.",
        *["".join(headlines.uncovered_sentence(findings))] * bool(findings.unhappy),
        "In the sheet Reviews, 1 marks a complaint. Under a theme of praise, it marks praise.",
        *[f"That sheet has room for only the first {size:,} reviews."] * (size < findings.reviews),
        *[phrases.ASSOCIATION] * findings.is_rated,
    ]
    summary = _summary_rows(tagged)
    names, columns = zip(*_review_columns(tagged, summary, size), strict=True)
    with atomic(path) as scratch, scratch.open("wb") as file, Workbook(file) as book:
        formats = {3: "0.0%", 4: "0.00", 5: "0.000"}
        book.add_sheet("Summary", header, summary.values(), formats, notes)
        book.add_sheet("Reviews", names, zip(*columns, strict=True), {})


def _summary_rows(tagged: TaggedReviews) -> dict[str, list[Cell]]:
    """Return the rows by their tags. Each is also a column of the reviews."""
    findings, rows = tagged.findings, {}
    rises = headlines.worse_lately(findings)
    lately = {rise.selection.tag: f"{rise.figure}. {rise.sentence}" for rise in rises}

    def add(tag: str, name: str, kind: str, quotes: list[Quote], *costs: float) -> None:
        count = int(tagged.tags[tag].sum())
        row: list[Cell] = [name, kind, count, count / findings.reviews]
        if findings.is_rated:
            row += [phrases.in_cost_unit(findings, cost) for cost in costs] or [None] * 2
        rows[tag] = [*row, lately.get(tag), quotes[0].text if quotes else None]

    for theme in phrases.costliest_first(findings).values():
        costs = (-theme.stars.value, theme.cost) if theme.has_clear_cost else ()
        add(headlines.COMPLAINT + theme.name, theme.name, "complaint", theme.quotes, *costs)
    for rise in findings.emerging:
        add(headlines.NEW + rise.name, rise.name, "new complaint", rise.quotes)
    add(headlines.OF_NO_THEME, OTHER, "complaint of no theme", [])
    for theme in findings.themes:
        if theme.is_praise:
            add(headlines.PRAISE + theme.name, theme.name, "praise", theme.quotes)
    return rows


def _review_columns(
    tagged: TaggedReviews, summary: dict[str, list[Cell]], size: int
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
        yield "text", (tagged.reviews.quoter.pieces([text])[0] for text in tagged.texts(rows))
    for tag, (name, *_) in summary.items():
        yield str(name), (1 if has_tag else None for has_tag in tagged.tags[tag][:size])
