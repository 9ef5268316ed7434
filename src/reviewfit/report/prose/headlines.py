"""The main findings about a dataset's themes, for the top of the page and the end of a run.

A finding is shown only if it is significant, and findings are ranked by their size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from reviewfit.config.theme_lists import PRAISE_SUFFIX
from reviewfit.report.prose import themes as phrases
from reviewfit.report.prose.themes import costliest_first, percent, quoted
from reviewfit.themes.findings import (
    FEWEST_REVIEWS,
    RUN,
    Breakdown,
    Emerging,
    Quote,
    Theme,
    ThemeFindings,
    Trend,
)

# The names of the sets of reviews that a reader can list.
ALL, UNCOVERED, OF_NO_THEME = "All reviews", "Unhappy, and in no theme", "Complaint of no theme"
COMPLAINT, PRAISE, NEW = "Complaint: ", "Praise: ", "New complaint: "

_MOST_SHOWN = 3
_STANDS_OUT = 1.2  # the least ratio of a segment's share to that of the others
_MIN_PRAISE_SHARE, _MIN_PRAISE_REVIEWS = 0.03, 10  # for a theme to count as often praised


class Selection(NamedTuple):
    """The reviews behind a number."""

    tag: str = ALL
    segment: str | None = None
    period: str | None = None  # or a range, such as `2024-01–2024-03`


@dataclass(frozen=True)
class Headline:
    name: str
    figure: str  # the number, as the reader selects it
    selection: Selection
    sentence: str = ""
    size: float = 0.0
    quotes: Sequence[Quote] = ()
    yaml: str = ""  # the line that would make a new complaint a theme

    def __str__(self) -> str:
        return f"{quoted([self.name])}: {self.figure}. {self.sentence}".strip()


def complaints_title(findings: ThemeFindings) -> str:
    is_costly = any(theme.has_clear_cost for theme in findings.themes)
    return "What to fix first" if is_costly else "What people complain of most"


def top_complaints(findings: ThemeFindings) -> list[Headline]:
    """Return the themes with a clear cost, the costliest first, and then the most frequent."""
    themes = [theme for theme in costliest_first(findings).values() if theme.complaints]
    themes.sort(key=lambda theme: -np.inf if theme.has_clear_cost else -theme.complaints)
    lines = []
    for theme in themes[:_MOST_SHOWN]:
        figure, cost = share_of_reviews(theme.complaints, findings), _cost_sentence(findings, theme)
        selection = Selection(COMPLAINT + theme.name)
        lines.append(Headline(theme.name, figure, selection, cost, quotes=theme.quotes))
    return lines


def share_of_reviews(reviews: int, findings: ThemeFindings) -> str:
    return f"{phrases.counted(reviews)} ({percent(reviews / findings.reviews)})"


def _cost_sentence(findings: ThemeFindings, theme: Theme) -> str:
    if not theme.has_clear_cost:
        return "The effect on the rating is not clear." * findings.is_rated
    each, total = (phrases.cost_text(findings, cost) for cost in (theme.stars.value, theme.cost))
    unit = phrases.cost_unit(findings)
    if findings.has_two_classes:
        return f"Without it, the share of positive reviews might be {total} {unit} higher."
    return f"These reviews rate {each} {unit} lower. That takes {total} {unit} off the average."


def top_praise(findings: ThemeFindings) -> list[Headline]:
    praised = [theme for theme in findings.themes if theme.is_praise]
    if not (praised or findings.drafted):  # a draft's other themes are named after problems
        praised = findings.themes
    often = max(_MIN_PRAISE_SHARE * findings.reviews, _MIN_PRAISE_REVIEWS)
    lines = []
    for theme in sorted(praised, key=lambda theme: -theme.praises):
        if theme.praises >= (1 if theme.is_praise else max(often, theme.complaints / 2)):
            name, selection = theme.name.removesuffix(PRAISE_SUFFIX), Selection(PRAISE + theme.name)
            figure = share_of_reviews(theme.praises, findings)
            lines.append(Headline(name, figure, selection, quotes=theme.praise_quotes))
    return lines[:_MOST_SHOWN]


def uncovered_sentence(findings: ThemeFindings) -> tuple[str, str, str]:
    """Say how many unhappy reviews fit no theme. The middle one of the parts is that number."""
    low, high = findings.account.scale
    whole = f"unhappy reviews (rated below {(low + high) / 2:g})"
    if findings.has_two_classes or not findings.is_rated:
        whole = "negative reviews" if findings.is_rated else "reviews with a complaint"
    share = percent(findings.uncovered / max(findings.unhappy, 1))
    number = f"{findings.uncovered:,} ({share})"
    return f"Of the {findings.unhappy:,} {whole}, ", number, " fit none of the themes."


def _latest_rises(findings: ThemeFindings, verdict: str) -> Iterator[tuple[Theme, Trend, bool]]:
    """Yield the themes that have this verdict in the last tested period, the largest rise first.

    Each comes with its rise, and with whether that is still significant after adjusting.
    """
    if not ((periods := findings.periods) and periods.compared_with):
        return
    period, earlier = list(periods.compared_with.items())[-1]
    row, share, q = periods.names.index(period), periods["share"], periods["q"]
    before, adjusted = share[periods.names.index(earlier)], periods.verdicts("adjusted_")
    columns = np.flatnonzero(periods.verdicts()[row] == verdict)
    for column in sorted(columns, key=lambda column: before[column] - share[row, column]):
        rise = Trend(q[row, column], earlier, before[column], period, share[row, column])
        yield findings.themes[column], rise, adjusted[row, column] == "worse"


def _share_in(findings: ThemeFindings, share: float, period: str) -> str:
    return f"{percent(share)} in {phrases.period_phrase(findings, period)}"


def _rise(findings: ThemeFindings, theme: Theme, rise: Trend, holds: bool) -> Headline:
    """Describe a rise. `holds` is False if it is not significant after adjusting."""
    by = findings.adjusted_for
    mix = f" or a different mix of `{by}` values" if by else ""
    doubt = "" if holds else f" Longer reviews{mix} may explain it."
    figure = _share_in(findings, rise.last, rise.end)
    selection = Selection(COMPLAINT + theme.name, period=rise.end)
    sentence = f"Up from {_share_in(findings, rise.first, rise.start)}.{doubt}"
    return Headline(theme.name, figure, selection, sentence, rise.change)


def worse_lately(findings: ThemeFindings) -> list[Headline]:
    """Return the rises into the latest period, and then the longer trends that reach it.

    The largest new complaint comes first, because no chart or table of themes shows it.
    """
    steps = [_rise(findings, *step) for step in _latest_rises(findings, "worse")]
    trends = [
        _rise(findings, theme, theme.trend, theme.adjusted_trend.direction == "rising")
        for theme in findings.themes
        if theme.trend.direction == "rising" and all(theme.name != rise.name for rise in steps)
    ]
    new = [_new_complaint(findings, rise) for rise in findings.emerging]
    by_size = (sorted(rises, key=lambda rise: -rise.size) for rises in (new[1:] + steps, trends))
    return list(chain(new[:1], *by_size))


def _new_complaint(findings: ThemeFindings, rise: Emerging) -> Headline:
    # With both `date` and `since`, the new reviews are not one of the periods.
    is_period = findings.periods and rise.period.endswith(findings.periods.names[-1])
    selection = Selection(NEW + rise.name, period=rise.period if is_period else None)
    figure, size = _share_in(findings, rise.share, rise.period), rise.share - rise.earlier_share
    reviews, before = phrases.counted(rise.reviews), percent(rise.earlier_share)
    sentence = f"A new complaint in {reviews}, up from {before} before."
    return Headline(rise.name, figure, selection, sentence, size, rise.quotes, rise.yaml)


def _not_comparable(periods: Breakdown) -> str:
    if periods.unit == RUN:
        return (
            f"Comparing two runs takes {FEWEST_REVIEWS} earlier reviews and as many new ones. "
            f"There are {periods.reviews[0]:,} earlier and {sum(periods.reviews[1:]):,} new."
        )
    cause = f"No two {periods.unit}s have {FEWEST_REVIEWS} reviews each"
    if len(periods.names) == 1:
        cause = f"All dates fall in one {periods.unit}, {periods.names[0]}"
    return f"{cause}, so changes are unknown. Another `period` may help."


def nothing_worse_sentences(findings: ThemeFindings) -> list[str]:
    if not (periods := findings.periods):
        cause = "No dates were given" if findings.themes else "No themes were found"
        return [f"{cause}, so changes are unknown."]
    if not periods.compared_with:
        return [_not_comparable(periods)]
    last = list(periods.compared_with)[-1]
    latest, size = phrases.period_phrase(findings, last), periods.reviews[periods.names.index(last)]
    sentences = [f"No complaint rose clearly in {latest} ({phrases.counted(size)})."]
    for theme, rise, _ in islice(_latest_rises(findings, "maybe_worse"), 1):
        sentences.append(
            f"{quoted([theme.name])} went from {_share_in(findings, rise.first, rise.start)} to "
            f"{_share_in(findings, rise.last, rise.end)}, but that could still be chance."
        )
    return sentences


def segment_lines(findings: ThemeFindings) -> list[Headline]:
    """Return a line for each segment, ordered by its excess of complaints and then its rating."""
    if not ((segments := findings.segments) and segments.names):
        return []
    sizes, share = np.array(segments.reviews)[:, None], segments["share"]
    totals = np.array([theme.complaints for theme in findings.themes])
    others = np.maximum(totals - share * sizes, 0) / np.maximum(findings.reviews - sizes, 1)
    adjusted, plain = segments.verdicts(), segments.verdicts("unadjusted_")
    stands_out = (plain == "worse") & (share >= _STANDS_OUT * others)
    plain_excess = np.where(stands_out, share - others, 0)
    excess, lines = np.where(adjusted == "worse", plain_excess, 0), []
    for row, name in enumerate(segments.names):
        size = excess[row].max()
        column = int((excess if size else plain_excess)[row].argmax())
        theme, selection = findings.themes[column], Selection(segment=name)
        sentence = "None of the themes stands out."
        if stands_out[row, column]:
            selection = Selection(COMPLAINT + theme.name, name)
            doubt = ", perhaps because they write more" * (not size)
            sentence = (
                f"People complain of {quoted([theme.name])} more here than elsewhere{doubt}: "
                f"{percent(share[row, column])} against {percent(others[row, column])}."
            )
        elif sizes[row] < FEWEST_REVIEWS or (adjusted[row] == "").all():
            sentence = "There are too few reviews to compare."
        figure = phrases.reviews_phrase(findings, segments.reviews[row], segments.ratings[row])
        lines.append(Headline(name, figure, selection, sentence, float(size)))
    is_small = sizes[:, 0] < FEWEST_REVIEWS
    order = np.lexsort((-sizes[:, 0], np.array(segments.ratings), is_small, -excess.max(axis=1)))
    return [lines[row] for row in order]


def summary_lines(findings: ThemeFindings) -> Iterator[str]:
    """Yield the top of the page as plain text."""
    yield f"{phrases.reviews_phrase(findings, findings.reviews, findings.rating)}."
    worse = worse_lately(findings)
    sections = {
        complaints_title(findings): top_complaints(findings),
        "What got worse lately": worse,
        "What people praise": top_praise(findings),
        "Where complaints stand out": [line for line in segment_lines(findings) if line.size],
    }
    for title, headlines in sections.items():
        yield from [f"{title}:"] * bool(headlines)
        for headline in headlines[:_MOST_SHOWN]:
            yield f"- {headline}"
            if headline.yaml:
                yield f"To make it a theme, add this line to the themes: `{headline.yaml}`"
    if findings.periods and not worse:
        yield " ".join(nothing_worse_sentences(findings))
    yield from phrases.incomplete_sentence(findings)
    yield from ["".join(uncovered_sentence(findings))] * bool(findings.unhappy)
    yield from findings.doubts
