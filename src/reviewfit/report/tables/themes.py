"""The tables of a dataset's themes: the CSV files, and the costs for display."""

import math
from collections.abc import Iterator

from reviewfit.report.prose.themes import cost_unit, costliest_first, in_cost_unit, percent
from reviewfit.report.tables.formats import Row, Table, csv_text
from reviewfit.themes.findings import PASSAGES, Breakdown, Quote, Texts, Theme, ThemeFindings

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
        "theme",
        "reviews",
        "share",
        "earlier_share",
        "q",
        "period",
        "words",
        "yaml",
        *PASSAGE_COLUMNS,
    ),
}


def theme_csv(findings: ThemeFindings, suffix: str) -> str:
    rows = {
        "": _theme_rows,
        "-by": _segment_rows,
        "-periods": _period_rows,
        "-emerging": _emerging_rows,
    }[suffix]
    return csv_text(list(rows(findings)), THEME_COLUMNS[suffix])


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
        row: Row = {"theme": theme.name, "words": ", ".join(theme.words)}
        for name in ("complaint_share", "stars", "stars_beyond_usual"):
            row[name], row[f"{name}_low"], row[f"{name}_high"] = getattr(theme, name)
        plain = ("mention_share", "stars_lost_per_100", "complaints")
        row |= {name: getattr(theme, name) for name in plain}
        row["praise_share"] = theme.praises / findings.reviews
        for name, trend in ("trend", theme.trend), ("adjusted_trend", theme.adjusted_trend):
            row |= {name: trend.change, f"{name}_q": trend.q}
        row["trend_since"] = theme.trend.start.partition("–")[0]
        yield row | _passages(theme.quotes) | {"note": " ".join(theme.notes)}


def _passages(quotes: list[Quote]) -> Row:
    return {column: quote.text for column, quote in zip(PASSAGE_COLUMNS, quotes, strict=False)}


def _emerging_rows(findings: ThemeFindings) -> Iterator[Row]:
    for rise in findings.emerging:
        texts = {"theme": rise.name, "words": ", ".join(rise.words), "yaml": rise.yaml}
        yield vars(rise) | texts | _passages(rise.quotes)


def _segment_rows(findings: ThemeFindings) -> Iterator[Row]:
    if segments := findings.segments:
        verdicts = {
            f"{kind}verdict": segments.segment_verdicts(kind) for kind in ("", "unadjusted_")
        }
        for segment, theme, row in _cells(findings, segments, verdicts):
            yield row | {"segment": segment, "overall_share": theme.complaint_share.value}


def _period_rows(findings: ThemeFindings) -> Iterator[Row]:
    if periods := findings.periods:
        verdicts = {f"{kind}verdict": periods.period_verdicts(kind) for kind in ("", "adjusted_")}
        before, incomplete = periods.compared_with, periods.names[-1] * bool(periods.cut_off)
        for period, _, row in _cells(findings, periods, verdicts):
            yield row | {
                "period": period,
                "compared_with": before.get(period),
                "incomplete": period == incomplete,
            }


def _cells(
    findings: ThemeFindings, breakdown: Breakdown, verdicts: dict[str, Texts]
) -> Iterator[tuple[str, Theme, Row]]:
    """Yield the name of each segment or period, with each theme and its values there."""
    themes = costliest_first(findings)
    fields = breakdown.fields | {name: words.tolist() for name, words in verdicts.items()}
    for row, (name, size) in enumerate(zip(breakdown.names, breakdown.reviews, strict=True)):
        for column, theme in themes.items():
            values = {field: matrix[row][column] for field, matrix in fields.items()}
            yield name, theme, {"theme": theme.name, "reviews": size, **values}
