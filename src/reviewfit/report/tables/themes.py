"""The tables of a dataset's themes: three CSV files, and the costs for display."""

import math
from collections.abc import Iterator

from reviewfit.report.prose.themes import compared_with, cost_unit, costliest_first, percent
from reviewfit.report.tables.formats import Row, Table, csv_text
from reviewfit.themes.findings import FINDING_Q, Breakdown, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS
from reviewfit.themes.quotes import PASSAGES

THEME_COLUMNS = {  # by the suffix of the file's name
    "": (
        *("theme", "mention_share", "complaint_share", "stars", "stars_low", "stars_high"),
        *("stars_beyond_usual", "stars_lost_per_100", "complaint_share_low"),
        *("complaint_share_high", "stars_beyond_usual_low", "stars_beyond_usual_high"),
        *("complaints", "praise_share", "trend", "trend_q", "words"),
        *(f"passage_{number + 1}" for number in range(PASSAGES)),
        "note",
    ),
    "-by": (
        *("segment", "theme", "reviews", "share", "overall_share", "q"),
        *("share_low", "share_high", "expected_share", "verdict"),
    ),
    "-periods": (
        *("period", "theme", "reviews", "share", "change", "q"),
        *("change_low", "change_high", "adjusted_share", "adjusted_low", "adjusted_high"),
        *("compared_with", "verdict"),
    ),
}


def theme_csv(findings: ThemeFindings, suffix: str) -> str:
    rows = {"": _theme_rows, "-by": _segment_rows, "-periods": _period_rows}[suffix]
    return csv_text(list(rows(findings)), THEME_COLUMNS[suffix])


def costs_table(findings: ThemeFindings) -> Table:
    def signed(value: float) -> str:
        return "" if math.isnan(value) else f"{value:+z.2f}"

    rows = [
        [
            theme.name,
            percent(theme.mention_share),
            percent(theme.complaint_share.value),
            signed(theme.stars.value),
            signed(theme.stars.low) and f"{signed(theme.stars.low)} to {signed(theme.stars.high)}",
            signed(theme.stars_beyond_usual.value),
            signed(theme.stars.value) and f"{theme.stars_lost_per_100:z.1f}",
        ]
        for theme in costliest_first(findings).values()
    ]
    header = ["theme", "mention", "complain"]
    header += ["cost", "95% interval", "beyond usual", "lost per 100"]
    return Table(f"Themes of {findings.dataset}, in {cost_unit(findings)}", header, rows)


def _theme_rows(findings: ThemeFindings) -> Iterator[Row]:
    for theme in costliest_first(findings).values():
        row: Row = {"theme": theme.name, "words": ", ".join(theme.words)}
        for name in ("complaint_share", "stars", "stars_beyond_usual"):
            row[name], row[f"{name}_low"], row[f"{name}_high"] = getattr(theme, name)
        plain = ("mention_share", "stars_lost_per_100", "complaints", "praise_share")
        row |= {name: getattr(theme, name) for name in (*plain, "trend", "trend_q")}
        row |= {f"passage_{number}": quote.text for number, quote in enumerate(theme.quotes, 1)}
        yield row | {"note": " ".join(theme.notes)}


def _segment_rows(findings: ThemeFindings) -> Iterator[Row]:
    for segment, theme, row in _cells(findings, findings.segments):
        verdict = _verdict(row, row["share"] - row["expected_share"], "no_difference")
        names: Row = {"segment": segment, "theme": theme.name, "verdict": verdict}
        yield {**row, **names, "overall_share": theme.complaint_share.value}


def _period_rows(findings: ThemeFindings) -> Iterator[Row]:
    before = compared_with(findings.periods) if findings.periods else {}
    for period, theme, row in _cells(findings, findings.periods):
        verdict = _verdict(row, row["change"], "no_change")
        names: Row = {"period": period, "theme": theme.name, "verdict": verdict}
        yield {**row, **names, "compared_with": before.get(period)}


def _cells(
    findings: ThemeFindings, breakdown: Breakdown | None
) -> Iterator[tuple[str, Theme, dict[str, float]]]:
    """Yield the name of each segment or period, with each theme and its values there."""
    if breakdown is None:  # no themes could be drafted
        return
    themes = costliest_first(findings)
    for row, (name, size) in enumerate(zip(breakdown.names, breakdown.reviews, strict=True)):
        for column, theme in themes.items():
            values = {field: matrix[row][column] for field, matrix in breakdown.fields.items()}
            yield name, theme, {"reviews": size, **values}


def _verdict(row: dict[str, float], excess: float, otherwise: str) -> str | None:
    if row["reviews"] < FEWEST_REVIEWS:
        return "too_few_reviews"
    if math.isnan(row["q"]):
        return None
    return otherwise if row["q"] >= FINDING_Q else "worse" if excess > 0 else "better"
