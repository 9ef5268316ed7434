"""themes/DATASET.xlsx: a summary of the themes, and the reviews with a column for each theme."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from reviewfit.config.theme_lists import OTHER
from reviewfit.files import atomic
from reviewfit.report.prose import headlines
from reviewfit.report.prose import themes as phrases
from reviewfit.report.tables import workbook
from reviewfit.report.tables.workbook import Cell
from reviewfit.report.tagged_reviews import TaggedReviews
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import ThemeFindings


def save_theme_workbook(path: Path, tagged: TaggedReviews, findings: ThemeFindings) -> None:
    """`findings` have their quotes as they may be shown."""
    size, unit = min(findings.reviews, workbook.SHEET_ROWS - 1), phrases.cost_unit(findings)
    header = ["theme", "kind", "reviews", "share", "lately", "example"]
    if findings.is_rated:
        header[4:4] = [f"rated lower by ({unit})", f"cost to the average ({unit})"]
    notes = [
        f"This covers {phrases.reviews_phrase(findings, findings.reviews, findings.rating)}.",
        *["".join(headlines.uncovered_sentence(findings))] * bool(findings.unhappy),
        "In the sheet Reviews, 1 marks a complaint. Under a theme of praise, it marks praise.",
        *[f"That sheet has room for only the first {size:,} reviews."] * (size < findings.reviews),
        *[phrases.ASSOCIATION] * findings.is_rated,
    ]
    columns = _review_columns(tagged, size)
    with atomic(path) as scratch, scratch.open("wb") as file, workbook.Workbook(file) as book:
        formats = {3: "0.0%", 4: "0.00", 5: "0.000"}
        book.add_sheet("Summary", header, _summary_rows(findings), formats, notes)
        book.add_sheet(
            "Reviews",
            [name for name, _ in columns],
            zip(*(cells for _, cells in columns), strict=True),
            {},
        )


def _summary_rows(findings: ThemeFindings) -> Iterator[list[Cell]]:
    rises = headlines.worse_lately(findings)
    lately = {rise.selection.tag: f"{rise.figure}. {rise.sentence}" for rise in rises}
    no_costs: list[Cell] = [None, None] if findings.is_rated else []
    praised = [theme for theme in findings.themes if theme.is_praise]
    for theme in [*phrases.costliest_first(findings).values(), *praised]:
        kind, count = (
            ("praise", theme.praises) if theme.is_praise else ("complaint", theme.complaints)
        )
        costs = [phrases.in_cost_unit(findings, cost) for cost in (-theme.stars.value, theme.cost)]
        row: list[Cell] = [theme.name, kind, count, count / findings.reviews]
        row += costs if theme.has_clear_cost else no_costs
        yield [
            *row,
            lately.get(headlines.COMPLAINT + theme.name),
            next((q.text for q in theme.quotes), None),
        ]
    for rise in findings.emerging:
        row = [rise.name, "new complaint", rise.reviews, rise.share, *no_costs]
        yield [*row, lately[headlines.NEW + rise.name], next((q.text for q in rise.quotes), None)]
    yield [
        OTHER,
        "complaint of no theme",
        findings.others,
        findings.others / findings.reviews,
        *no_costs,
        None,
        None,
    ]


def _review_columns(tagged: TaggedReviews, size: int) -> list[tuple[str, Iterable[Cell]]]:
    def names(division: Division) -> Iterable[Cell]:
        return (
            division.names[number] if number >= 0 else None for number in division.number[:size]
        )

    rows, findings = np.arange(size), tagged.findings
    columns: list[tuple[str, Iterable[Cell]]] = [("id", tagged.reviews.ids[:size].to_pylist())]
    if findings.is_rated:
        columns.append(("rating", tagged.reviews.y[:size].tolist()))
    if tagged.periods:
        columns += [("date", tagged.dates(rows))] * (tagged.periods.seconds is not None)
        columns.append(("period", names(tagged.periods)))
    if tagged.segments:
        columns.append(("segment", names(tagged.segments)))
    if tagged.quoter.shows_text:
        columns.append(
            ("text", (_fitting(tagged.quoter.pieces([text])[0]) for text in tagged.texts(rows)))
        )
    tags = [
        (t.name, (headlines.PRAISE if t.is_praise else headlines.COMPLAINT) + t.name)
        for t in findings.themes
    ]
    tags += [(f"{rise.name} (new)", headlines.NEW + rise.name) for rise in findings.emerging]
    for name, tag in [*tags, (OTHER, headlines.OF_NO_THEME)]:
        columns.append((name, (1 if has_tag else None for has_tag in tagged.tags[tag][:size])))
    return columns


def _fitting(text: str) -> str:
    """Shorten a text that a cell might not hold. Most emoji count as two characters."""
    most = workbook.CELL_CHARACTERS // 2 - 100
    return text if len(text) <= most else f"{text[:most]} … (shortened to fit in a cell)"
