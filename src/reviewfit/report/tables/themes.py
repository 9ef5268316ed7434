"""The tables of a dataset's themes: the CSV files, and the costs for display."""

import math
from collections.abc import Iterator

from reviewfit.report.prose.themes import cost_unit, costliest_first, in_cost_unit, percent
from reviewfit.report.tables.formats import Row, Table, csv_text
from reviewfit.themes.findings import PASSAGES, Breakdown, Emerging, Quote, ThemeFindings

PASSAGE_COLUMNS = [f"passage_{number + 1}" for number in range(PASSAGES)]
THEME_COLUMNS = {  # by the suffix of the file's name
    "": (
        *("theme", "mention_share", "complaint_share", "stars", "stars_low", "stars_high"),
        *("stars_beyond_usual", "stars_lost_per_100", "complaint_share_low"),
        *("complaint_share_high", "stars_beyond_usual_low", "stars_beyond_usual_high"),
        *("complaints", "praise_share", "trend", "trend_q", "words"),
        *(*PASSAGE_COLUMNS, "note", "trend_since", "adjusted_trend", "adjusted_trend_q"),
    ),
    "-by": (
        *("segment", "theme", "reviews", "share", "overall_share", "q"),
        *("share_low", "share_high", "expected_share", "verdict"),
        *("unadjusted_q", "unadjusted_verdict"),
    ),
    "-periods": (
        *("period", "theme", "reviews", "share", "change", "q"),
        *("change_low", "change_high", "adjusted_share", "adjusted_low", "adjusted_high"),
        *("compared_with", "verdict", "adjusted_change", "adjusted_q", "adjusted_verdict"),
        "incomplete",
    ),
    "-emerging": (
        *("theme", "reviews", "share", "earlier_share", "q", "period", "words", "yaml"),
        *PASSAGE_COLUMNS,
    ),
}


def theme_csv(findings: ThemeFindings, suffix: str) -> str:
    rows = {"": _theme_rows(findings), "-emerging": map(_emerging_row, findings.emerging)}
    table = findings.segments if suffix == "-by" else findings.periods
    return csv_text(list(rows.get(suffix) or _cell_rows(findings, table)), THEME_COLUMNS[suffix])


def costs_table(findings: ThemeFindings) -> Table:
    def signed(value: float, decimals: int = 2) -> str:
        return "" if math.isnan(value) else f"{in_cost_unit(findings, value):+z.{decimals}f}"

    rows = [
        [
            theme.name,
            percent(theme.mention_share),
            percent(theme.complaint_share.value),
            signed(theme.stars.value),
            signed(theme.stars.low) and f"{signed(theme.stars.low)} to {signed(theme.stars.high)}",
            signed(-theme.cost, 3),
        ]
        for theme in costliest_first(findings).values()
    ]
    header = ["theme", "mention", "complain"]
    if not findings.is_rated:
        return Table(f"Themes of {findings.dataset}", header, [row[:3] for row in rows])
    header += ["effect on a review", "95% interval", "effect on the average"]
    return Table(f"Themes of {findings.dataset}, in {cost_unit(findings)}", header, rows)


def _theme_rows(findings: ThemeFindings) -> Iterator[Row]:
    praised = [theme for theme in findings.themes if theme.is_praise]
    for theme in (*costliest_first(findings).values(), *praised):
        row: Row = {
            "theme": theme.name,
            "words": ", ".join(theme.words),
            "mention_share": theme.mention_share,
            "complaints": theme.complaints,
            "praise_share": theme.praises / findings.reviews,
            "stars_lost_per_100": 100 * theme.cost,
        }
        for name in ("complaint_share", "stars", "stars_beyond_usual"):
            row[name], row[f"{name}_low"], row[f"{name}_high"] = getattr(theme, name)
        for name, trend in ("trend", theme.trend), ("adjusted_trend", theme.adjusted_trend):
            row |= {name: trend.change, f"{name}_q": trend.q}
        row["trend_since"] = theme.trend.start.partition("–")[0]
        yield row | _passages(theme.quotes) | {"note": " ".join(theme.notes)}


def _passages(quotes: list[Quote]) -> Row:
    return {column: quote.text for column, quote in zip(PASSAGE_COLUMNS, quotes, strict=False)}


def _emerging_row(rise: Emerging) -> Row:
    texts = {"theme": rise.name, "words": ", ".join(rise.words), "yaml": rise.yaml}
    return vars(rise) | texts | _passages(rise.quotes)


def _cell_rows(findings: ThemeFindings, table: Breakdown | None) -> Iterator[Row]:
    """Yield a row for each segment or period, and each theme. It has the columns of both files."""
    if not table:
        return
    themes, before = costliest_first(findings), table.compared_with
    for row, (name, size) in enumerate(zip(table.names, table.reviews, strict=True)):
        common: Row = {"segment": name, "period": name, "reviews": size}
        common |= {"compared_with": before.get(name), "incomplete": table.is_incomplete(name)}
        for column, theme in themes.items():
            values: Row = {field: matrix[row][column] for field, matrix in table.fields.items()}
            overall = theme.complaint_share.value
            yield common | values | {"theme": theme.name, "overall_share": overall}
