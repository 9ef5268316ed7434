"""The CSV files of a dataset's themes."""

import math
from collections.abc import Iterator

from reviewfit.report.tables.formats import Row, csv_text
from reviewfit.themes.findings import FINDING, Breakdown, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS
from reviewfit.themes.quotes import PASSAGES

THEME_COLUMNS = {  # by the ending of the table's name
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


def theme_csv(findings: ThemeFindings, ending: str) -> str:
    rows = {"": _theme_rows, "-by": _segment_rows, "-periods": _period_rows}[ending]
    return csv_text(list(rows(findings)), THEME_COLUMNS[ending])


def costliest_first(findings: ThemeFindings) -> list[int]:
    """The themes' numbers. Those without a cost come last."""
    lost = [theme.stars_lost_per_100 for theme in findings.themes]
    return sorted(range(len(lost)), key=lambda n: math.inf if math.isnan(lost[n]) else -lost[n])


def _theme_rows(findings: ThemeFindings) -> Iterator[Row]:
    for theme in (findings.themes[number] for number in costliest_first(findings)):
        row: Row = {"theme": theme.name, "words": ", ".join(theme.words)}
        for name in ("complaint_share", "stars", "stars_beyond_usual"):
            row.update(
                zip((name, f"{name}_low", f"{name}_high"), getattr(theme, name), strict=True)
            )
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


def compared_with(periods: Breakdown) -> dict[str, str]:
    """For each period that is judged, the one before it."""
    sizes = zip(periods.names, periods.reviews, strict=True)
    judged = [name for name, size in sizes if size >= FEWEST_REVIEWS]
    return dict(zip(judged[1:], judged, strict=False))


def _cells(
    findings: ThemeFindings, breakdown: Breakdown | None
) -> Iterator[tuple[str, Theme, dict[str, float]]]:
    if breakdown is None:  # the draft is empty
        return
    order = costliest_first(findings)
    for place, (name, size) in enumerate(zip(breakdown.names, breakdown.reviews, strict=True)):
        for number in order:
            values = {field: own[place][number] for field, own in breakdown.fields.items()}
            yield name, findings.themes[number], {"reviews": size, **values}


def _verdict(row: dict[str, float], excess: float, otherwise: str) -> str | None:
    if row["reviews"] < FEWEST_REVIEWS:
        return "too_few_reviews"
    if math.isnan(row["q"]):
        return None
    return otherwise if row["q"] >= FINDING else "worse" if excess > 0 else "better"
